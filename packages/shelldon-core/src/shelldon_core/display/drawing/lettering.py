"""Text that wraps and fits. Lines break where Unicode allows, and are never cut within a grapheme."""

import re
import unicodedata
from collections.abc import Iterator, Sequence
from functools import lru_cache
from itertools import groupby
from typing import NamedTuple

from PIL import Image, ImageDraw, ImageFont

from shelldon_contracts.text import printable

from .breaking import graphemes_of, words_of
from .fonts import Fonts, open_font

_ELLIPSIS = "…"
_STAND_INS = {"│": "|", "…": "...", "’": "'"}
_QUOTED = ("│ ", "| ")
"""A question marks each line of the model's words so, and what wraps must keep the mark."""
_LEADING = 1.2
_NEEDS_SHAPING = re.compile(
    "[^ -\u02ff\u0370-\u0482\u2010-\u2027\u2500-\u27bf\u3000-\u3029\u3041-\u3096\u30a0-\ud7a3]"
)
"""All but plain Latin, Greek, Cyrillic, punctuation, symbols and CJK."""


class Block(NamedTuple):
    lines: tuple[str, ...]
    size: int
    cut: bool

    @property
    def height(self) -> int:
        return len(self.lines) * line_height(self.size)


def line_height(size: int) -> int:
    return round(size * _LEADING)


class Lettering:
    def __init__(self, fonts: Fonts) -> None:
        self._fonts = fonts
        self.width_of = lru_cache(maxsize=2048)(self._width_of)
        self.has_all = lru_cache(maxsize=2)(self._has_all)

    def legible(self, text: str) -> str:
        """With a question mark for each letter that no font has, and without such emoji."""
        text = printable(text).replace("\t", "    ")
        if text.isascii():
            return text
        self._fonts.look_up(graphemes := graphemes_of(text))
        return "".join(map(self._legible, graphemes))

    def _has_all(self, text: str) -> bool:
        strange = () if text.isascii() else graphemes_of(text)
        return all(
            each.isascii() or each in _STAND_INS or self._fonts.shows_plainly(each) for each in set(strange)
        )

    def _legible(self, grapheme: str) -> str:
        if self._fonts.covering(grapheme) is not None:
            return grapheme
        return _STAND_INS.get(grapheme, "?" * unicodedata.category(grapheme[0]).startswith(("L", "N", "P")))

    def fit(self, text: str, width: int, height: int, sizes: Sequence[int]) -> Block:
        """At the first size that holds all of a legible text, or else cut short at the last."""
        for size in sizes:
            room, lines = max(height // line_height(size), 1), list[str]()
            for line in self._wrap(text, width, size, split_words=size == sizes[-1]):
                if line is None or len(lines) == room:
                    break
                lines.append(line)
            else:
                if line_height(size) <= height or size == sizes[-1]:
                    return Block(tuple(lines), size, cut=line_height(size) > height)
        graphemes, mark = graphemes_of(lines.pop()), self.legible(_ELLIPSIS)
        while graphemes and self.width_of("".join(graphemes) + mark, size) > width:
            graphemes.pop()
        return Block((*lines, "".join(graphemes).rstrip() + mark), size, cut=True)

    def _wrap(self, text: str, width: int, size: int, *, split_words: bool) -> Iterator[str | None]:
        """None stands for a word that is wider than a line."""
        for paragraph in text.split("\n"):
            line, used = "", 0.0
            hang = paragraph[:2] if paragraph.startswith(_QUOTED) else ""
            for word in words_of(paragraph):
                too_wide = self.width_of(hang + word.rstrip(), size) > width
                if too_wide and not split_words:
                    yield None
                for piece in graphemes_of(word) if too_wide else [word]:
                    ink = self.width_of(piece.rstrip(), size)
                    if line and ink and used + ink > width:
                        yield line.rstrip()
                        line, used = hang, self.width_of(hang, size)
                    line += piece
                    used += ink + (len(piece) - len(piece.rstrip())) * self.width_of(" ", size)
            yield line.rstrip()

    def draw(self, block: Block) -> Image.Image:
        """A mask that is as wide as the longest line."""
        widths = [round(self.width_of(line, block.size)) + 1 for line in block.lines]
        mask = Image.new("1", (max(widths), block.height + 1))
        pen, backwards = ImageDraw.Draw(mask), _is_right_to_left("".join(block.lines))
        for row, (line, width) in enumerate(zip(block.lines, widths, strict=True)):
            x = float(mask.width - width if backwards else 0)
            baseline = row * line_height(block.size) + round(block.size * 0.95)
            for path, run in self._runs(line)[:: -1 if backwards else 1]:
                font = _font_for(run, path, block.size)
                direction = (
                    ("rtl" if backwards else "ltr") if font.layout_engine == ImageFont.Layout.RAQM else None
                )
                pen.text((round(x), baseline), run, 1, font, anchor="ls", direction=direction)
                x += self.width_of(run, block.size)
        return mask

    def _runs(self, text: str) -> list[tuple[str, str]]:
        """Each stretch that one font draws."""
        fonts = self._fonts
        if text.isascii():
            return [(fonts.usual, text)]
        stretches = groupby(graphemes_of(text), fonts.covering)
        return [(fonts.usual if path is None else path, "".join(run)) for path, run in stretches]

    def _width_of(self, text: str, size: int) -> float:
        return sum(_font_for(run, path, size).getlength(run, "1") for path, run in self._runs(text))


def _font_for(run: str, path: str, size: int) -> ImageFont.FreeTypeFont:
    return open_font(path, size, shaped=bool(_NEEDS_SHAPING.search(run)))


def _is_right_to_left(text: str) -> bool:
    directions = (unicodedata.bidirectional(character) for character in text)
    return next((each for each in directions if each in ("L", "R", "AL")), "L") != "L"
