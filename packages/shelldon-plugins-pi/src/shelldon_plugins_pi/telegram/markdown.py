"""Markdown as text and entities. What is not plainly markup stays as it was written, as in 2*3*4."""

import re
from typing import NamedTuple

_MARKUP = re.compile(
    r"""
    ^[ \t]*(?P<fence>```+|~~~+)[ ]*(?P<language>[^`\s]*)[^`\n]*\n
        (?P<pre>(?s:.*?))(?:\r?\n?^[ \t]*(?P=fence)[`~]*[ \r]*$|\Z)
    | (?<!`)(?P<ticks>`{1,3})(?P<code>[^`\n].*?)(?P=ticks)(?!`)
    | \[(?P<text_link>[^\[\]\n]+)\]\((?P<url>https?://(?:[^\s()]|\([^\s()]*\))+)\)
    | ^\#{1,6}[ ]+(?P<heading>\S.*)
    | (?<![A-Za-z0-9*\\])\*\*(?P<bold>[^\s*].*?(?<=\S)|\*[^\s*][^*\n]*\*)\*\*(?![A-Za-z0-9*])
    | (?<![\w*\\/.])\*(?P<italic>[^\s*.][^*\n]*?)(?<=[^\s/.\\])\*(?![\w*]|\.\w)
    | (?<![^\s(])_(?P<underscored>[^\s_][^_\n]*?)(?<=\S)_(?![^\s.,;:!?)])
    | ~~(?P<strikethrough>[^\s~][^~\n]*?)~~
    """,
    re.MULTILINE | re.VERBOSE,
)
_KINDS = {
    "pre": "pre",
    "code": "code",
    "text_link": "text_link",
    "heading": "bold",
    "bold": "bold",
    "italic": "italic",
    "underscored": "italic",
    "strikethrough": "strikethrough",
}
_DEEPEST = 4


class Entity(NamedTuple):
    """Measured in UTF-16 units."""

    type: str
    offset: int
    length: int
    url: str | None = None
    language: str | None = None


def render(markdown: str, start: int = 0, depth: int = 0) -> tuple[str, list[Entity]]:
    text, entities, done = "", list[Entity](), 0
    for match in _MARKUP.finditer(markdown) if depth < _DEEPEST else ():
        text += markdown[done : match.start()]
        group = next(name for name in _KINDS if match[name] is not None)
        offset, done = start + _units(text), match.end()
        inner, nested = (
            (match[group], []) if group in ("pre", "code") else render(match[group], offset, depth + 1)
        )
        if inner.strip():
            language = (match["language"] or "").strip() or None
            entities += [Entity(_KINDS[group], offset, _units(inner), match["url"], language), *nested]
        text += inner if inner.strip() else match[0]
    return text + markdown[done:], entities


def _units(text: str) -> int:
    return len(text.encode("utf-16-le")) // 2
