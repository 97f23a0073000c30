"""Checks of the clock, the disk and memory."""

import re
import shutil
import time
from collections.abc import Iterator
from pathlib import Path

from shelldon_contracts.findings import Finding
from shelldon_contracts.home import Home

from ..control import is_running

_MB = 1024 * 1024
_LEAST_DISK_MB = 100
_PET_MB, _TURN_MB = 125, 40
_CLOCK_SLACK_SECONDS = 3600
_SET_THE_CLOCK = "Connect the network, and run: sudo timedatectl set-ntp true"


class Machine:
    def __init__(self, home: Home, root: Path = Path("/")) -> None:
        self._home = home
        self._root = root

    def clock(self) -> Iterator[Finding]:
        now = time.strftime("it says %F %H:%M %Z")
        written = (self._home.log, self._home.database, self._home.config)
        latest = max((path.stat().st_mtime for path in written if path.exists()), default=0)
        syncing = self._root / "run/systemd/timesync"
        if (syncing / "synchronized").exists():
            yield Finding("clock", f"{now}, set from the network")
        elif latest > time.time() + _CLOCK_SLACK_SECONDS:
            yield Finding("clock", f"{now}, which is before the pet's files were written", _SET_THE_CLOCK)
        elif syncing.exists() and not any(self._root.glob("sys/class/rtc/*")):
            yield Finding("clock", f"{now}, but has no battery and was not set since boot", _SET_THE_CLOCK)
        else:
            yield Finding("clock", now)

    def disk(self) -> Iterator[Finding]:
        free = shutil.disk_usage(self._home.root).free // _MB
        fix = f"Make room for {_LEAST_DISK_MB} MB, as a full disk refuses messages. Try: sudo apt clean"
        yield Finding("disk", f"{free:,} MB free for {self._home.root}", fix * (free < _LEAST_DISK_MB))

    def memory(self) -> Iterator[Finding]:
        sizes = dict(re.findall(r"^(\w+): +(\d+)", (self._root / "proc/meminfo").read_text(), re.MULTILINE))
        free, total = (int(sizes[name]) // 1024 for name in ("MemAvailable", "MemTotal"))
        need = _TURN_MB + (0 if is_running(self._home) else _PET_MB)
        fix = f"The pet needs {need} MB more. Stop other programs; `ps -eo rss,comm --sort=-rss` lists them."
        yield Finding("memory", f"{free:,} MB available of {total:,} MB", fix * (free < need))
