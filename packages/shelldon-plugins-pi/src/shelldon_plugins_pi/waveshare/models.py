"""The vendor's black-and-white panels, and how each one's driver differs from the usual."""

import difflib
from dataclasses import dataclass

from shelldon_contracts import NeedsSetup


@dataclass(frozen=True)
class Model:
    name: str
    size: tuple[int, int]
    seconds: float = 4.0
    """For a full refresh."""
    partial: bool = False
    mode: str | int | None = None
    """The argument of `init`: a number, or the name of one of the driver's attributes."""


_LUT = "lut_full_update"
MODELS = {
    model.name: model
    for model in (
        Model("epd2in13_V4", (250, 122), 2.5, partial=True),
        Model("epd2in13_V3", (250, 122), 2.5, partial=True),
        Model("epd2in13_V2", (250, 122), 3.0, partial=True, mode="FULL_UPDATE"),
        Model("epd1in02", (128, 80)),
        Model("epd1in54", (200, 200), mode=_LUT),
        Model("epd1in54_V2", (200, 200), mode=0),
        Model("epd2in13", (250, 122), mode=_LUT),
        Model("epd2in13d", (212, 104)),
        Model("epd2in66", (296, 152), mode=0),
        Model("epd2in7", (264, 176), 7),
        Model("epd2in7_V2", (264, 176), 7),
        Model("epd2in9", (296, 128), mode=_LUT),
        Model("epd2in9_V2", (296, 128)),
        Model("epd3in52", (360, 240)),
        Model("epd3in7", (480, 280), mode=1),
        Model("epd4in2", (400, 300), 7),
        Model("epd4in2_V2", (400, 300), 7),
        Model("epd4in26", (800, 480), 10),
        Model("epd5in79", (792, 272), 10),
        Model("epd5in83", (600, 448), 30),
        Model("epd5in83_V2", (648, 480), 10),
        Model("epd7in5", (640, 384), 30),
        Model("epd7in5_HD", (880, 528), 10),
        Model("epd7in5_V2", (800, 480), 10),
        Model("epd7in5_V2_old", (800, 480), 10),
        Model("epd13in3k", (960, 680), 10),
    )
}


def find_model(name: str) -> Model:
    """Case and the leading "epd" do not matter, and V2, V3 or V4 alone is the 2.13-inch panel."""
    by_spelling = {each.lower().removeprefix("epd"): model for each, model in MODELS.items()}
    spelling = name.strip().lower().removeprefix("epd")
    if model := by_spelling.get(spelling) or by_spelling.get(f"2in13_{spelling}"):
        return model
    nearest = difflib.get_close_matches(spelling, by_spelling, n=1)
    guess = f" Did you mean '{by_spelling[nearest[0]].name}'?" if nearest else ""
    raise NeedsSetup(
        f"plugins.waveshare.model: '{name[:40]}' is not a black-and-white panel of Waveshare's.{guess} "
        f"The choices are: {', '.join(MODELS)}."
    )
