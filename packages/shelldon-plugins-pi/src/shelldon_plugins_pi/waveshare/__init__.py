"""Waveshare's black-and-white E-Ink panels, through the vendor's own drivers."""

from dataclasses import dataclass
from typing import Annotated

from shelldon_contracts import Manifest, Meta, Panel, hookimpl

from .models import find_model
from .panel import WavesharePanel
from .vendor import library_name


@dataclass
class Settings:
    model: Annotated[
        str, Meta(description="The vendor's name for the panel; its sticker gives the version")
    ] = "epd2in13_V4"
    busy_seconds: Annotated[float, Meta(gt=0, le=25, description="How long the panel may stay busy")] = 15
    simulate: Annotated[str, Meta(description="For tests: a folder that stands in for the hardware")] = ""


@hookimpl
def shelldon_manifest() -> Manifest:
    return Manifest(
        name="waveshare",
        description="A Waveshare E-Ink panel",
        settings=Settings,
        libraries=[library_name(), "gpiozero"],
        buses=["spi0"],
        pins=[17, 18, 24, 25],
    )


@hookimpl
def shelldon_panel(settings: Settings) -> Panel:
    return WavesharePanel(find_model(settings.model), settings.busy_seconds, settings.simulate)
