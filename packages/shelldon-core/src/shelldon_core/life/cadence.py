"""When a job is next due, given when it last ran. However much was missed, it is due once."""

import math
from collections.abc import Callable, Sequence
from datetime import datetime, tzinfo

from cronsim import CronSim

Cadence = Callable[[float], float]
"""From the last run to the next, which may be `NEVER`."""

NEVER = math.inf


def next_by_cron(expression: str, after: float, zone: tzinfo) -> float:
    """A time that a clock change skips comes just after it, and one that it repeats comes once."""
    times = (moment.timestamp() for moment in CronSim(expression, datetime.fromtimestamp(after, zone)))
    return next((moment for moment in times if moment > after), NEVER)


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
