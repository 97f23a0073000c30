"""The English for days and spans: which dates the words name, and how they recur."""

import re
from calendar import monthrange
from datetime import date, timedelta

from shelldon_contracts.errors import OwnerError
from shelldon_contracts.memory.dates import MONTHS

DAY_SECONDS = 86_400
WEEKDAYS = ("monday", "tuesday", "wednesday", "thursday", "friday", "saturday", "sunday")
MONTH = "(?:" + "|".join(f"{month}|{month[:3]}" for month in MONTHS) + "|sept)"
_DAY = "(?:" + "|".join(f"{day}s?|{day[:3]}" for day in WEEKDAYS) + "|tues|thurs)"
_NUMBERS = {"a": 1, "an": 1, "half an": 0.5} | {
    word: number
    for number, word in enumerate("one two three four five six seven eight nine ten".split(), 1)  # noqa: SIM905
}
_UNITS = {"s": 1, "m": 60, "h": 3600, "d": DAY_SECONDS, "w": 7 * DAY_SECONDS}
_AMOUNT = (
    rf"(\d{{1,6}}(?:\.\d+)?|(?:{'|'.join(_NUMBERS)})(?= )) ?"
    r"(s(?:ec(?:ond)?s?)?|m(?:in(?:ute)?s?)?|h(?:(?:ou)?rs?)?|d(?:ays?)?|w(?:eeks?)?)(?![a-z])"
)
SPAN = rf"(?:{_AMOUNT}(?:,? (?:and )?)?)+"
_COUNT = rf"(other|[1-9]\d{{0,2}}|{'|'.join(word for word in _NUMBERS if ' ' not in word)})"
IN_MONTHS = rf"in {_COUNT} (month|year)s?"
_ORDINAL = r"(\d{1,2})(?:st|nd|rd|th)?"
_OF_MONTH = r"(?:the )?(\d{1,2}(?=st|nd|rd|th)|last(?= day))(?:st|nd|rd|th| day)"


class NotATime(Exception):
    pass


def seconds_in(span: str) -> float:
    amounts = re.findall(_AMOUNT, span)
    return sum((_NUMBERS.get(number) or float(number)) * _UNITS[unit[0]] for number, unit in amounts)


def cron_days(day: str, today: date, *, days_later: int) -> tuple[list[str], int] | None:
    """If the days recur: the last three fields of each cron expression, and the days between repeats
    where cron cannot say that.
    """
    day = re.sub(r"^each\b", "every", day)
    if day in ("every day", "everyday", "daily"):
        return ["* * *"], 0
    if match := re.fullmatch(rf"every {_COUNT} days?", day):
        return ["* * *"], _count(match[1])
    if weekly := _weekly(day, today):
        return ["* * " + ",".join(str((weekday + 1 + days_later) % 7) for weekday in weekly[0])], weekly[1]
    if not (monthly := _monthly(day, today)):
        return None
    day_of_month, months = monthly
    if days_later:
        raise OwnerError("That night runs into the next day. Give that day, and a time such as 1am.")
    if not 1 <= day_of_month <= 31:
        raise ValueError(day_of_month)
    # A month that is too short has it on its last day.
    days: dict[str, list[str]] = {}
    for month in months:
        fits = day_of_month <= monthrange(2001, month)[1]
        days.setdefault(str(day_of_month) if fits else "L", []).append(str(month))
    return [f"{each} {','.join(its_months)} *" for each, its_months in days.items()], 0


def _weekly(day: str, today: date) -> tuple[list[int], int] | None:
    if re.fullmatch(r"every week ?day|weekdays", day):
        return [0, 1, 2, 3, 4], 0
    if day in ("every weekend", "weekends"):
        return [5, 6], 0
    if match := re.fullmatch(rf"every {_COUNT} (?:weeks?|(?:weeks? on )?({_DAY}))", day):
        return [_weekday(match[2]) if match[2] else today.weekday()], 7 * _count(match[1])
    if day in ("every week", "weekly"):
        return [today.weekday()], 0
    if re.fullmatch(rf"(?:(?:every week|weekly) on |every |(?=\w+days\b)){_DAY}(?: (?:and )?{_DAY})*", day):
        return [_weekday(name) for name in re.findall(rf"\b{_DAY}\b", day)], 0
    return None


