"""The order of calls that each driver needs, with a deadline on BUSY and no descriptor left open."""

import logging
import math
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from shelldon_contracts import Care, NeedsSetup, Panel

from .models import Model
from .vendor import open_board, vendor_module

log = logging.getLogger(__name__)

# Waveshare asks for three minutes between refreshes, and for no power in between.
_FULL_ONLY = Care(interval=180, burst=3, partials=0, sleep_after=0, blink_every=None, stir_after=None)


class WavesharePanel(Panel):
    def __init__(self, model: Model, busy_seconds: float, simulate: str) -> None:
        self.size, self.refresh_seconds = model.size, model.seconds
        self.care = Care() if model.partial else _FULL_ONLY
        self._model = model
        self._busy_seconds = busy_seconds
        self._simulate = simulate
        self._driver: Any = None
        self._awake = self._in_partial_mode = False
        self._deadline = math.inf
        self._busy_levels: set[int] = set()

    def show(self, image: Any, *, full: bool) -> None:
        first = self._driver is None
        driver = self._driver = self._driver or self._load()
        name, buffer = self._model.name, driver.getbuffer(image)
        with self._power_off_on_failure():
            if full or not self._awake:
                self._start(self._model.mode)
                self._show_in_full(buffer)
            else:
                if name == "epd2in13_V2" and not self._in_partial_mode:
                    self._start("PART_UPDATE")
                driver.displayPartial(buffer)
        if first and len(self._busy_levels) < 2:
            log.warning(
                "The panel never said that it was busy. If it stays blank, check that it is plugged in."
            )

    def sleep(self) -> None:
        if self._awake:
            self._awake = False
            with self._power_off_on_failure():
                (getattr(self._driver, "sleep", None) or self._driver.Sleep)()

    def _show_in_full(self, buffer: Any) -> None:
        driver = self._driver
        if self._model.partial:
            driver.displayPartBaseImage(buffer)  # It also fills the plane that a partial is compared with.
        elif self._model.name == "epd3in7":
            driver.display_1Gray(buffer)
        else:
            driver.display(buffer)
        if self._model.name == "epd3in52":
            driver.lut_GC()
            driver.refresh()

    def _start(self, mode: str | int | None) -> None:
        driver = self._driver
        arguments = [] if mode is None else [getattr(driver, mode) if isinstance(mode, str) else mode]
        self._board.module_init()  # Not every driver's `init` does this.
        (getattr(driver, "init", None) or driver.Init)(*arguments)
        self._awake, self._in_partial_mode = True, mode == "PART_UPDATE"

    @contextmanager
    def _power_off_on_failure(self) -> Iterator[None]:
        try:
            yield
        except Exception:
            self._awake = False
            self._board.module_exit()
            raise

    def _load(self) -> Any:
        if self._simulate:
            from .simulated import plug_in

            plug_in(Path(self._simulate))
        board = self._board = open_board()
        power_up, read_pin = board.implementation.module_init, board.implementation.digital_read

        def power_up_afresh() -> Any:
            board.SPI.close()  # Opening it again would leak the old descriptor.
            try:
                return power_up()
            except FileNotFoundError:
                raise NeedsSetup("SPI is off. Run `sudo raspi-config nonint do_spi 0`, and reboot.") from None
            except PermissionError:
                raise NeedsSetup("SPI is not yours. Run `sudo usermod -aG spi $USER`, and reboot.") from None

        board.module_init = power_up_afresh
        driver = vendor_module(self._model.name).EPD()
        wait_while_busy = driver.ReadBusy

        def wait_with_deadline() -> None:
            self._deadline = time.monotonic() + self._busy_seconds
            wait_while_busy()

        def read_by_deadline(pin: int) -> int:
            if time.monotonic() > self._deadline:
                raise TimeoutError(
                    f"The panel timed out: it was still busy after {self._busy_seconds:g} s. "
                    f"Check that it is seated, and that it is a {self._model.name}."
                )
            self._busy_levels.add(level := int(read_pin(pin)))
            return level

        # Each driver's loop has its own polarity and commands, but all read the pin this way.
        driver.ReadBusy, board.digital_read = wait_with_deadline, read_by_deadline
        return driver
