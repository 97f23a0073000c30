"""The order of turns: a plain state machine."""

from collections.abc import Hashable
from itertools import count
from typing import Generic, TypeVar

Source = TypeVar("Source", bound=Hashable)


class Arbiter(Generic[Source]):
    """One turn runs at a time, and each source has at most one more waiting.

    People go before the pet's own turns, and within each the oldest request goes first.
    """

    def __init__(self) -> None:
        self.running: Source | None = None
        self._running_place = (False, 0)
        self._arrivals = count()
        self._waiting: dict[Source, tuple[bool, int]] = {}
        self._held: dict[Source, tuple[bool, int]] = {}

    @property
    def has_held(self) -> bool:
        return bool(self._held)

    @property
    def should_yield(self) -> bool:
        """A person is waiting behind a turn that the pet started itself."""
        own_turn_runs = self.running is not None and self._running_place[0]
        return own_turn_runs and any(not own for own, _ in self._waiting.values())

    def request(self, source: Source, *, by_person: bool) -> None:
        """Ask for a turn, or fold into the one that the source is waiting for."""
        place = self._held.pop(source, None) or (not by_person, next(self._arrivals))
        self._waiting.setdefault(source, place)

    def withdraw(self, source: Source) -> None:
        self._waiting.pop(source, None)
        self._held.pop(source, None)

    def start_next(self) -> Source | None:
        if self.running is not None or not self._waiting:
            return None
        self.running = min(self._waiting, key=self._waiting.__getitem__)
        self._running_place = self._waiting.pop(self.running)
        return self.running

    def finish(self) -> None:
        self.running = None

    def retry(self) -> None:
        """The running turn did not count: its source keeps its place."""
        if self.running is not None:
            self._waiting[self.running] = self._running_place
        self.running = None

    def hold(self) -> None:
        """No model answered: the source keeps its place, and waits to be released or asked for again."""
        source, asked_again = self.running, self.running in self._waiting
        self.retry()
        if source is not None and not asked_again:
            self._held[source] = self._waiting.pop(source)

    def release(self, *, oldest_only: bool = False) -> None:
        for source in sorted(self._held, key=self._held.__getitem__)[: 1 if oldest_only else None]:
            self._waiting[source] = self._held.pop(source)
