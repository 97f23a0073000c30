"""A panel driver: the common 0.96-inch SSD1306 OLED on I2C, through luma.oled."""

from dataclasses import dataclass
from typing import Any, Literal

from shelldon_contracts import Care, Manifest, NeedsSetup, Panel, hookimpl


@dataclass
class Settings:
    address: int = 0x3C
    height: Literal[32, 64] = 64


@hookimpl
def shelldon_manifest() -> Manifest:
    return Manifest(
        name="oled",
        description="An SSD1306 OLED",
        settings=Settings,
        libraries=["luma"],
        shared_buses=["i2c1"],
    )


@hookimpl
def shelldon_panel(settings: Settings) -> Panel:
    return Oled(settings)


class Oled(Panel):
    palette = ((0, 0, 0), (255, 255, 255))  # Light on dark, since lit pixels age.
    refresh_seconds = 0.1
    care = Care.none()

    def __init__(self, settings: Settings) -> None:
        self.size = (128, settings.height)
        self._address = settings.address
        self._bus: Any = None
        self._device: Any = None

    def show(self, image: Any, *, full: bool) -> None:
        from luma.core.error import DeviceNotFoundError, DevicePermissionError
        from luma.core.interface.serial import i2c
        from luma.oled.device import ssd1306

        try:
            self._bus = self._bus or i2c(port=1, address=self._address)
        except (DeviceNotFoundError, DevicePermissionError) as error:
            raise NeedsSetup(f"{error}. Run: shelldon doctor") from None
        try:
            if full:  # The first time, after a sleep, or after a loose wire.
                self._device = ssd1306(self._bus, *self.size)
            self._device.display(image)
        except DeviceNotFoundError:
            raise OSError(f"No OLED answers at {self._address:#x}. Check its wires.") from None

    def sleep(self) -> None:
        if self._device:
            self._device.hide()
