"""Reading when a reminder is due from plain English, with no model."""

import re
from collections.abc import Iterator
from contextlib import suppress
from datetime import date, datetime, time, timedelta

from cronsim import CronSimError
from msgspec import Struct

from shelldon_contracts.errors import OwnerError
from shelldon_contracts.memory.dates import MONTHS

from .cadence import NEVER, next_by_cron

EXAMPLES = "'in 20 minutes', 'at 18:30', 'tomorrow at 9am', 'on 2027-03-01 at 9:00' or 'every monday at 8:30'"
_FURTHEST_SECONDS = 20 * 365 * 86_400
_DEFAULT_TIME = time(9)

_DAYS = ("monday", "tuesday", "wednesday", "thursday", "friday", "saturday", "sunday")
_DAY = "(?:" + "|".join(f"{day}s?|{day[:3]}" for day in _DAYS) + ")"
_MONTH = "(?:" + "|".join(f"{month}|{month[:3]}" for month in MONTHS) + ")"
_NUMBERS = {"a": 1, "an": 1, "half an": 0.5} | {
    word: number
    for number, word in enumerate("one two three four five six seven eight nine ten".split(), 1)  # noqa: SIM905
}
_UNITS = {"s": 1, "m": 60, "h": 3600, "d": 86_400, "w": 604_800}
_AMOUNT = (
    rf"(\d{{1,6}}(?:\.\d+)?|(?:{'|'.join(_NUMBERS)})(?= )) ?"
    r"(s(?:ec(?:ond)?s?)?|m(?:in(?:ute)?s?)?|h(?:(?:ou)?rs?)?|d(?:ays?)?|w(?:eeks?)?)(?![a-z])"
)
_SPAN = rf"(?:{_AMOUNT}(?:,? (?:and )?)?)+"
_PARTS_OF_DAY = {
    "morning": 9,
    "noon": 12,
    "afternoon": 15,
    "evening": 19,
    "night": 21,
    "tonight": 20,
    "midnight": 0,
}
_CLOCK = re.compile(
    r"(?:\bat |@ ?|(?<![\d:.-])(?=\d{1,2}(?:[:.]\d\d| ?[ap]\.?m)))"
    r"(\d{1,2})(?:[:.](\d\d))?(?::(\d\d))? ?(?:([ap])\.?m\b\.?)?(?!\S)"
)
_PART_OF_DAY = re.compile(rf"\b(?:at |in the |this )?({'|'.join(_PARTS_OF_DAY)})\b")
_ORDINAL = r"(\d{1,2})(?:st|nd|rd|th)?"


