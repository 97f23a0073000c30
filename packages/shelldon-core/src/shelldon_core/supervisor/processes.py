"""A pet's processes as `/proc` shows them, which works even while core is down."""

import re
from collections import defaultdict
from contextlib import suppress
from pathlib import Path

from msgspec import Struct

from shelldon_contracts.home import Home
from shelldon_contracts.runtime.locks import RoleLock
from shelldon_contracts.runtime.proc import stats_in

from . import PET_LOCK


class Process(Struct, frozen=True):
    role: str
    pid: int
    pss_kb: int
    rss_kb: int


def daemon_pids(home: Home) -> list[int]:
    """The supervisor and the broker, which may be a daemon of its own."""
    return [pid for role in (PET_LOCK, "broker") if (pid := RoleLock(home, role).holder())]


def pet_processes(home: Home) -> list[Process]:
    children = defaultdict(list)
    for process in stats_in():
        children[process.parent].append(process.pid)
    family = daemon_pids(home)
    for pid in family:
        family.extend(child for child in children[pid] if child not in family)
    processes = []
    for pid in family:
        with suppress(OSError, KeyError):  # It has just ended.
            processes.append(_measure(pid))
    return processes


def _measure(pid: int) -> Process:
    folder = Path(f"/proc/{pid}")
    title = (folder / "cmdline").read_bytes().partition(b"\0")[0].decode(errors="replace").strip()
    sizes = dict(re.findall(r"^(\w+): +(\d+) kB", (folder / "smaps_rollup").read_text(), re.MULTILINE))
    role = title.removeprefix("shelldon ") if title.startswith("shelldon ") else "helper"
    return Process(role, pid, int(sizes["Pss"]), int(sizes["Rss"]))
