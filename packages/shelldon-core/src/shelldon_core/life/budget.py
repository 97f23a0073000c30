"""When the pet may next start a turn of its own: a plain state machine."""

from datetime import datetime, time, timedelta

from msgspec import Struct

from shelldon_contracts.bodies.events import BatteryChanged

from ..config.settings import LifeSettings
from .cadence import NEVER

_NO_TURNS_BELOW_PERCENT, _FEWER_TURNS_BELOW_PERCENT = 20, 50
_COOLDOWNS_ON_A_LOW_BATTERY = 4


def quiet_edges(quiet_hours: str) -> list[time]:
    return [time.fromisoformat(edge.strip().zfill(5)) for edge in quiet_hours.split("-")]


def quiet_until(settings: LifeSettings, moment: datetime) -> datetime | None:
    """The end of the quiet hours, if this moment is in them."""
    if not settings.quiet_hours:
        return None
    start, end = quiet_edges(settings.quiet_hours)
    now = moment.time()
    if not (start <= now < end if start <= end else now >= start or now < end):
        return None
    return datetime.combine(moment.date() + timedelta(days=now >= end), end, moment.tzinfo)


class Budget(Struct):
    day: str = ""
    spent: int = 0
    last_turn: float = 0.0

    def opens_at(
        self, settings: LifeSettings, earliest: datetime, battery: BatteryChanged | None, *, speaks: bool
    ) -> float:
        percent = 100 if battery is None or battery.plugged_in else battery.percent
        if percent < _NO_TURNS_BELOW_PERCENT or not settings.daily_turns:
            return NEVER
        cooldowns = _COOLDOWNS_ON_A_LOW_BATTERY if percent < _FEWER_TURNS_BELOW_PERCENT else 1
        rested = self.last_turn + 60 * settings.cooldown_minutes * cooldowns
        moment = datetime.fromtimestamp(max(earliest.timestamp(), rested), earliest.tzinfo)
        if f"{moment:%F}" == self.day and self.spent >= settings.daily_turns:
            moment = datetime.combine(moment.date() + timedelta(days=1), time(), moment.tzinfo)
        return ((speaks and quiet_until(settings, moment)) or moment).timestamp()

    def spend(self, now: datetime) -> None:
        self.spent = self.spent + 1 if f"{now:%F}" == self.day else 1
        self.day, self.last_turn = f"{now:%F}", now.timestamp()
