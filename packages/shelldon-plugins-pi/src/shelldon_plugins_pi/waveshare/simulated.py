"""A stand-in for the hardware under the vendor's real drivers, and the picture that their SPI bytes make.

With `simulate = "FOLDER"` the plugin writes all that it sends to a file there, so any process can watch.
"""

import errno
import os
import struct
import subprocess
import sys
from collections.abc import Iterable
from pathlib import Path
from types import SimpleNamespace
from typing import Any, NamedTuple

from PIL import Image

from .controller import Controller
from .vendor import vendor_module

_STREAM, _STUCK, _UNWIRED = "spi", "busy", "no-spi"
_RECORD = struct.Struct(">BI")
_COMMAND, _DATA, _RESET = range(3)
_RST_PIN, _BUSY_PIN, _DC_PIN = 17, 24, 25


class Refresh(NamedTuple):
    full: bool
    picture: Image.Image


class SimulatedWaveshare:
    """The glass of a 2.13-inch panel, V2 to V4. `settings` and `config` point the plugin at it."""

    def __init__(self, folder: Path, model: str = "epd2in13_V4") -> None:
        folder.mkdir(parents=True, exist_ok=True)
        (folder / _STREAM).touch()
        self.settings = {"model": model, "simulate": str(folder)}
        self.config = f"[plugins.waveshare]\nmodel = '{model}'\nsimulate = '{folder}'\n"
        self._folder = folder
        self._read = 0
        self._refreshes: list[Refresh] = []
        self._controller = Controller(lambda *refresh: self._refreshes.append(Refresh(*refresh)))

    @property
    def refreshes(self) -> list[Refresh]:
        self._catch_up()
        return list(self._refreshes)

    @property
    def picture(self) -> Image.Image | None:
        """250x122, in mode "1". None until the first refresh."""
        self._catch_up()
        return self._refreshes[-1].picture if self._refreshes else None

    @property
    def asleep(self) -> bool:
        self._catch_up()
        return self._controller.asleep

    def hold_busy(self, held: bool = True) -> None:
        self._mark(_STUCK, held)

    def switch_spi_off(self, off: bool = True) -> None:
        self._mark(_UNWIRED, off)

    def _mark(self, name: str, present: bool) -> None:
        (self._folder / name).touch()
        if not present:
            (self._folder / name).unlink()

    def _catch_up(self) -> None:
        with (self._folder / _STREAM).open("rb") as stream:
            stream.seek(self._read)
            while len(head := stream.read(_RECORD.size)) == _RECORD.size:
                kind, length = _RECORD.unpack(head)
                if len(payload := stream.read(length)) < length:
                    return
                self._read = stream.tell()
                if kind == _RESET:
                    self._controller.reset()
                for byte in payload:
                    (self._controller.data if kind == _DATA else self._controller.command)(byte)


class _Spi:
    """Like spidev's, `open` does not close what was open before."""

    def __init__(self, folder: Path) -> None:
        self.is_data = False
        self._folder = folder
        self._descriptor: int | None = None

    def open(self, bus: int, device: int) -> None:
        if (self._folder / _UNWIRED).exists():
            raise FileNotFoundError(errno.ENOENT, os.strerror(errno.ENOENT))
        self._descriptor = os.open(self._folder / _STREAM, os.O_WRONLY | os.O_APPEND | os.O_CREAT, 0o600)

    def close(self) -> None:
        if self._descriptor is not None:
            os.close(self._descriptor)
        self._descriptor = None

    def writebytes(self, values: Iterable[int]) -> None:
        payload = values if isinstance(values, bytearray) else [value & 0xFF for value in values]
        self.record(_DATA if self.is_data else _COMMAND, bytes(payload))

    writebytes2 = writebytes

    def record(self, kind: int, payload: bytes = b"") -> None:
        if self._descriptor is None:
            raise OSError(errno.EBADF, os.strerror(errno.EBADF))
        os.write(self._descriptor, _RECORD.pack(kind, len(payload)) + payload)


def plug_in(folder: Path) -> None:
    """Load the vendor's library afresh, as on a Pi, with simulated pins and SPI and with no delays."""
    from gpiozero import Device
    from gpiozero.pins.mock import MockFactory, MockPin

    spi = _Spi(folder)

    class Pin(MockPin):  # type: ignore[misc]
        def _change_state(self, value: bool) -> bool:
            was, self._state = self._state, value  # type: ignore[has-type]
            if self.info.name == f"GPIO{_DC_PIN}":
                spi.is_data = value
            elif self.info.name == f"GPIO{_RST_PIN}" and value and not was:
                spi.record(_RESET)
            return False

        def _get_state(self) -> bool:
            if self.info.name == f"GPIO{_BUSY_PIN}":  # By turns, which ends a wait of either polarity.
                self._state = not self._state or (folder / _STUCK).exists()
            return bool(self._state)

    for name in [name for name in sys.modules if "waveshare_epd" in name]:
        del sys.modules[name]
    Device.pin_factory = MockFactory(pin_class=Pin)
    # Not unittest.mock, whose megabyte would count in measurements of the pet.
    unused = SimpleNamespace(GPIO=None)
    stand_ins: dict[str, Any] = {
        "spidev": SimpleNamespace(SpiDev=lambda: spi),
        "RPi": unused,
        "RPi.GPIO": unused,
    }
    sys.modules.update(stand_ins)
    shell, real = SimpleNamespace(communicate=lambda: ("Raspberry Pi", None)), subprocess.Popen
    vars(subprocess)["Popen"] = lambda *_, **__: shell
    try:
        board = vendor_module("epdconfig")
    finally:
        vars(subprocess)["Popen"] = real
    delay = board.delay_ms
    board.delay_ms = lambda milliseconds: delay(min(milliseconds, 10)) if (folder / _STUCK).exists() else None
