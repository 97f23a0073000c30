"""When a job is next due, given when it last ran. However much was missed, it is due once."""

import math
from collections.abc import Callable, Sequence
from datetime import datetime, tzinfo

from cronsim import CronSim
from msgspec import Struct

Cadence = Callable[[float], float]
"""From the last run to the next, which may be `NEVER`."""

NEVER = math.inf
_HALF_A_DAY = 43_200


def next_by_cron(expression: str, after: float, zone: tzinfo) -> float:
    """A time that a clock change skips comes just after it, and one that it repeats comes once."""
    times = (moment.timestamp() for moment in CronSim(expression, datetime.fromtimestamp(after, zone)))
    return next((moment for moment in times if moment > after), NEVER)


class When(Struct, frozen=True, omit_defaults=True):
    """A reminder's timing. With both `cron` and `every_seconds`, the repeats keep to cron's time of day."""

    due: float
    cron: str = ""
    """One expression, or several with semicolons between."""
    every_seconds: float = 0
    others: tuple["When", ...] = ()
    """The rest of the times in "at 9am and 9pm". Each becomes a reminder."""

    def following(self, now: datetime) -> float:
        """The first repeat after now, skipping any that were missed."""
        after = max(now.timestamp(), self.due)
        if not self.every_seconds:
            return self._by_cron(after, now) if self.cron else NEVER
        passed = self.due + (after - self.due) // self.every_seconds * self.every_seconds
        repeats = (passed + count * self.every_seconds for count in range(3))
        if self.cron:
            repeats = (self._by_cron(repeat - _HALF_A_DAY, now) for repeat in repeats)
        return next(repeat for repeat in repeats if repeat > after)

    def due_in_zone_of(self, now: datetime) -> float:
        return self._by_cron(max(now.timestamp(), self.due - _HALF_A_DAY if self.every_seconds else 0), now)

    def _by_cron(self, after: float, now: datetime) -> float:
        return min(next_by_cron(each, after, now.tzinfo) for each in self.cron.split(";"))  # type: ignore[arg-type]


class Every:
    def __init__(self, seconds: float) -> None:
        self._seconds = seconds

    def __call__(self, last_run: float) -> float:
        return last_run + self._seconds


class Cron:
    """An empty expression means never."""

    def __init__(self, expression: Callable[[], str], zone: Callable[[], tzinfo]) -> None:
        self._expression = expression
        self._zone = zone

    def __call__(self, last_run: float) -> float:
        return next_by_cron(self._expression(), last_run, self._zone()) if self._expression() else NEVER


class Idle:
    """Once after each of these lengths of silence, and then no more until the silence ends."""

    def __init__(self, last_heard: Callable[[], float], silences: Sequence[float]) -> None:
        self._last_heard = last_heard
        self._silences = silences

    def __call__(self, last_run: float) -> float:
        moments = (self._last_heard() + silence for silence in self._silences)
        return next((moment for moment in moments if moment > last_run), NEVER)
