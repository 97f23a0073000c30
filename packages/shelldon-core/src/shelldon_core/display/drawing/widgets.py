"""What plugins draw in their slots: text, a gauge or a picture."""

from functools import lru_cache

from PIL import Image, ImageDraw

from shelldon_contracts.bodies.display import Bar, Content, Picture, Region

from .layout import WIDGETS, Box
from .lettering import Lettering


def paste_centred(canvas: Image.Image, mask: Image.Image, box: Box) -> None:
    canvas.paste(1, (box.x + (box.width - mask.width) // 2, box.y + (box.height - mask.height) // 2), mask)


class Widgets:
    def __init__(self, lettering: Lettering, size: int) -> None:
        self._lettering = lettering
        self._size = size
        self._mask = lru_cache(maxsize=8)(self._new_mask)

    def draw(self, canvas: Image.Image, region: Region, content: Content, box: Box) -> None:
        box = box.inset(self._size // 4, 0)
        mask = self._mask(content, box.width, box.height, region is Region.BATTERY)
        if region not in WIDGETS:
            spare = box.width - mask.width
            box = box.cut_left(spare)[1] if region is Region.BATTERY else box.cut_left(mask.width)[0]
        paste_centred(canvas, mask, box)

    def _new_mask(self, content: Content, width: int, height: int, battery: bool) -> Image.Image:
        match content:
            case Bar():
                mask = self._gauge(content, width, height, battery)
            case Picture():
                mask = Image.frombytes("1", (content.width, content.height), content.bits, "raw", "1;I")
                if mask.width > width or mask.height > height:
                    (grey := mask.convert("L")).thumbnail((width, height), Image.Resampling.BOX)
                    mask = grey.convert("1", dither=Image.Dither.NONE)
            case _:
                mask = self._words(content, width, height)
        return mask.crop((0, 0, min(mask.width, width), min(mask.height, height)))

    def _words(self, text: str, width: int, height: int) -> Image.Image:
        lettering = self._lettering
        return lettering.draw(
            lettering.fit(lettering.legible(" ".join(text.split())), width, height, [self._size])
        )

    def _gauge(self, bar: Bar, width: int, height: int, battery: bool) -> Image.Image:
        unit = self._size
        line, gap, thickness = max(unit // 10, 1), unit // 3, round(unit * 0.9)
        shortest = min(2 * unit + 2, width)
        label = self._words(bar.label, max(width - shortest - gap, 1), height)
        start = min(label.width + gap if bar.label else 0, width - shortest)
        length = shortest if battery else min(width - start, 4 * unit)
        mask = Image.new("1", (start + length, height))
        mask.paste(label, (0, (height - label.height) // 2))
        pen, top = ImageDraw.Draw(mask), (height - thickness) // 2
        right, bottom = max(start + length - 1 - 2 * line * battery, start), top + thickness - 1
        pen.rounded_rectangle((start, top, right, bottom), line * (1 if battery else 2), 0, 1, line)
        if battery:
            pen.rectangle((right, top + thickness // 3, right + 2 * line, bottom - thickness // 3), 1)
        if (filled := round((right - start + 1 - 4 * line) * bar.fraction)) > 0:
            left = start + 2 * line
            pen.rectangle((left, top + 2 * line, left + filled - 1, bottom - 2 * line), 1)
        return mask
