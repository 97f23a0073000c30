"""A face by its name: the owner's picture, else the owner's kaomoji, else the creature."""

import logging
from collections.abc import Mapping, Sequence
from functools import lru_cache

from PIL import Image

from shelldon_contracts.home import Home
from shelldon_contracts.plugin.panel import Colour

from ..own_faces import expression_of, face_files
from .creature import draw_creature
from .expressions import STILL, pose_for
from .lettering import Lettering
from .pictures import BadPicture, draw_picture

log = logging.getLogger("shelldon")


class Faces:
    def __init__(
        self, home: Home, kaomoji: Mapping[str, str], lettering: Lettering, palette: Sequence[Colour]
    ) -> None:
        self._home = home
        self._files = face_files(home)
        self._kaomoji = kaomoji
        self._lettering = lettering
        self._palette = palette
        self.draw = lru_cache(maxsize=12)(self._draw)

    def can_fidget(self, face: str) -> bool:
        """One of the owner's faces can only blink, and only with a face called `blink`."""
        return expression_of(face) not in STILL and (not self._is_own(face) or self._is_own("blink"))

    def _is_own(self, face: str) -> bool:
        return face in self._files or face in self._kaomoji

    def _draw(self, face: str, fidget: str, width: int, height: int) -> Image.Image:
        if not self._is_own(face):
            self._files = face_files(self._home)  # It may be new.
        own = "blink" if fidget and self._is_own(face) else face
        if own in self._files:
            try:
                return draw_picture(self._files[own], width, height, self._palette)
            except BadPicture as error:
                log.warning("%s cannot be a face: %s. %s", self._files[own], error, BadPicture.FIX)
        if own in self._kaomoji:
            return self._text(self._kaomoji[own], width, height)
        return draw_creature(pose_for(expression_of(face), fidget), width, height)

    def _text(self, kaomoji: str, width: int, height: int) -> Image.Image:
        lettering, text = self._lettering, self._lettering.legible(kaomoji)
        size = int(40 * 0.92 * width / max(lettering.width_of(text, 40), 1))
        mask = lettering.draw(lettering.fit(text, width, height, [max(min(size, height // 2), 6)]))
        return mask.convert("L").point([0] + [1] * 255)
