"""Memory files as lines, and edits that touch only the lines that they name. Nothing here reads a file."""

import re
from collections.abc import Iterator

from msgspec import Struct

_COMMENT = re.compile(r"<!--.*?(?:-->|\Z)", re.DOTALL)
_BULLET = re.compile(r"^\s*(?:[-*+•]|\d+[.)])\s+")
_DATED = re.compile(r"\s*\((\d{4}-\d\d-\d\d)\)$")
_SECTION = re.compile(r"#{2,}\s+(.*)")


class Edit(Struct, frozen=True):
    file: str
    old: tuple[str, ...] = ()
    new: tuple[str, ...] = ()
    section: str | None = ""
    """The heading that the lines stand under, or None for a rewrite of the whole file."""

    def reversed(self) -> "Edit":
        return Edit(self.file, self.new, self.old, self.section)


def split_lines(text: str) -> list[str]:
    return text.removesuffix("\n").split("\n") if text else []


def without_comments(text: str) -> str:
    return _COMMENT.sub("", text).strip()


def bullet(text: str, date: str) -> str:
    """Whatever the text holds, this is one line and one note."""
    return f"- {_BULLET.sub('', ' '.join(text.split())).replace('<!--', '<! --')} ({date})"


def read_note(section: str, line: str) -> tuple[str, str]:
    """The text and the date."""
    dated = _DATED.search(line)
    text = without_comments(_BULLET.sub("", line[: dated.start()] if dated else line))
    return f"{section}: {text}" if section else text, dated[1] if dated else ""


def _with_sections(lines: list[str]) -> Iterator[tuple[str, str]]:
    section = ""
    for line in lines:
        if heading := _SECTION.match(line):
            section = heading[1].strip()
        yield section, line.rstrip()


def note_lines(text: str) -> Iterator[tuple[str, str]]:
    """The section and line of each note: any line with words that is neither a heading nor a comment."""
    visible = split_lines(_COMMENT.sub(lambda comment: "\n" * comment[0].count("\n"), text))
    for (section, line), shown in zip(_with_sections(split_lines(text)), visible, strict=False):
        if not re.match(r"#+\s", shown) and re.search(r"[^\W_]", shown):
            yield section, line


def apply_edit(text: str, edit: Edit) -> str:
    """Lines that the edit does not name stay as they are. Applying it twice is the same as once."""
    lines = split_lines(text)
    places = [
        place for place, (section, _) in enumerate(_with_sections(lines)) if edit.section in (None, section)
    ]
    present = {lines[place].rstrip() for place in places}
    old = set(edit.old)
    # A line that the owner has deleted meanwhile is not brought back.
    new = [line for line in edit.new if not line or line in present or line not in old]
    named = old.union(new)
    replaced = [place for place in places if lines[place].rstrip() in named]
    if replaced:
        at = replaced[0]
    elif places:
        at = max((place + 1 for place in places if lines[place].strip()), default=places[0])
    elif edit.section and new:
        at, new = len(lines), [f"## {edit.section}", *new]
    else:
        at = 0
    gone = set(replaced)
    result = [*lines[:at], *new, *(line for place, line in enumerate(lines[at:], at) if place not in gone)]
    return "".join(f"{line}\n" for line in result)
