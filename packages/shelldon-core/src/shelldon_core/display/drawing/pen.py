"""Smooth lines in one bit: drawn large, in the creature's own units, and then reduced."""

import math
from collections.abc import Sequence

from PIL import Image, ImageDraw

Point = tuple[float, float]
INK, BLANK = 255, 0
_STEPS = 6


def curve(*points: Point, closed: bool = False) -> list[Point]:
    """A Catmull-Rom spline through the points."""
    ring = [points[-1], *points, *points[:2]] if closed else [points[0], *points, points[-1]]
    path = []
    for four in zip(ring, ring[1:], ring[2:], ring[3:], strict=False):
        for t in (step / _STEPS for step in range(_STEPS)):
            x, y = (
                b + t * (c - a + t * (2 * a - 5 * b + 4 * c - d + t * (3 * (b - c) + d - a))) / 2
                for a, b, c, d in zip(*four, strict=True)
            )
            path.append((x, y))
    return [*path, ring[-2]]


def arc(across: float, down: float, start: float, end: float, centre: Point = (0, 0)) -> list[Point]:
    """Of an ellipse, in degrees clockwise from the right."""
    angles = (math.radians(start + (end - start) * step / 12) for step in range(13))
    return [(centre[0] + across * math.cos(angle), centre[1] + down * math.sin(angle)) for angle in angles]


class Pen:
    def __init__(self, width: int, height: int, scale: float) -> None:
        """`scale` is pixels to a unit."""
        self._fine = 4 if scale < 2 else 2
        self._image = Image.new("L", (width * self._fine, height * self._fine))
        self._draw = ImageDraw.Draw(self._image)
        self._scale = scale
        self._origin, self._flip, self._zoom = (0.0, 0.0), 1, 1.0

    def at(self, x: float, y: float, flip: int = 1, zoom: float = 1) -> "Pen":
        """A new origin, on a whole pixel so that eyes match. A `flip` of -1 mirrors what follows."""
        self._origin = round(x * self._scale) * self._fine, round(y * self._scale) * self._fine
        self._flip, self._zoom = flip, zoom
        return self

    def dot(self, x: float, y: float, across: float, down: float = 0, colour: int = INK) -> None:
        unit = self._scale * self._fine * self._zoom
        self._disc(self._place([(x, y)])[0], across * unit, (down or across) * unit, colour)

    def line(self, path: Sequence[Point], width: float = 2.4, colour: int = INK) -> None:
        thickness = max(width * self._scale, 1.05) * self._fine
        points = self._place(path)
        self._draw.line(points, colour, round(thickness))
        for point in points:
            self._disc(point, thickness / 2, thickness / 2, colour)

    def shape(self, path: Sequence[Point], fill: int = INK, outline: float = 0) -> None:
        self._draw.polygon(self._place(path), fill)
        if outline:
            self.line([*path, path[0]], outline)

    def finish(self) -> Image.Image:
        """Ink is 1."""
        return self._image.reduce(self._fine).point([0] * 128 + [1] * 128)

    def _disc(self, centre: Point, across: float, down: float, colour: int) -> None:
        x, y, across, down = (
            round(centre[0] + 0.5),
            round(centre[1] + 0.5),
            max(round(across), 1),
            max(round(down), 1),
        )
        self._draw.ellipse((x - across, y - down, x + across - 1, y + down - 1), colour)

    def _place(self, path: Sequence[Point]) -> list[Point]:
        unit, (left, top) = self._scale * self._fine * self._zoom, self._origin
        return [(left + x * unit * self._flip - 0.499, top + y * unit - 0.499) for x, y in path]
