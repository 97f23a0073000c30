"""Cutting a long message into parts that a service takes. No character is lost."""

import re
import unicodedata
from bisect import bisect_right
from collections.abc import Iterator

_FENCE = re.compile(r"^[ \t]*(`{3,8}|~{3,8}) *([^`\s]{0,24})[^`\n]*$", re.MULTILINE)
_ROOM_FOR_CLOSING = 9
_ENCODINGS = {"characters": ("utf-32-le", 4), "utf-16": ("utf-16-le", 2), "bytes": ("utf-8", 1)}


def length(text: str, unit: str) -> int:
    encoding, size = _ENCODINGS[unit]
    return len(text.encode(encoding)) // size


def split_text(text: str, limit: int, unit: str = "characters", *, markdown: bool = True) -> Iterator[str]:
    """A code block that is cut is closed, and opened again in the next part."""
    markdown &= limit >= 200
    opening = ""
    while length(opening + text[: limit + 1], unit) > limit:
        room = limit - length(opening, unit) - _ROOM_FOR_CLOSING * markdown
        end = _break(text, bisect_right(range(1, room + 1), room, key=lambda n: length(text[:n], unit)) or 1)
        part, text = opening + text[:end], text[end:]
        fence = _open_fence(part) if markdown else None
        opening = f"{fence[1]}{fence[2]}\n" if fence else ""
        if fence and (closing := _FENCE.match(text)) and part.endswith("\n") and _closes(closing, fence):
            opening, text = "", text[closing.end() :]
        if part.strip():
            yield f"{part.removesuffix(chr(10))}\n{fence[1]}" if fence else part
    if text.strip():
        yield opening + text


def _break(text: str, most: int) -> int:
    for mark in ("\n\n", "\n", ". ", "。", " "):
        if (place := text.rfind(mark, most // 2, most)) >= 0:
            return place + len(mark)
    return next((end for end in range(most, most // 2, -1) if not _is_joined(text, end)), most)


def _is_joined(text: str, place: int) -> bool:
    around = text[place - 1 : place + 1]
    return "\u200d" in around or unicodedata.category(around[-1]) in ("Mn", "Mc", "Me", "Sk")


def _closes(fence: re.Match[str], opened: re.Match[str]) -> bool:
    return fence[1].startswith(opened[1]) and not fence[2]


def _open_fence(text: str) -> re.Match[str] | None:
    opened = None
    for fence in _FENCE.finditer(text):
        if opened is None:
            opened = fence
        elif _closes(fence, opened):
            opened = None
    return opened
