"""Simulated GPIO pins for the real gpiozero, in a test's own process or in a pet that it starts."""

import os
import shutil
import socket
import tempfile
import threading
import time
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import Any, Self

from gpiozero import Device
from gpiozero.pins.mock import MockFactory, MockPWMPin

from ..plugin.validation import gpio_number

_FOLDER_VARIABLE = "SHELLDON_SIMULATED_PINS"
_TOUCH_SECONDS, _HOLD_SECONDS = 0.08, 2.0
_PATIENCE_SECONDS = 30
_CALLBACKS = ("when_activated", "when_deactivated")


class SimulatedPins:
    """Within `with`, gpiozero uses these pins: here, and in any process that is given `environment`.

    A gesture takes time. With a `FakePet`, pass its `advance` as `wait`.
    """

    def __init__(self) -> None:
        self._folder = Path(tempfile.mkdtemp(prefix="pins-"))  # A socket's path must be short.
        self.environment = {"GPIOZERO_PIN_FACTORY": "shelldon", _FOLDER_VARIABLE: str(self._folder)}

    def __enter__(self) -> Self:
        self._factory = _Factory()
        self._previous, Device.pin_factory = Device.pin_factory, self._factory
        return self

    def __exit__(self, *_: object) -> None:
        Device.pin_factory = self._previous
        self._factory.close()
        shutil.rmtree(self._folder)

    def is_watched(self, pin: int | str) -> bool:
        """Whether some device has a callback on it. Wait for this before the first press in a real pet."""
        with suppress(LookupError):
            return bool(self._ask("watched", pin))
        return False

    def press(self, pin: int | str) -> None:
        """Drive an input against its pull, as a button does."""
        self._ask("press", pin)

    def release(self, pin: int | str) -> None:
        self._ask("release", pin)

    def tap(self, pin: int | str, times: int = 1, wait: Callable[[float], object] = time.sleep) -> None:
        for _ in range(times):
            self.hold(pin, _TOUCH_SECONDS, wait)

    def hold(
        self, pin: int | str, seconds: float = _HOLD_SECONDS, wait: Callable[[float], object] = time.sleep
    ) -> None:
        self.press(pin)
        wait(seconds)
        self.release(pin)
        wait(_TOUCH_SECONDS)

    def level(self, pin: int | str) -> float:
        """1 for high and 0 for low, or between them for PWM."""
        return self._ask("level", pin)

    def pulses(self, pin: int | str) -> int:
        """How often it has gone high, so that a test cannot miss a flash."""
        return int(self._ask("pulses", pin))

    def _ask(self, verb: str, pin: int | str) -> float:
        request = f"{verb} {gpio_number(pin)}"
        if answer := self._factory.obey(request):
            return float(answer)
        for path in self._folder.iterdir():
            with suppress(ConnectionError), socket.socket(socket.AF_UNIX) as connection:
                connection.settimeout(_PATIENCE_SECONDS)
                connection.connect(str(path))
                connection.sendall(request.encode())
                if answer := connection.recv(64).decode():
                    return float(answer)
        raise LookupError(f"nothing has opened the pin {pin!r}, or an output was pressed")


class _Factory(MockFactory):  # type: ignore[misc]
    def __init__(self) -> None:
        super().__init__(pin_class=MockPWMPin)

    def obey(self, request: str) -> str:
        """Nothing if the pin is not open in this process."""
        verb, number = request.split()
        held = [refs for info, refs in list(self._reservations.items()) if info.name == f"GPIO{number}"]
        if not (devices := [device for refs in held for ref in refs if (device := ref()) is not None]):
            return ""
        if verb == "watched":
            return str(sum(bool(getattr(device, name, None)) for device in devices for name in _CALLBACKS))
        pin = self.pin(int(number))
        if verb in ("press", "release"):
            if pin.function != "input":
                return ""
            (pin.drive_high if (verb == "press") != (pin.pull == "up") else pin.drive_low)()
        if verb == "pulses":
            return str(sum(bool(change.state) for change in pin.states[1:]))
        return str(float(pin.state))


def reachable_factory() -> Any:
    """What gpiozero's entry point `shelldon` makes. Like real edges, a test's come from another thread."""
    factory, listener = _Factory(), socket.socket(socket.AF_UNIX)
    try:
        listener.bind(f"{os.environ[_FOLDER_VARIABLE]}/{os.getpid()}")
    except OSError:
        listener.close()
        raise
    listener.listen()

    def serve() -> None:
        while True:
            with listener.accept()[0] as connection, suppress(ConnectionError):
                if request := connection.recv(64).decode():
                    connection.sendall(factory.obey(request).encode())

    threading.Thread(target=serve, daemon=True).start()
    return factory