class When(Struct, frozen=True):
    due: float
    cron: str = ""
    every_seconds: float = 0

    def following(self, now: datetime) -> float:
        """The first repeat after now, skipping any that were missed."""
        after = max(now.timestamp(), self.due)
        if self.cron:
            return next_by_cron(self.cron, after, now.tzinfo)  # type: ignore[arg-type]
        if self.every_seconds:
            return self.due + ((after - self.due) // self.every_seconds + 1) * self.every_seconds
        return NEVER


class _NotATime(Exception):
    pass


def parse_when(phrase: str, now: datetime) -> When:
    try:
        return _parse(phrase, now)
    except _NotATime:
        raise OwnerError(f"I cannot tell when that is. Try {EXAMPLES}.") from None


def split_reminder(text: str, now: datetime) -> tuple[When, str]:
    """The time may stand before or after the thing to remember."""
    for phrase, rest in _splits(re.sub(r"(?i)^me\s+", "", text).split()):
        with suppress(_NotATime):
            when = _parse(phrase, now)
            if not rest:
                break
            return when, re.sub(r"(?i)^(?:to|that|about|[:-])\s+", "", rest)
    raise OwnerError(
        f"I need a time and a thing, as in: /remind in 20 minutes tea. Times look like {EXAMPLES}."
    )


def _splits(words: list[str]) -> Iterator[tuple[str, str]]:
    """Longest first, and a time given in two pieces, as in "tomorrow call Ann at 5pm", counts as one."""
    for count in range(min(len(words), 16), 0, -1):
        for ahead in range(count, -1, -1):
            behind = len(words) - (count - ahead)
            yield " ".join(words[:ahead] + words[behind:]), " ".join(words[ahead:behind])


def _parse(phrase: str, now: datetime) -> When:
    phrase = " ".join(phrase.lower().split()).rstrip(",:.")
    try:
        when = _exact(phrase, now) or _by_day_and_time(phrase, now)
    except (ValueError, OverflowError, CronSimError):
        raise OwnerError(f"There is no such time as '{phrase}'.") from None
    if when.due <= now.timestamp():
        raise OwnerError(f"That time has passed: it is {now:%A %F %H:%M} now.")
    if when.due > now.timestamp() + _FURTHEST_SECONDS:
        raise OwnerError("That is more than 20 years away, or never comes.")
    return when


def _seconds(span: str) -> float:
    amounts = re.findall(_AMOUNT, span)
    return sum((_NUMBERS.get(number) or float(number)) * _UNITS[unit[0]] for number, unit in amounts)


def _exact(phrase: str, now: datetime) -> When | None:
    if match := re.fullmatch(r"(?:cron )?((?:[\d*][\d*,/-]* ){3}\S+ \S+)", phrase):
        return _by_cron(match[1], now)
    if re.fullmatch(r"\d{4}-\d\d-\d\dt\S+", phrase):
        moment = datetime.fromisoformat(phrase.upper())
        return When(moment.replace(tzinfo=moment.tzinfo or now.tzinfo).timestamp())
    if re.fullmatch(rf"(?:in )?{_SPAN}", phrase):
        return When(now.timestamp() + _seconds(phrase))
    if re.fullmatch(rf"every (?:{_SPAN}|minute|hour)|hourly", phrase):
        seconds = _seconds(phrase) or (60 if "minute" in phrase else 3600)
        if seconds < 60:
            raise OwnerError("A reminder can repeat once a minute at most.")
        return When(now.timestamp() + seconds, every_seconds=seconds)
    return None


def _by_cron(expression: str, now: datetime) -> When:
    return When(When(0, expression).following(now), expression)


def _by_day_and_time(phrase: str, now: datetime) -> When:
    part, clock = _PART_OF_DAY.search(phrase), _CLOCK.search(phrase)
    day = " ".join(_CLOCK.sub("", _PART_OF_DAY.sub("", phrase, 1), 1).replace(",", " ").split())
    day = day.removeprefix("on ")
    hours, minute, second = [_PARTS_OF_DAY[part[1]] if part else _DEFAULT_TIME.hour], 0, 0
    if clock:
        hour, minute, second = int(clock[1]), int(clock[2] or 0), int(clock[3] or 0)
        half = clock[4] or (part and ("p" if hours[0] >= 12 else "a"))
        # A bare "at 5" is whichever five o'clock comes next; with a day, it is the one in waking hours.
        bare = not half and not clock[2] and 1 <= hour < 12
        hours = [hour % 12 + 12 * (half == "p")] if half and hour <= 12 else [hour]
        if bare:
            hours = [hour + 12 * (hour < 7)] if day not in ("", "today") else [hour, hour + 12]
    times = [time(hour, minute, second) for hour in hours]
    if recurrence := _cron_days(day, now, timed=bool(part or clock)):
        return _by_cron(f"{minute} {hours[0]} {recurrence}", now)
    if not (day or part or clock):
        raise _NotATime
    moments = [
        datetime.combine(each, at, now.tzinfo).timestamp() for each in _dates(day, now.date()) for at in times
    ]
    return When(next((moment for moment in moments if moment > now.timestamp()), moments[-1]))


def _weekday(name: str) -> int:
    return [day[:3] for day in _DAYS].index(name[:3])


def _cron_days(day: str, now: datetime, *, timed: bool) -> str:
    """The last three fields of a cron expression, or nothing if the days do not recur."""
    if day in ("every day", "each day", "everyday", "daily") or (day == "every" and timed):
        return "* * *"
    if re.fullmatch(r"every week ?day|weekdays", day):
        return "* * 1-5"
    if re.fullmatch(r"every weekend|weekends", day):
        return "* * 6,0"
    if day in ("every week", "weekly"):
        return f"* * {now.isoweekday()}"
    if re.fullmatch(rf"(?:every |each |(?=\w+days\b)){_DAY}(?: (?:and )?{_DAY})*", day):
        return "* * " + ",".join(str(_weekday(name) + 1) for name in re.findall(rf"\b{_DAY}\b", day))
    if match := re.fullmatch(rf"(?:every month|monthly)(?: on the {_ORDINAL})?", day):
        day_of_month = int(match[1] or now.day)
        return f"{'L' if day_of_month == 31 else day_of_month} * *"
    if match := re.fullmatch(r"(?:every year|yearly) on (.+)", day):
        first = _dates(match[1], now.date())[0]
        return f"{first.day} {first.month} *"
    return ""


def _dates(day: str, today: date) -> list[date]:
    """The dates that the words may mean, earliest first."""
    ahead = {"": (0, 1), "today": (0,), "tomorrow": (1,), "the day after tomorrow": (2,), "next week": (7,)}
    if day in ahead:
        return [today + timedelta(days) for days in ahead[day]]
    if match := re.fullmatch(rf"(next |this )?({_DAY})", day):
        days = (_weekday(match[2]) - today.weekday()) % 7
        return [today + timedelta(each) for each in (days, days + 7) if each or match[1] != "next "]
    if re.fullmatch(rf"in {_SPAN}", day) and not _seconds(day) % 86_400:
        return [today + timedelta(seconds=_seconds(day))]
    if re.fullmatch(r"\d{4}-\d\d-\d\d", day):
        return [date.fromisoformat(day)]
    if match := re.fullmatch(
        rf"(?:the )?(?:{_ORDINAL} (?:of )?({_MONTH})|({_MONTH}) {_ORDINAL})(?: (\d{{4}}))?", day
    ):
        month = [name[:3] for name in MONTHS].index((match[2] or match[3])[:3]) + 1
        years = [int(match[5])] if match[5] else [today.year, today.year + 1]
        return [date(year, month, int(match[1] or match[4])) for year in years]
    if re.fullmatch(r"\d{1,2}[/.]\d{1,2}[/.]\d{2,4}|\d{1,2}/\d{1,2}", day):
        raise OwnerError(f"'{day}' could be day/month or month/day. Write it as '1 March' or '2027-03-01'.")
    raise _NotATime
