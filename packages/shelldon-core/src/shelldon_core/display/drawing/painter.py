"""One frame from the regions' contents. A pixel is a place in the palette: 0 is blank, and 1 is ink."""

import io
from collections.abc import Mapping
from functools import lru_cache

from PIL import Image, ImageDraw

from shelldon_contracts.bodies.display import Content, DisplaySettings, Picture, Region
from shelldon_contracts.home import Home
from shelldon_contracts.plugin.panel import BLACK, WHITE, Panel, for_panel

from ..own_faces import kaomoji_of
from .faces import Faces
from .fonts import Fonts
from .layout import FACE_SHARES, Box, lay_out, small_type
from .lettering import Block, Lettering
from .widgets import Widgets, paste_centred

_USUAL_SIZE = (250, 122)
_TYPE_SCALE = (1.6, 1.3, 1.1)


def as_png(image: Image.Image) -> bytes:
    output = io.BytesIO()
    output.name = "frame.png"  # Told the format in any other way, Pillow imports four more.
    image.save(output, compress_level=3)
    return output.getvalue()


class Painter:
    def __init__(self, home: Home, settings: DisplaySettings, panel: Panel | None = None) -> None:
        width, height = panel.size if panel else _USUAL_SIZE
        self.size = (height, width) if settings.rotation % 180 else (width, height)
        self._rotation = settings.rotation
        self._palette = list(panel.palette if panel else (WHITE, BLACK))
        if settings.invert:
            self._palette[:2] = self._palette[1::-1]
        self._panels_palette = panel.palette if panel else (WHITE, BLACK)
        self._invert = settings.invert
        self._small = small_type(self.size)
        self._lettering = Lettering(Fonts(home.root / "fonts"))
        self._faces = Faces(home, kaomoji_of(settings), self._lettering, self._palette)
        self._widgets = Widgets(self._lettering, self._small)
        self._arrange = lru_cache(maxsize=2)(self._arranged)
        self.can_fidget = self._faces.can_fidget

    def paint(self, contents: Mapping[Region, Content], fidget: str = "") -> tuple[Image.Image, bool]:
        """The frame, and whether all of the caption can be read in it."""
        canvas = Image.new("L", self.size)
        caption = str(contents.get(Region.CAPTION, ""))
        legible = self._lettering.legible(caption)
        filled = frozenset(r for r in contents if r is not Region.CAPTION or legible.strip())
        tall = frozenset(
            r for r, each in contents.items() if isinstance(each, Picture) and each.height > 1.4 * self._small
        )
        boxes, words, cut = self._arrange(legible, filled, tall)
        for region, box in boxes.items():
            if region is Region.FACE:
                face = self._faces.draw(str(contents.get(region, "content")), fidget, box.width, box.height)
                canvas.paste(
                    face, (box.x + (box.width - face.width) // 2, box.y + (box.height - face.height) // 2)
                )
            elif region is not Region.CAPTION:
                self._widgets.draw(canvas, region, contents[region], box)
        if words and Region.FACE in boxes:
            self._speak(canvas, words, boxes[Region.CAPTION], boxes[Region.FACE])
        elif words:
            paste_centred(canvas, words, boxes[Region.CAPTION])
        return canvas, not cut and self._lettering.has_all(caption)

    def goodbye(self, name: str) -> Image.Image:
        return self.paint(
            {Region.FACE: "goodbye", Region.CAPTION: f"{name or 'Your pet'} is off. See you soon!"}
        )[0]

    def upright(self, canvas: Image.Image) -> Image.Image:
        """As the owner sees it."""
        if self._invert:
            canvas = canvas.point([1, 0, *range(2, 256)])
        image: Image.Image = for_panel(canvas, self._panels_palette)
        return image

    def for_panel(self, canvas: Image.Image) -> Image.Image:
        return self.upright(canvas).rotate(-self._rotation, expand=True)

    def _arranged(
        self, caption: str, filled: frozenset[Region], tall: frozenset[Region]
    ) -> tuple[dict[Region, Box], Image.Image | None, bool]:
        """The face gives way to a long caption. A question takes the whole panel, if it then fits."""
        if Region.CAPTION not in filled:
            return lay_out(self.size, filled, tall=tall), None, False
        small, tried = self._small, list[tuple[dict[Region, Box], Block]]()
        larger = [round(small * scale) for scale in _TYPE_SCALE]
        tries = [(filled, FACE_SHARES[0], larger), (filled, FACE_SHARES[1], [larger[-1], small])]
        if "\n" in caption:
            tries += [
                (filled, FACE_SHARES[2], [small]),
                (frozenset([Region.CAPTION]), FACE_SHARES[2], [small]),
            ]
        for regions, share, sizes in tries:
            boxes = lay_out(self.size, regions, share, tall)
            room = self._inside(boxes[Region.CAPTION], boxes.get(Region.FACE))
            tried.append((boxes, self._lettering.fit(caption, room.width, room.height, sizes)))
            if not tried[-1][1].cut:
                break
        boxes, block = tried[-1]
        return boxes, self._lettering.draw(block), block.cut

    def _bubble_room(self, box: Box, face: Box) -> Box:
        """Less a gap for the tail."""
        tail = self._small // 2
        return (box.cut_left(tail)[1] if face.x < box.x else box.cut_top(box.height - tail)[0]).inset(1, 1)

    def _inside(self, box: Box, face: Box | None) -> Box:
        if face is None or self._is_cramped:
            return box.inset(1, 0)
        return self._bubble_room(box, face).inset(self._small // 2 + 1, self._small // 3 + 1)

    @property
    def _is_cramped(self) -> bool:
        return min(self.size) < 100

    def _speak(self, canvas: Image.Image, words: Image.Image, box: Box, face: Box) -> None:
        """A bubble that hugs the words, with its tail towards the face."""
        if self._is_cramped:
            paste_centred(canvas, words, box)
            return
        room, unit, beside = self._bubble_room(box, face), self._small, face.x < box.x
        width = min(max(words.width + round(1.6 * unit), 4 * unit), room.width)
        height = min(max(words.height + round(1.2 * unit), 3 * unit), room.height)
        x = room.x if beside else room.x + (room.width - width) // 2
        y = room.y + (room.height - height) // (2 if beside else 1)
        pen, line, tail = ImageDraw.Draw(canvas), max(unit // 5, 1), unit // 2
        pen.rounded_rectangle((x, y, x + width - 1, y + height - 1), unit * 0.8, 0, 1, line)
        if beside:
            middle = y + height // 2 + (height - 3 * unit) // 6
            points = [
                (x + line - 1, middle - tail),
                (x - tail, middle + tail),
                (x + line - 1, middle + tail - 1),
            ]
        else:
            middle, foot = x + width * 3 // 5, y + height - line
            points = [(middle - tail, foot), (middle, foot + tail + line), (middle + tail, foot)]
        pen.polygon(points, 0)
        pen.line(points, 1, line)
        paste_centred(canvas, words, Box(x, y, width, height))
