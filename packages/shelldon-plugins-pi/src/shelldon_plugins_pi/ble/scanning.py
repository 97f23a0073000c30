"""One scan through bleak. Each has a new scanner, since an old one does not notice that BlueZ restarted."""

import asyncio
from importlib import import_module
from typing import Any

from ..devices import Unavailable
from .recognition import Recognizer
from .settings import Settings

_RESTART = "Run: sudo systemctl restart bluetooth"
STUCK = ("Bluetooth has stopped answering.", _RESTART)
_NO_SERVICE = ("The Bluetooth service is not running.", "Run: sudo systemctl enable --now bluetooth")
_NO_ADAPTER = ("There is no Bluetooth LE adapter.", "Plug one in, or check `adapter` under [plugins.ble].")
_OFF = ("Bluetooth is switched off.", "Run: sudo rfkill unblock bluetooth && bluetoothctl power on")
_DENIED = ("This user may not use Bluetooth.", "Run `sudo usermod -aG bluetooth $USER`, and then restart.")
_TROUBLES = {
    "NO_BLUETOOTH": _NO_ADAPTER,
    "NO_BLE_CENTRAL_ROLE": _NO_ADAPTER,
    "POWERED_OFF": _OFF,
    "DENIED_BY_SYSTEM": _DENIED,
    "org.bluez.Error.NotReady": _OFF,
    "org.freedesktop.DBus.Error.AccessDenied": _DENIED,
    "org.freedesktop.DBus.Error.ServiceUnknown": _NO_SERVICE,
    "org.freedesktop.systemd1.NoSuchUnit": _NO_SERVICE,
}


def load_bleak() -> None:
    import_module("bleak.backends.bluezdbus.scanner")


async def scan(settings: Settings, recognizer: Recognizer, seconds: float) -> set[str]:
    """Who was seen. Nothing is kept of anyone else."""
    from bleak import BleakScanner

    seen: set[str] = set()

    def on_advertisement(device: Any, data: Any) -> None:
        # This also drops the -127 with which BlueZ reports a device that it merely remembers.
        if data.rssi >= settings.weakest_signal:
            seen.update(recognizer.owners(device.address, data.manufacturer_data))

    try:
        async with BleakScanner(on_advertisement, bluez={"adapter": settings.adapter}):
            await asyncio.sleep(seconds)
    except Exception as error:  # noqa: BLE001 - besides its own errors, bleak lets out the bus's and the socket's
        raise Unavailable(*_explain(error)) from None
    return seen


def _explain(error: Exception) -> tuple[str, str]:
    from bleak.exc import BleakBluetoothNotAvailableError, BleakDBusError

    if isinstance(error, OSError | EOFError):
        return "The system's D-Bus cannot be reached.", "Run: sudo apt install dbus bluez"
    code = ""
    if isinstance(error, BleakBluetoothNotAvailableError):
        code = error.reason.name
    elif isinstance(error, BleakDBusError):
        code = error.dbus_error
    elif str(error).startswith("adapter "):
        code = "NO_BLUETOOTH"
    return _TROUBLES.get(code, (f"The Bluetooth scan failed ({code or repr(error)}).", _RESTART))
