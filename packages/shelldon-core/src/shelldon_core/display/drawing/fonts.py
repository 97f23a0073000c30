"""Finding, for each character, an installed font that has it. Fonts are opened only when they are needed."""

import os
import re
import unicodedata
from collections.abc import Iterable
from functools import cached_property, lru_cache
from pathlib import Path

from PIL import ImageFont

_BUILT_IN = ""
"""Pillow's own, which has little more than ASCII."""
_FAVOURITES = ("DejaVuSans.ttf", "NotoSans-Regular.ttf")
_VARIANT = re.compile("bold|italic|oblique|light|thin|black|medium|condensed|serif|mono|math", re.IGNORECASE)
_IN_NO_FONT = "\U0010fffe"
_PROBE_SIZE = 16
_MOST_KNOWN, _MOST_MARKS = 4096, 3


@lru_cache(maxsize=24)
def open_font(path: str, size: int, *, shaped: bool) -> ImageFont.FreeTypeFont:
    """Letters that need no shaping are spaced more evenly, and faster, without it."""
    engine = None if shaped else ImageFont.Layout.BASIC
    font = ImageFont.truetype(path, size, layout_engine=engine) if path else ImageFont.load_default(size)
    assert isinstance(font, ImageFont.FreeTypeFont)
    return font


class Fonts:
    def __init__(self, own_folder: Path) -> None:
        self._own_folder = own_folder
        self._useful: list[str] = []
        self._known: dict[str, str | None] = {}

    @cached_property
    def paths(self) -> list[str]:
        """The owner's first, and plain ones before bold or slanted ones."""
        data = Path(os.environ.get("XDG_DATA_HOME") or Path.home() / ".local/share")
        folders = (
            data / "fonts",
            Path.home() / ".fonts",
            Path("/usr/local/share/fonts"),
            Path("/usr/share/fonts"),
        )
        installed = sorted(
            (path for folder in folders for path in _font_files(folder)),
            key=lambda path: (path.name not in _FAVOURITES, len(_VARIANT.findall(path.name)), path.name),
        )
        paths = [*map(str, _font_files(self._own_folder)), *map(str, installed)]
        favoured = sum(path.name in _FAVOURITES for path in installed) + len(paths) - len(installed)
        return [*paths[:favoured], _BUILT_IN, *paths[favoured:]]

    @cached_property
    def usual(self) -> str:
        return self.covering("a") or _BUILT_IN

    def covering(self, grapheme: str) -> str | None:
        if grapheme not in self._known:
            self.look_up([grapheme])
        return self._known[grapheme]

    def look_up(self, graphemes: Iterable[str]) -> None:
        """Many at once, since opening a font is slow and one that none has means opening them all."""
        if len(self._known) > _MOST_KNOWN:
            self._known.clear()
        sought = {each: _needing_glyphs(each) for each in graphemes if each not in self._known}
        found: dict[str, str | None] = {each: self.usual for each, needed in sought.items() if not needed}
        for path in dict.fromkeys([self.paths[0], *self._useful, *self.paths]):
            for each in sought.keys() - found.keys():
                if _has_all(path, sought[each]):
                    self._useful += [path] * (path not in self._useful)
                    found[each] = path
        self._known |= dict.fromkeys(sought) | found

    def shows_plainly(self, grapheme: str) -> bool:
        """Not if it leaves no ink, or has a pile of marks that would overprint other lines."""
        if (path := self.covering(grapheme)) is None:
            return False
        marks = sum(unicodedata.category(character) in ("Mn", "Me") for character in grapheme)
        return marks <= _MOST_MARKS and _probe(path)[0].getmask(grapheme).getbbox() is not None


def close_fonts() -> None:
    """A CJK font holds megabytes while it is open."""
    open_font.cache_clear()
    _probe.cache_clear()


def _needing_glyphs(grapheme: str) -> list[str]:
    """Spaces, joiners and variation selectors need none."""
    return [c for c in grapheme.strip() if unicodedata.category(c) != "Cf" and not "\ufe00" <= c <= "\ufe0f"]


def _font_files(folder: Path) -> list[Path]:
    return sorted(path for path in folder.rglob("*") if path.suffix.lower() in (".ttf", ".otf", ".ttc"))


@lru_cache(maxsize=3)
def _probe(path: str) -> tuple[ImageFont.FreeTypeFont, bytes]:
    """The font, and how it draws a character that it lacks."""
    font = open_font.__wrapped__(path, _PROBE_SIZE, shaped=False)
    return font, bytes(font.getmask(_IN_NO_FONT))


def _has_all(path: str, characters: list[str]) -> bool:
    try:
        font, missing = _probe(path)
        return all(bytes(font.getmask(character)) != missing for character in characters)
    except OSError:  # It is damaged, or has only colour bitmaps.
        return False
