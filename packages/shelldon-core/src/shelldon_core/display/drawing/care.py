"""When a panel is refreshed, how, and when it sleeps: a plain state machine with the time passed in."""

import math
from enum import Enum, auto

from shelldon_contracts.plugin.panel import Care

_MERGE_SECONDS = 0.05
_FIRST_RETRY_SECONDS, _LAST_RETRY_SECONDS = 2, 300
_OVERDRAFT = 2
"""Refreshes beyond the burst: a goodbye, and then why the pet cannot start again."""
_RHYTHM = (1.0, 0.7, 1.4, 0.9)
"""Uneven, so that it does not look like a metronome."""


class Step(Enum):
    SHOW = auto()
    REDRAW = auto()
    """In full, even if nothing has changed."""
    FIDGET = auto()
    """A blink or a glance, and back: two partial refreshes."""
    SLEEP = auto()


class Caretaker:
    def __init__(self, care: Care, paid_up_at: float = -math.inf) -> None:
        self.care = care
        self.failures = 0
        self.fidgets = 0
        self._awake = False
        self._partials = 0
        self._last_refresh = self._last_change = 0.0
        self._last_full = math.inf
        self.paid_up_at = paid_up_at
        """When the whole burst will be there again."""

    def next_step(self, changed_at: float | None, *, lively: bool) -> tuple[float, Step]:
        """`changed_at` is when the first change that is not yet shown came. The time may be infinite."""
        care, due = self.care, dict.fromkeys(Step, math.inf)
        if changed_at is not None:
            due[Step.SHOW] = max(
                changed_at + _MERGE_SECONDS, -math.inf if self.failures else self._room_for(1)
            )
        if self.failures:
            pause = min(_FIRST_RETRY_SECONDS << min(self.failures - 1, 10), _LAST_RETRY_SECONDS)
            due[Step.REDRAW] = max(self._last_refresh + pause, self._room_for(1))
        else:
            stirs = lively and not self._awake and self._could_fidget(0)
            stands = min(_or_never(care.refresh_after), _or_never(care.stir_after if stirs else None))
            due[Step.REDRAW] = max(self._last_full + stands, self._room_for(1))
        if self._awake:
            due[Step.SLEEP] = self._last_change + _or_never(care.sleep_after)
            if lively and changed_at is None and self._could_fidget(self._partials):
                pause_for = _or_never(care.blink_every) * _RHYTHM[self.fidgets % len(_RHYTHM)]
                due[Step.FIDGET] = max(self._last_refresh + pause_for, self._room_for(self._fidget_room))
        step = min(due, key=due.__getitem__)
        return due[step], step

    def refresh(self, now: float, step: Step) -> bool:
        """Count one that begins now. True if it is to be full."""
        full = step is Step.REDRAW or not self._awake or self._partials >= _or_never(self.care.partials)
        self._partials = 0 if full else self._partials + 1
        self._last_full = now if full else self._last_full
        self._last_change = self._last_change if step is Step.FIDGET else now
        self._last_refresh, self._awake = now, True
        self.paid_up_at = max(self.paid_up_at, now) + self.care.interval
        return full

    def change_care(self, care: Care, now: float) -> None:
        """What was owed under slower care is no more than could be owed under this."""
        self.care = care
        self.paid_up_at = min(self.paid_up_at, now + (care.burst + _OVERDRAFT) * care.interval)

    def has_room(self, now: float, *, overdraw: bool = False) -> bool:
        return self._room_for(1 - _OVERDRAFT * overdraw) <= now

    def slept(self) -> None:
        self._awake = False

    def failed(self, now: float) -> None:
        self.failures += 1
        self._last_refresh, self._awake = now, False

    @property
    def _fidget_room(self) -> int:
        """Half of the burst is kept for what matters."""
        return 2 + self.care.burst // 2

    def _could_fidget(self, partials: int) -> bool:
        """A blink is never worth a flash."""
        care = self.care
        fits = partials + 2 <= _or_never(care.partials) and self._fidget_room <= care.burst
        return fits and care.blink_every is not None

    def _room_for(self, refreshes: int) -> float:
        return self.paid_up_at - (self.care.burst - refreshes) * self.care.interval


def _or_never(amount: float | None) -> float:
    return math.inf if amount is None else amount
