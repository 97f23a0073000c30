"""Checks of the buses and pins that plugins claim. What nothing claims is not looked at."""

import grp
import os
import pwd
import re
from collections.abc import Iterable, Iterator
from contextlib import suppress
from importlib.util import find_spec
from pathlib import Path

from shelldon_contracts.findings import Finding

_SWITCH_ON = {
    "spi0": "Run `sudo raspi-config nonint do_spi 0`, and reboot.",
    "spi1": "Add dtoverlay=spi1-3cs to /boot/firmware/config.txt, and reboot.",
    "i2c0": "Add dtparam=i2c_vc=on to /boot/firmware/config.txt, and reboot.",
    "i2c1": "Run `sudo raspi-config nonint do_i2c 0`, and reboot.",
}
_NO_PINS = "This machine has no pins. Switch off the plugins that claim some, by `shelldon plugins disable`."


class Hardware:
    def __init__(self, root: Path = Path("/")) -> None:
        self._root = root

    def check(self, claims: Iterable[str]) -> Iterator[Finding]:
        """`claims` are as `shelldon plugins list` words them."""
        claimed = "\n".join(claims)
        for kind, number in sorted(set(re.findall(r"^bus (spi|i2c)([01])", claimed, re.MULTILINE))):
            device = f"spidev{number}.0" if kind == "spi" else f"i2c-{number}"
            yield self._device(kind.upper(), device, _SWITCH_ON[kind + number])
        if re.search("^pin ", claimed, re.MULTILINE):
            yield self._device("GPIO", "gpiochip0", _NO_PINS)
            if (self._root / "dev/gpiochip0").exists() and not find_spec("lgpio"):
                fix = (
                    "Run `sudo apt install python3-lgpio`, then `scripts/install`, and start the pet afresh."
                )
                yield Finding("GPIO", "the library lgpio is missing", fix)
        if re.search(r"^bus ble\b", claimed, re.MULTILINE):
            yield self._bluetooth()

    def _device(self, subject: str, name: str, if_missing: str) -> Finding:
        path = self._root / "dev" / name
        if not path.exists():
            return Finding(subject, f"{path} does not exist", if_missing)
        if os.access(path, os.R_OK | os.W_OK):
            return Finding(subject, f"{path} can be used")
        if path.stat().st_gid == 0:
            fix = f"Give it to a group of yours by a udev rule, such as {subject.lower()}."
            return Finding("groups", f"only root may use {path}", fix)
        group, user = grp.getgrgid(path.stat().st_gid), pwd.getpwuid(os.getuid()).pw_name
        if user in group.gr_mem:
            return Finding("groups", f"you joined {group.gr_name} after this login", "Log out and in again.")
        fix = f"Run `sudo usermod -aG {group.gr_name} {user}`, and reboot."
        return Finding("groups", f"{path} is for the group {group.gr_name}, which you are not in", fix)

    def _bluetooth(self) -> Finding:
        if not (adapters := sorted(self._root.glob("sys/class/bluetooth/hci*"))):
            fix = (
                "Plug one in; on a Pi, take dtoverlay=disable-bt out of /boot/firmware/config.txt and reboot."
            )
            return Finding("Bluetooth", "there is no adapter", fix)
        for block, fix in (("hard", "Turn its switch on."), ("soft", "Run: sudo rfkill unblock bluetooth")):
            if all("1" in _contents(adapter.glob(f"rfkill*/{block}")) for adapter in adapters):
                return Finding("Bluetooth", "the radio is blocked", fix)
        if "bluetoothd" not in _contents(self._root.glob("proc/[0-9]*/comm")):
            fix = "Run: sudo apt install bluez && sudo systemctl enable --now bluetooth"
            return Finding("Bluetooth", "bluetoothd is not running", fix)
        return Finding("Bluetooth", f"{adapters[0].name} is there, and bluetoothd is running")


def _contents(paths: Iterable[Path]) -> Iterator[str]:
    for path in paths:
        with suppress(OSError):  # A process may have just ended.
            yield path.read_text(errors="replace").strip()
