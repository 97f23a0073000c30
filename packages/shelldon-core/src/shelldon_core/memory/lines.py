"""Memory files as lines, and edits that touch only the lines that they name. Nothing here reads a file."""

import re
from collections.abc import Callable, Iterator
from itertools import zip_longest

from msgspec import Struct

from shelldon_contracts.memory.notes import FACTS

from .files import DIARY, EPISODES, PEOPLE
from .rewriting import COMMENT, merge_rewrite

_BULLET = re.compile(r"^\s*(?:[-*+•]|\d+[.)])\s+")
_DATED = re.compile(r"\s*\((\d{4}-\d\d-\d\d)\)$")
_HEADING = re.compile(r" {0,3}(#+)\s+(.*?)(?:\s#+)?[\s:]*$")
_SENTENCE = re.compile(
    r"(?:<!--.*?-->|.)+?(?:(?<!\b[MD]r)(?<!\bMrs)(?<!\b(?:Ms|St))(?<!\b\w)[.!?;]+\s+|[。！？]\s*|$)"
)
_ABOUT_THE_OWNER = (FACTS, EPISODES, DIARY, "")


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
    return COMMENT.sub("", text).strip()


def document_lines(text: str) -> tuple[str, ...]:
    """Of a document's whole text, which may open no comment."""
    harmless = text.strip().replace("<!--", "<! --").replace("\r", "")
    return tuple(line.rstrip() for line in split_lines(harmless))


def bullet(text: str, date: str) -> str:
    """Whatever the text holds, this is one line and one note."""
    return f"- {_BULLET.sub('', ' '.join(text.split())).replace('<!--', '<! --')} ({date})"


def read_note(section: str, line: str) -> tuple[str, str]:
    """The text and the date."""
    dated = _DATED.search(line)
    text = without_comments(_BULLET.sub("", line[: dated.start()] if dated else line))
    return f"{section}: {text}" if section else text, dated[1] if dated else ""


def sentences(text: str) -> list[str]:
    return [sentence for line in text.split("\n") for sentence in _SENTENCE.findall(line)]


def reword(line: str, change: Callable[[str], str]) -> str:
    """Change each sentence, keeping the line's bullet and date. Empty if no sentence is left."""
    lead, dated = _BULLET.match(line), _DATED.search(line)
    start, end = lead.end() if lead else 0, dated.start() if dated else len(line)
    body = "".join(map(change, sentences(line[start:end])))
    if body == line[start:end]:
        return line
    return f"{line[:start]}{body.rstrip()}{line[end:]}" if body.strip() else ""


def _with_sections(text: str, file: str) -> Iterator[tuple[str, str, str]]:
    """Each line, after the headings that it stands under, and followed by its part outside comments."""
    visible = split_lines(COMMENT.sub(lambda comment: "\n" * comment[0].count("\n"), text))
    headings: dict[int, str] = {}
    for line, shown in zip_longest(split_lines(text), visible, fillvalue=""):
        if heading := _HEADING.match(shown):
            level, name = len(heading[1]), heading[2]
            # Elsewhere, a title such as "# Anna" says whom the notes are about.
            is_plain = file in _ABOUT_THE_OWNER or (file == PEOPLE and "people" in name.lower())
            name = "" if level == 1 and not headings and is_plain else name
            headings = {above: each for above, each in headings.items() if above < level} | {level: name}
        yield ": ".join(filter(None, headings.values())), line.rstrip(), shown


def note_lines(text: str, file: str = FACTS) -> Iterator[tuple[str, str]]:
    """The section and line of each note: any line with words that is neither a heading nor a comment."""
    for section, line, shown in _with_sections(text, file):
        if not _HEADING.match(shown) and re.search(r"[^\W_]", shown):
            yield section, line


def apply_edit(text: str, edit: Edit) -> str:
    """Lines that the edit does not name stay as they are. Applying it twice is the same as once."""
    if edit.section is None:
        return merge_rewrite(text, edit.old, edit.new)
    lines = split_lines(text)
    places = [
        place
        for place, (section, *_) in enumerate(_with_sections(text, edit.file))
        if section == edit.section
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
        *_, (section, _, _) = _with_sections("\n".join([*lines, f"## {edit.section}"]), edit.file)
        at, new = len(lines), [f"{'##' if section == edit.section else '#'} {edit.section}", *new]
    else:
        at = 0
    gone = set(replaced)
    result = [*lines[:at], *new, *(line for place, line in enumerate(lines[at:], at) if place not in gone)]
    return "".join(f"{line}\n" for line in result)
