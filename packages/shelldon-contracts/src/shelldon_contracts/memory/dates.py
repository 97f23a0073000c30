"""The stretches of time that a question names."""

import re
from collections.abc import Iterator
from contextlib import suppress
from datetime import datetime, timedelta

MONTHS = "january february march april may june july august september october november december".split()  # noqa: SIM905
_DAY = r"(\d{1,2})(?:st|nd|rd|th)?\b"
_NAMED = re.compile(
    rf"\b(in |during |last |of )?(?:{_DAY}(?: of)? )?({'|'.join(MONTHS)})\b(?: {_DAY})?(?:,? (\d{{4}})\b)?"
)
_NUMERIC = re.compile(r"(\d{4})[-年](\d{1,2})[-月](?:(\d{1,2}))?")
_DAYS_AGO = {
    "yesterday": (1, 0),
    "last night": (1, 0),
    "this morning": (0, -1),
    "last week": (14, 1),
    "last month": (62, 14),
}
_YEARS_BACK = 5
_TOLD_WITHIN = timedelta(days=3)
_MAX_DATES = 4


def named_spans(text: str, now: datetime) -> Iterator[tuple[float, float]]:
    text = text.lower()
    midnight = now.replace(hour=0, minute=0, second=0, microsecond=0)
    for phrase, days in _DAYS_AGO.items():
        if phrase in text:
            start, end = ((midnight - timedelta(days=count)).timestamp() for count in days)
            yield start, end
    dates = _NUMERIC.findall(text)
    for lead, day_before, month, day_after, year in _NAMED.findall(text):
        if month not in ("may", "march") or lead or day_before or day_after or year:  # They are verbs too.
            dates.append((year, MONTHS.index(month) + 1, day_before or day_after))
    for year, month, day in dates[:_MAX_DATES]:
        for each_year in [int(year)] if year else range(now.year, now.year - _YEARS_BACK, -1):
            with suppress(ValueError, OverflowError):
                first = midnight.replace(year=each_year, month=int(month), day=int(day or 1))
                yield first.timestamp(), (first + timedelta(days=0 if day else 30) + _TOLD_WITHIN).timestamp()
