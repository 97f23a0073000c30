"""The panel of the last good config, so that a bad one can be reported on it."""

import subprocess
from contextlib import suppress
from pathlib import Path
from typing import Any

import msgspec
from msgspec import Struct

from shelldon_contracts.bodies.display import DisplaySettings
from shelldon_contracts.files import write_atomically
from shelldon_contracts.home import Home
from shelldon_contracts.runtime.environment import harmless_environment, module_command
from shelldon_contracts.runtime.locks import RoleLock

from ..supervisor import PET_LOCK

_REPORT_SECONDS = 60


class KnownPanel(Struct, frozen=True):
    source: str
    table: dict[str, Any]
    display: DisplaySettings


def _path(home: Home) -> Path:
    return home.run / "panel.json"


def recall_panel(home: Home) -> KnownPanel | None:
    with suppress(OSError, msgspec.DecodeError):
        return msgspec.json.decode(_path(home).read_bytes(), type=KnownPanel)
    return None


def remember_panel(home: Home, panel: KnownPanel | None) -> None:
    with suppress(OSError):
        if panel is None:
            _path(home).unlink(missing_ok=True)
        elif msgspec.json.encode(panel) != msgspec.json.encode(recall_panel(home)):
            write_atomically(_path(home), msgspec.json.encode(panel))


def report_on_panel(home: Home, problem: str) -> None:
    """Why the pet cannot start. A helper draws it, with no secret in its environment, if it finds a panel."""
    if RoleLock(home, PET_LOCK).holder() is None:
        with suppress(OSError, subprocess.TimeoutExpired):
            subprocess.run(
                module_command("shelldon_core.display.drawing.stopped"),
                input=problem.encode(errors="replace"),
                env=harmless_environment() | {"SHELLDON_HOME": str(home.root)},
                cwd=home.root,
                stdout=subprocess.DEVNULL,
                stderr=subprocess.DEVNULL,
                timeout=_REPORT_SECONDS,
                check=False,
            )
