"""From one button's edges to taps, double taps and holds: a plain state machine, with the time passed in."""

from ..devices import Gesture

SETTLE_SECONDS = 0.02
"""A level that lasts less than this is a bounce, or noise on the wire."""


class Gestures:
    """A button that is down from the start means nothing until it has been released."""

    def __init__(self, hold_seconds: float, double_tap_seconds: float) -> None:
        self._hold_seconds, self._double_tap_seconds = hold_seconds, double_tap_seconds
        self._down = False
        self._changed_at: float | None = None
        """Since when the level has differed from `_down`."""
        self._presses = 0
        self._due: float | None = None
        """When the presses so far become a gesture."""
        self._finished: list[Gesture] = []

    @property
    def deadline(self) -> float | None:
        """When to call `take`, if no edge comes first."""
        return self._due if self._changed_at is None else self._changed_at + SETTLE_SECONDS

    def edge(self, down: bool, at: float) -> None:
        self._catch_up(at)
        self._changed_at = None if down == self._down else at

    def take(self, now: float) -> list[Gesture]:
        self._catch_up(now)
        finished, self._finished = self._finished, []
        return finished

    def _catch_up(self, now: float) -> None:
        while (deadline := self.deadline) is not None and deadline <= now + 1e-6:
            if self._changed_at is None or (self._due is not None and self._due < self._changed_at):
                self._finish("hold" if self._down else "tap")
            else:
                self._settle(self._changed_at)

    def _settle(self, at: float) -> None:
        self._down, self._changed_at = not self._down, None
        if self._down:
            self._presses += 1
            self._due = at + self._hold_seconds
        elif self._presses == 1:
            self._due = at + self._double_tap_seconds
        elif self._presses == 2:
            self._finish("double-tap")

    def _finish(self, gesture: Gesture) -> None:
        self._finished.append(gesture)
        self._presses, self._due = 0, None