def _monthly(day: str, today: date) -> tuple[int, range] | None:
    day = re.sub(r"(.+) of (?:every|each) month", r"monthly on \1", day)
    if match := re.fullmatch(rf"(?:every (?:{_COUNT} )?months?|monthly)(?: on {_OF_MONTH})?", day):
        step, day_of_month = _count(match[1] or "1"), _day_of_month(match[2] or str(today.day))
        if 12 % step:
            raise OwnerError("A reminder can repeat every 1, 2, 3, 4, 6 or 12 months.")
        return day_of_month, range((today.month - 1) % step + 1, 13, step)
    if match := re.fullmatch(r"(?:every year|yearly)(?: on (.+))?", day):
        first = dates(match[1], today)[0] if match[1] else today
        return first.day, range(first.month, first.month + 1)
    return None


def dates(day: str, today: date) -> list[date]:
    """The dates that the words may mean, earliest first."""
    ahead = {"": (0, 1), "today": (0,), "tomorrow": (1,), "day after tomorrow": (2,), "next week": (7,)}
    if offsets := ahead.get(day.removeprefix("the ")):
        return [today + timedelta(days) for days in offsets]
    if match := re.fullmatch(rf"(next |this )?({_DAY})", day):
        days = (_weekday(match[2]) - today.weekday()) % 7
        return [today + timedelta(each) for each in (days, days + 7) if each or match[1] != "next "]
    if re.fullmatch(rf"in {SPAN}", day) and not seconds_in(day) % DAY_SECONDS:
        return [today + timedelta(seconds=seconds_in(day))]
    if match := re.fullmatch(IN_MONTHS, day.replace("next ", "in a ")):
        return [_months_on(today, _count(match[1]) * (12 if match[2] == "year" else 1), today.day)]
    if re.fullmatch(r"\d{4}-\d\d-\d\d", day):
        return [date.fromisoformat(day)]
    if (match := re.fullmatch(rf"{_OF_MONTH}(?: of (the|this|next) month)?", day)) and day.startswith("the "):
        wanted, months = _day_of_month(match[1]), {"this": (0,), "next": (1,)}.get(match[2], (0, 1, 2))
        found = [_months_on(today, count, wanted) for count in months]
        return _some([each for each in found if each.day == wanted or match[1] == "last"])
    if match := re.fullmatch(
        rf"(?:({_DAY}) )?(?:the )?(?:{_ORDINAL} (?:of )?({MONTH})|({MONTH}) (?:the )?{_ORDINAL})"
        r"(?: (\d{4}))?",
        day,
    ):
        month = [name[:3] for name in MONTHS].index((match[3] or match[4])[:3]) + 1
        wanted, years = (
            int(match[2] or match[5]),
            [int(match[6])] if match[6] else range(today.year, today.year + 9),
        )
        found = _some([date(year, month, wanted) for year in years if wanted <= monthrange(year, month)[1]])
        first = next((each for each in found if each >= today), found[0])
        if match[1] and first.weekday() != _weekday(match[1]):
            raise OwnerError(f"{first} is a {first:%A}. Give the date or the weekday alone.")
        return found
    if re.fullmatch(r"\d{1,2}[/.]\d{1,2}[/.]\d{2,4}|\d{1,2}/\d{1,2}", day):
        raise OwnerError(f"'{day}' could be day/month or month/day. Write it as '1 March' or '2027-03-01'.")
    raise NotATime


def _some(found: list[date]) -> list[date]:
    if not found:
        raise ValueError("no month has that day")
    return found


def _months_on(start: date, count: int, day: int) -> date:
    year, month = divmod(start.year * 12 + start.month - 1 + count, 12)
    return date(year, month + 1, min(day, monthrange(year, month + 1)[1]))


def _count(word: str) -> int:
    return 2 if word == "other" else int(_NUMBERS.get(word) or word)


def _day_of_month(word: str) -> int:
    return 31 if word == "last" else int(word)


def _weekday(name: str) -> int:
    return [day[:3] for day in WEEKDAYS].index(name[:3])
