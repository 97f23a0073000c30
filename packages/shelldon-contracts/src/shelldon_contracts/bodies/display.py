"""The panel's regions, and what can be drawn in them."""

from enum import StrEnum
from typing import Annotated, Any, Literal, Self, TypeAlias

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


class CareSettings(Record, frozen=True):
    """The owner's changes to a panel's `Care`."""

    interval: Annotated[float, Meta(ge=0, le=86_400)] | None = None
    burst: Annotated[int, Meta(ge=1, le=1000)] | None = None
    partials: Annotated[int, Meta(ge=0, le=1000)] | None = None
    sleep_after: Annotated[float, Meta(ge=0, le=86_400)] | None = None
    stir_after: Annotated[float, Meta(ge=1, le=86_400)] | None = None


class DisplaySettings(Record, frozen=True):
    """The `[display]` table."""

    rotation: Literal[0, 90, 180, 270] = 0
    invert: bool = False
    blinks: bool = True
    captions: bool = True
    caption_seconds: Annotated[float, Meta(ge=1, le=86_400)] = 120.0
    hush_minutes: Annotated[float, Meta(ge=0, le=10_080)] = 60.0
    faces: dict[str, Annotated[str, Meta(min_length=1, max_length=40)]] = {}
    care: CareSettings = CareSettings()


class DisplayPlan(Body, frozen=True, tag="display-plan"):
    """To the display: when it connects, ahead of the snapshots, and after each reload."""

    settings: DisplaySettings
    pet_name: str


class Frame(Body, frozen=True, tag="frame"):
    """What the display shows now."""

    png: bytes
    expression: str
    caption: str
    drawn_to: int
    """The highest `seq` among the snapshots in it."""
    readable: bool = False
    """A real panel shows every character of the caption."""
    passing: bool = False
    """A blink or a glance."""
