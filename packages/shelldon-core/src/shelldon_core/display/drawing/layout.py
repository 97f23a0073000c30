"""Sharing out a panel among the regions that have something to show."""

from collections.abc import Collection
from typing import NamedTuple

from shelldon_contracts.bodies.display import Region

WIDGETS = (Region.WIDGET_1, Region.WIDGET_2, Region.WIDGET_3, Region.WIDGET_4)
FACE_SHARES = (0.5, 0.36, 0.0)
"""How much of the middle the face keeps, as a caption needs more and more."""


class Box(NamedTuple):
    x: int
    y: int
    width: int
    height: int

    def inset(self, across: int, down: int) -> "Box":
        return Box(
            self.x + across, self.y + down, max(self.width - 2 * across, 1), max(self.height - 2 * down, 1)
        )

    def cut_left(self, width: int) -> tuple["Box", "Box"]:
        return self._replace(width=width), self._replace(x=self.x + width, width=self.width - width)

    def cut_top(self, height: int) -> tuple["Box", "Box"]:
        return self._replace(height=height), self._replace(y=self.y + height, height=self.height - height)


def small_type(size: tuple[int, int]) -> int:
    """The smallest size of text, in pixels, from which every other measure follows."""
    return max(9, round(min(size) / 12.2 if min(size) <= 122 else 10 * (min(size) / 122) ** 0.7))


def lay_out(
    size: tuple[int, int],
    filled: Collection[Region],
    face_share: float = FACE_SHARES[0],
    tall: Collection[Region] = (),
) -> dict[Region, Box]:
    """Status and battery go along the top and widgets along the bottom, if the panel has room.

    The row of a widget that is `tall` gets twice the height.
    """
    boxes: dict[Region, Box] = {}
    rest, strip = Box(0, 0, *size), round(small_type(size) * 1.4)
    top = [region for region in (Region.STATUS_BAR, Region.BATTERY) if region in filled]
    if top and rest.height >= 3 * strip:
        row, rest = rest.cut_top(strip)
        battery = min(row.width // 2, strip * 5) if len(top) == 2 else 0
        boxes |= zip(top, row.cut_left(row.width - battery), strict=False)
    widgets = [region for region in WIDGETS if region in filled]
    across = 4 if size[0] >= 16 * strip else 2
    for group in reversed([widgets[first : first + across] for first in range(0, len(widgets), across)]):
        height = strip * (2 if set(group) & set(tall) and rest.height >= 5 * strip else 1)
        if rest.height - height >= 2 * strip:
            rest, row = rest.cut_top(rest.height - height)
            for left, region in zip(range(len(group), 0, -1), group, strict=True):
                boxes[region], row = row.cut_left(row.width // left)
    if Region.CAPTION not in filled:
        boxes[Region.FACE] = rest
    elif not face_share:
        boxes[Region.CAPTION] = rest
    elif rest.width >= 1.35 * rest.height:
        width = min(round(rest.width * face_share), round(rest.height * 1.35))
        boxes[Region.FACE], boxes[Region.CAPTION] = rest.cut_left(width)
    else:
        height = min(round(rest.height * face_share), round(rest.width * 0.85))
        boxes[Region.CAPTION], boxes[Region.FACE] = rest.cut_top(rest.height - height)
    return boxes
