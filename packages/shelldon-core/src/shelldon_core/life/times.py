"""Reading a phrase that is all time, such as "every friday at 5pm"."""

import re
from datetime import datetime, time, timedelta

from cronsim import CronSimError
from msgspec.structs import replace

from shelldon_contracts.errors import OwnerError

from .cadence import When
from .days import DAY_SECONDS, IN_MONTHS, SPAN, NotATime, cron_days, dates, seconds_in

_FURTHEST_SECONDS = 20 * 365 * DAY_SECONDS
_DEFAULT_HOUR = 9
_PARTS_OF_DAY = {"morning": 9, "afternoon": 15, "evening": 19, "night": 21, "tonight": 20}
_NIGHT_ENDS = {"evening": 4, "night": 6, "tonight": 6}
"""Until this hour, the small hours belong to the evening before."""
_EVENING_IS_NEAR = timedelta(hours=6)

CLOCK = re.compile(
    r"(?:\bat |@ ?|(?<![\d:.-])(?=\d{1,2}(?:[:.]\d\d| ?[ap]\.?m| o'?clock)))"
    r"(\d{1,2})(?:[:.](\d\d))?(?::(\d\d))?(?: o'?clock)? ?(?:([ap])\.?m\b\.?)?(?![^\s,])"
)
PART_OF_DAY = re.compile(rf"\b(at |in the |this )?({'|'.join(_PARTS_OF_DAY)})\b")
_NOON_OR_MIDNIGHT = re.compile(r"\b(?:at )?(?:12(?::00)? )?(noon|midday|midnight)\b")
_ONE_TIME = rf"(?:\d{{1,2}}(?::\d\d(?: ?[ap]m)?| ?[ap]m)|noon|midnight|{'|'.join(_PARTS_OF_DAY)})\b"
_SEVERAL_TIMES = re.compile(rf"\b(?:at )?{_ONE_TIME}(?:(?:,? and|,| &) (?:at )?{_ONE_TIME})+")


def read_time(phrase: str, now: datetime) -> When:
    """Raises `NotATime` for other words, and `OwnerError` for a time that cannot be used."""
    phrase = " ".join(phrase.lower().split()).rstrip(",:.")
    if several := _SEVERAL_TIMES.search(phrase):
        before, after = phrase[: several.start()], phrase[several.end() :]
        whens = {read_time(f"{before}{each}{after}", now) for each in re.findall(_ONE_TIME, several[0])}
        first, *others = sorted(whens, key=lambda when: when.due)
        return replace(first, others=tuple(others))
    try:
        when = _exact(phrase, now) or _by_day_and_time(phrase, now)
    except (ValueError, OverflowError, CronSimError):
        raise OwnerError(f"There is no such time as '{phrase}'.") from None
    if when.due <= now.timestamp():
        raise OwnerError(f"That time has passed: it is {now:%A %F %H:%M} now.")
    if when.due > now.timestamp() + _FURTHEST_SECONDS:
        raise OwnerError("That is more than 20 years away, or never comes.")
    return when


def _exact(phrase: str, now: datetime) -> When | None:
    if match := re.fullmatch(r"(?:cron )?((?:[\d*][\d*,/-]* ){3}[^\s;]+ [^\s;]+)", phrase):
        return _by_cron(match[1], now)
    if re.fullmatch(r"\d{4}-\d\d-\d\dt\S+", phrase):
        moment = datetime.fromisoformat(phrase.upper())
        return When(moment.replace(tzinfo=moment.tzinfo or now.tzinfo).timestamp())
    if re.fullmatch(rf"(?:in )?{SPAN}(?<! and)", phrase):
        return When(now.timestamp() + seconds_in(phrase))
    if re.fullmatch(rf"in {SPAN}(?<=and )a half", phrase):
        return When(now.timestamp() + seconds_in(phrase) + seconds_in(f"0.5 {phrase.split()[-4]}"))
    if re.fullmatch(IN_MONTHS, phrase):
        return When(datetime.combine(dates(phrase, now.date())[0], now.timetz()).timestamp())
    if re.fullmatch(rf"every (?:{SPAN}|minute|hour)|hourly", phrase):
        seconds = seconds_in(phrase) if re.search(SPAN, phrase) else 60 if "minute" in phrase else 3600
        if seconds < 60:
            raise OwnerError("A reminder can repeat once a minute at most.")
        return When(now.timestamp() + seconds, every_seconds=seconds)
    return None


