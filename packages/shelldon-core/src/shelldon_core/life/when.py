"""Reading when a reminder is due from plain English, with no model. What is in doubt is refused."""

import re
from collections.abc import Iterator
from datetime import datetime

from shelldon_contracts.errors import OwnerError

from .cadence import NEVER, When
from .days import DAY_SECONDS, MONTH, SPAN, WEEKDAYS, NotATime, seconds_in
from .times import CLOCK, PART_OF_DAY, read_time

EXAMPLES = "'in 20 minutes', 'at 18:30', 'tomorrow at 9am', 'on 2027-03-01 at 9:00' or 'every monday at 8:30'"
_MAX_TIME_WORDS = 16

_A_DAY = (
    rf"(?:tomorrow|tonight|(?:{'|'.join(WEEKDAYS)})s?|week(?:end|day)s?|the \d\d?(?:st|nd|rd|th)\b(?! floor)"
    rf"|\d\d?(?:st|nd|rd|th)? (?:of )?{MONTH}|{MONTH} \d\d?|\d{{4}}-\d\d-\d\d|next (?:week|month|year)"
    r"|(?:every|each) (?:other|\d+|day|week|month|year|morning|evening|night)"
    r"|in \S+ (?:day|week|month|year)s?)"
)
_AN_HOUR = r"(?:\d\d?(?::\d\d| ?[ap]\.?m)|at \d\d?(?![^\s,])|noon|midnight)"
_A_TIME = rf"(?:{_A_DAY}|{_AN_HOUR}|{SPAN})\b"
_NOT_ITS_TOPIC = r"(?<!\bfor )(?<!\babout )(?<!\bof )\b"
_OPENS_A_TIME = re.compile(
    rf"(?:at|on|in|by|every|each|next|this|today|daily|weekly|monthly|yearly|hourly|cron)\b|@|{_A_DAY}|{_AN_HOUR}"
)
_AWAITS_ITS_OBJECT = re.compile(r"\b(?:for|about|of|at|on|in|the|every|each|next|this|and)$")
_GOES_ON = re.compile(
    rf"(?:and|or|&|-|to|till?|until|through|from|before|after|past|starting) "
    rf"(?:at |on |the )?(?:\d|{_A_TIME})"
    rf"|(?:and a|except|but not|every|each|twice|thirty|fifteen|forty|utc|gmt|bst|ces?t|[ecmp][sd]t)\b"
    rf"|(?:of |in )(?:the |next )?(?:month|{MONTH})\b|(?:on |at )?(?:{_A_DAY}|{_AN_HOUR})\b(?!['’])"
)
_LEADS_IN = re.compile(
    rf"\b(?:every|each|other|next|last|first|second|third|past|half|quarter|before|after|until|between|except"
    rf"|(?:half|quarter|\d+) to|(?:\d+|{_A_TIME}) (?:and|or)|{_A_DAY}|{_AN_HOUR})$"
)


def parse_when(phrase: str, now: datetime) -> When:
    try:
        return read_time(phrase, now)
    except NotATime:
        raise OwnerError(f"I cannot tell when that is. Try {EXAMPLES}.") from None


def split_reminder(text: str, now: datetime) -> tuple[When, str]:
    """The time may stand before or after the thing to remember. A thing in quotes is taken as it is."""
    text = re.sub(r"(?i)^me\s+", "", text.strip())
    if quoted := re.fullmatch(r'(?s)([^"“]*?)(?:\b(?:to|that|about) )?["“]([^"”]+)["”]([^"]*)', text):
        try:
            return read_time(f"{quoted[1]} {quoted[3]}", now), quoted[2]
        except NotATime:
            pass
    for head, rest, tail in _splits(text.split()):
        try:
            when = read_time(f"{head} {tail}", now)
        except NotATime:
            continue
        if not rest:
            break
        if unread := _unread_time(head.lower(), rest.lower(), tail.lower(), when, now):
            raise OwnerError(
                f"I cannot fit '{unread.strip()}' into the time, so nothing is set. Times look like "
                f'{EXAMPLES}. If it is part of the thing, use quotes: /remind at 9am "book for Friday".'
            )
        return when, re.sub(r"(?i)^(?:to|that|about|[:-])\s+", "", rest)
    raise OwnerError(
        f"I need a time and a thing, as in: /remind in 20 minutes tea. Times look like {EXAMPLES}."
    )


def _splits(words: list[str]) -> Iterator[tuple[str, str, str]]:
    """Longest first, and a time given in two pieces, as in "tomorrow call Ann at 5pm", counts as one."""
    for count in range(min(len(words), _MAX_TIME_WORDS), 0, -1):
        for ahead in range(count, -1, -1):
            behind = len(words) - (count - ahead)
            head, rest, tail = (
                " ".join(each) for each in (words[:ahead], words[ahead:behind], words[behind:])
            )
            if not rest or _are_whole(head.lower(), rest.lower(), tail.lower()):
                yield head, rest, tail


def _are_whole(head: str, rest: str, tail: str) -> bool:
    """Not so in "at 6pm pack for | tomorrow", "plan movie | night" or "at 9 sun | cream"."""
    if _AWAITS_ITS_OBJECT.search(head) or re.search(r"(?:\d|\d ?[ap]m) (?:sun|sat|wed)$", head):
        return False
    if not tail:
        return True
    takes_the_tail = _AWAITS_ITS_OBJECT.search(rest) and not re.match(r"(?:at|on|in|every) ", tail)
    return bool(_OPENS_A_TIME.match(tail) or (not head and re.fullmatch(SPAN, tail))) and not takes_the_tail


def _unread_time(head: str, rest: str, tail: str, when: When, now: datetime) -> str:
    """Words left with the thing that may well belong to the time."""
    phrase = f"{head} {tail}"
    has_hour = CLOCK.search(phrase) or re.search("noon|midday|midnight", phrase)
    has_day = re.search(r"\w", PART_OF_DAY.sub("", CLOCK.sub("", phrase))) or "tonight" in phrase
    is_far = when.due - now.timestamp() >= DAY_SECONDS or not re.search(SPAN, phrase)
    period = when.following(now) - when.due
    lasting = re.search(rf"\bfor (?:the next )?(?:({SPAN})|\S+ months?)", rest)
    doubts = (
        head and not head.endswith(":") and _GOES_ON.match(rest),
        re.search(r"\bat \d\d?$", head) and re.match(r"[0-5]\d\b", rest),
        tail and _LEADS_IN.search(rest),
        not has_day and re.search(rf"{_NOT_ITS_TOPIC}{_A_DAY}\b(?!['’])", rest),
        not has_hour and is_far and re.search(rf"{_NOT_ITS_TOPIC}{_AN_HOUR}", rest),
        period == NEVER and re.search(r"\bevery (?:other|\d+|hour|day|week|month|\w+day)\b", rest),
        period != NEVER and re.search(rf"\b(?:until|till|except|starting|from) (?:on )?{_A_TIME}", rest),
        lasting and period != NEVER and (not lasting[1] or seconds_in(lasting[1]) > period) and lasting,
    )
    return next((doubt[0] for doubt in doubts if isinstance(doubt, re.Match)), "")
