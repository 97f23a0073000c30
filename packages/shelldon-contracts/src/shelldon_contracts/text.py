"""Keeping other people's text harmless and bounded."""

import re
from collections.abc import Iterable

_COMMAND = re.compile(r"/([A-Za-z][\w-]{0,31})(?:\s+(.*))?", re.DOTALL)
_CONTROLS = re.compile("[\x00-\x08\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069\ud800-\udfff]")


def printable(text: str) -> str:
    """Without the characters that would steer a terminal or reorder what it shows."""
    return _CONTROLS.sub("", text)


def encodable(text: str) -> str:
    """With lone surrogates, which no frame or database can hold, replaced."""
    return text.encode("utf-16", "surrogatepass").decode("utf-16", "replace")


def shorten(text: str, limit: int) -> str:
    """At most `limit` characters, keeping both ends."""
    if len(text) <= limit:
        return text
    gap = " […] "
    tail = max(limit - len(gap), 0) // 3
    return text[: max(limit - len(gap) - tail, 0)] + gap + text[len(text) - tail :]


def suggestion(wrong: str, valid: Iterable[str]) -> str:
    import difflib

    names = [str(name) for name in valid]
    if nearest := difflib.get_close_matches(wrong.lower(), names, n=1):
        return f"Did you mean '{nearest[0]}'?"
    return f"The choices are: {', '.join(names) or 'none'}."


def parse_command(text: str) -> tuple[str, str] | None:
    """The name and the rest. A path such as /etc/hosts is ordinary talk."""
    match = _COMMAND.fullmatch(text.strip())
    return (match[1].lower(), match[2] or "") if match else None
