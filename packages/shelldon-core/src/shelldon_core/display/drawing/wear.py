"""A panel's rate limit outlives the process, or every restart would earn a new burst of refreshes."""

import dataclasses
import math
import time
from contextlib import suppress
from pathlib import Path

import msgspec

from shelldon_contracts.bodies.display import DisplaySettings
from shelldon_contracts.home import Home
from shelldon_contracts.plugin.panel import Care, Panel

from .care import Caretaker


def care_of(panel: Panel, settings: DisplaySettings) -> Care:
    return dataclasses.replace(panel.care, **msgspec.to_builtins(settings.care))


def resume_care(home: Home, care: Care) -> Caretaker:
    """The times are monotonic, so they count only within one boot."""
    paid_up_at = -math.inf
    with suppress(OSError, ValueError):
        boot, when = _path(home).read_text().split()
        paid_up_at = float(when) if boot == _boot() else paid_up_at
    return Caretaker(care, paid_up_at)


def hand_over_care(home: Home, caretaker: Caretaker) -> None:
    if caretaker.paid_up_at > time.monotonic():
        with suppress(OSError):
            _path(home).write_text(f"{_boot()} {caretaker.paid_up_at}")


def _path(home: Home) -> Path:
    return home.run / "panel-wear"


def _boot() -> str:
    return Path("/proc/sys/kernel/random/boot_id").read_text().strip()
