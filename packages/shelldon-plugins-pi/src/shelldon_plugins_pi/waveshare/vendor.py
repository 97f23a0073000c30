"""Importing the vendor's library, which takes its pins as it loads."""

import importlib
from importlib.util import find_spec
from pathlib import Path
from typing import Any

from shelldon_contracts import NeedsSetup


def library_name() -> str:
    """The repackaged one, unless only the vendor's own is installed."""
    return "waveshare_epd" if not find_spec("epaper") and find_spec("waveshare_epd") else "epaper"


def vendor_module(name: str) -> Any:
    library = importlib.import_module(library_name())
    if library.__name__ == "epaper":
        return library.epaper(name)
    return importlib.import_module(f"{library.__name__}.{name}")


def open_board() -> Any:
    """The vendor's `epdconfig`."""
    try:
        board = vendor_module("epdconfig")
    except Exception as error:  # noqa: BLE001 - it raises whatever its guess at the machine leads to
        if "Raspberry" not in Path("/proc/cpuinfo").read_text(errors="replace"):
            raise NeedsSetup(
                "This is not a Raspberry Pi, so the panel cannot be reached. "
                "Run: shelldon plugins disable waveshare"
            ) from None
        raise NeedsSetup(
            f"The panel's pins cannot be used ({error}). Stop whatever holds them, or run: shelldon doctor"
        ) from None
    import gpiozero

    pins = board.implementation
    if isinstance(
        getattr(pins, "GPIO_BUSY_PIN", None), gpiozero.Button
    ):  # Its thread wakes ten times a second.
        pins.GPIO_BUSY_PIN.close()
        pins.GPIO_BUSY_PIN = gpiozero.InputDevice(board.BUSY_PIN, pull_up=False)
    return board
