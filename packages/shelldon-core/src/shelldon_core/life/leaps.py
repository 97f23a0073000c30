"""Reminders that fired after the clock leapt ahead. If it comes back, they were early, and are due again."""

from collections.abc import Callable

from msgspec import Struct

from ..store.state import State
from .cadence import When

FIRED_AFTER_A_LEAP = "reminders-fired"
_SEEN = "reminders-clock"
_LEAP_SECONDS = 3600
"""A clock that is saved once an hour can start this far behind."""
_DOUBTED_SECONDS = 7 * 86_400
_KEPT = 200


class Firing(Struct, frozen=True, array_like=True):
    id: int
    text: str
    when: When
    leap: tuple[float, float]


class Leaps:
    def __init__(self, state: State, last_heard: float, now: float) -> None:
        self.went_back = False
        self._state = state
        self._last_seen = max(last_heard, state.get(_SEEN, float, 0.0)) or now
        self._leap = (0.0, 0.0)

    def observe(self, now: float) -> None:
        if now > self._last_seen + _LEAP_SECONDS:
            self._leap = (self._last_seen, now)
        elif now < self._last_seen - _LEAP_SECONDS:
            self.went_back, self._leap = True, (0.0, 0.0)
        self._last_seen = now

    def keep_time(self, now: float) -> None:
        """So that a leap while the pet is off shows too."""
        self._state.put(_SEEN, now)

    def record(self, reminder_id: int, text: str, when: When) -> None:
        self.keep_time(self._last_seen)
        if self._last_seen - self._leap[1] < _DOUBTED_SECONDS:
            firings = self._state.get(FIRED_AFTER_A_LEAP, list[Firing], [])
            if not any((each.id, each.leap) == (reminder_id, self._leap) for each in firings):
                firings.append(Firing(reminder_id, text, when, self._leap))
                self._state.put(FIRED_AFTER_A_LEAP, firings[-_KEPT:])

    def take_early(self, now: float) -> list[Firing]:
        """The first firing of each reminder since a leap that the clock has now gone back on."""

        def was_early(firing: Firing) -> bool:
            left, landed = firing.leap
            return left <= now + _LEAP_SECONDS < landed

        return list({each.id: each for each in take_firings(self._state, was_early)[::-1]}.values())[::-1]


def take_firings(state: State, chosen: Callable[[Firing], bool]) -> list[Firing]:
    firings = state.get(FIRED_AFTER_A_LEAP, list[Firing], [])
    if taken := list(filter(chosen, firings)):
        state.put(FIRED_AFTER_A_LEAP, [each for each in firings if each not in taken])
    return taken