def _by_cron(expression: str, now: datetime, every_days: int = 0) -> When:
    return When(When(0, expression).following(now), expression, every_days * DAY_SECONDS)


def _by_day_and_time(phrase: str, now: datetime) -> When:
    at_midnight = "midnight" in phrase
    phrase = _NOON_OR_MIDNIGHT.sub("at 12am" if at_midnight else "at 12pm", phrase, 1)
    part, clock = PART_OF_DAY.search(phrase), CLOCK.search(phrase)
    day = " ".join(CLOCK.sub("", PART_OF_DAY.sub("", phrase, 1), 1).replace(",", " ").split())
    day = re.sub(r"^(?:on|by) ", "", day)
    if not (day or part or clock):
        raise NotATime
    if (part or clock) and re.fullmatch(r"(?:every|each)(?: other)?", day):
        day += " day"
    if not day and part and (part[2] == "tonight" or part[1] == "this "):
        day = "today"
    # The day is read first, so that words which are no time at all raise no complaint about their hour.
    recurs = cron_days(day, now.date(), days_later=0)
    days = [] if recurs else dates(day, now.date())
    name = part[2] if part else ""
    times = _times(clock, name, day, now) if clock else [time(_PARTS_OF_DAY.get(name, _DEFAULT_HOUR))]
    days_later = int(bool(day) and (at_midnight or times[0].hour < _NIGHT_ENDS.get(name, 0)))
    if recurs:
        fields, every_days = cron_days(day, now.date(), days_later=days_later) or recurs
        return _by_cron(
            ";".join(f"{times[0].minute} {times[0].hour} {each}" for each in fields), now, every_days
        )
    if days_later and day == "today":  # Said after midnight, "tonight" has begun already.
        days.insert(0, days[0] - timedelta(1))
    moments = [
        datetime.combine(each + timedelta(days_later), at, now.tzinfo).timestamp()
        for each in days
        for at in times
    ]
    return When(next((moment for moment in moments if moment > now.timestamp()), moments[-1]))


def _times(clock: re.Match[str], part: str, day: str, now: datetime) -> list[time]:
    """What the clock may mean, earliest first."""
    written = time(int(clock[1]), int(clock[2] or 0), int(clock[3] or 0))
    am, pm = (written.replace(hour=written.hour % 12 + half) for half in (0, 12))
    if written.hour > 12 and clock[4] == "a":
        raise ValueError(clock[0])
    if not 1 <= written.hour <= 12:
        return [written]
    if clock[4]:
        return [am if clock[4] == "a" else pm]
    if part:
        return [am if part == "morning" or am.hour < _NIGHT_ENDS.get(part, 0) else pm]
    if clock[1].startswith("0") or (clock[2] and re.fullmatch(r"\d{4}-\d\d-\d\d", day)):
        return [written]
    if day in ("", "today"):
        # "At 5" is whichever five o'clock comes next. "At 9:00" is am, until 9pm is near.
        is_near = datetime.combine(now.date(), pm, now.tzinfo) - now <= _EVENING_IS_NEAR
        if written.hour == 12:
            return [pm] if day or now.hour < 18 else [am]
        return [am, pm] if not clock[2] or am.hour < 7 or is_near else [am]
    if clock[2] and am.hour in (5, 6):
        shown = f"{am.hour}:{am:%M}"
        raise OwnerError(f"{shown} could be morning or evening. Say {shown}am or {shown}pm.")
    return [pm if am.hour < 7 else am]
