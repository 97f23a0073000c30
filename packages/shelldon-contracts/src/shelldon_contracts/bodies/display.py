"""The panel's regions, and what can be drawn in them."""

from enum import StrEnum
from typing import Annotated, Any, Self, TypeAlias

from msgspec import Meta

from .base import Body, Record

MAX_TEXT_CHARS = 200
MAX_PICTURE_SIDE = 512


class Region(StrEnum):
    FACE = "face"
    CAPTION = "caption"
    STATUS_BAR = "status-bar"
    BATTERY = "battery"
    WIDGET_1 = "widget-1"
    WIDGET_2 = "widget-2"
    WIDGET_3 = "widget-3"
    WIDGET_4 = "widget-4"


CORES_REGIONS = (Region.FACE, Region.CAPTION)


class Bar(Record, frozen=True, tag="bar"):
    """A gauge, from 0 to 1."""

    fraction: Annotated[float, Meta(ge=0, le=1)]
    label: Annotated[str, Meta(max_length=MAX_TEXT_CHARS)] = ""


class Picture(Record, frozen=True, tag="picture"):
    """One bit a pixel, 1 for white, high bit first, with each row padded to whole bytes."""

    width: Annotated[int, Meta(ge=1, le=2048)]
    height: Annotated[int, Meta(ge=1, le=2048)]
    bits: bytes

    def __post_init__(self) -> None:
        if len(self.bits) != (size := (self.width + 7) // 8 * self.height):
            raise ValueError(f"a picture of {self.width}x{self.height} takes {size} bytes")

    @classmethod
    def of(cls, image: Any) -> Self:
        """From a Pillow image."""
        return cls(image.width, image.height, image.convert("1").tobytes())

    @classmethod
    def sketch(cls, *rows: str) -> Self:
        """From lines of text, in which # is black."""
        width = max(map(len, rows))
        padded = (
            "".join("0" if c == "#" else "1" for c in row).ljust(-(-width // 8) * 8, "1") for row in rows
        )
        return cls(width, len(rows), b"".join(int(row, 2).to_bytes(len(row) // 8) for row in padded))


Content: TypeAlias = str | Bar | Picture


class StateSnapshot(Body, frozen=True, tag="state-snapshot"):
    """All of one region. The highest `seq` wins."""

    region: Region
    seq: int
    content: Content | None
    """None gives the region's room back."""
