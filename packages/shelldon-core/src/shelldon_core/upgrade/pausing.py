"""Keeping the pet still while its code is replaced, and starting it again as it was."""

import os
import signal
import sys
import time
from collections.abc import Iterator
from contextlib import closing, contextmanager, suppress
from pathlib import Path

from shelldon_contracts.bus.envelope import Actor
from shelldon_contracts.bus.sockets import dial, socket_folder
from shelldon_contracts.errors import OwnerError
from shelldon_contracts.home import Home
from shelldon_contracts.runtime.locks import RoleLock
from shelldon_contracts.runtime.proc import Stat, read_stat

from ..control import await_exit
from ..service.manager import Service
from ..supervisor import PET_LOCK
from . import UPGRADE_LOCK

_START_SECONDS = 180


@contextmanager
def paused(home: Home, units: Path) -> Iterator[None]:
    """The pet comes back even if the upgrade fails."""
    if not (lock := RoleLock(home, UPGRADE_LOCK)).acquire():
        raise OwnerError("Another upgrade is under way. Let it finish.")
    service = pid = None
    try:
        with closing(lock):
            if service := _service_in_use(home, units):
                service.tell("stop")
            pid = _pause_supervisor(home)
            yield
    finally:
        if pid:
            _await_return(home, pid)
        elif service:
            service.tell("start")
            print(f"The pet is running again, as {service.unit}.")
        if RoleLock(home, "broker").holder() and _ran_alone(home):
            print("shelldon-broker runs apart from the pet, and needs a restart of its own.")


def _service_in_use(home: Home, units: Path) -> Service | None:
    """One that failed counts: the upgrade may be its cure."""
    ours = Service.all_of(home, units)
    return next((each for each in ours if each.state()["state"] != "inactive"), None)


def _pause_supervisor(home: Home) -> int | None:
    lock = RoleLock(home, PET_LOCK)
    if pid := lock.holder():
        with suppress(ProcessLookupError):
            os.kill(pid, signal.SIGUSR2)
        await_exit(lock, pid)
    return pid


def _await_return(home: Home, pid: int) -> None:
    """By its socket alone, as the new pet may speak a newer wire than this process."""
    deadline = time.monotonic() + _START_SECONDS
    while _stat_of(pid).state != "Z" and time.monotonic() < deadline:
        if connection := dial(socket_folder(home, Actor.CONTROL)):
            connection.close()
            print("The pet is running again.")
            return
        time.sleep(0.05)
    print("The pet has stopped. Start it with `shelldon` or `shelldon run`.", file=sys.stderr)


def _ran_alone(home: Home) -> bool:
    parent = _stat_of(RoleLock(home, "broker").holder()).parent
    return parent not in (0, RoleLock(home, PET_LOCK).holder())


def _stat_of(pid: int | None) -> Stat:
    """One that has gone is like a zombie with no parent."""
    with suppress(OSError):
        return read_stat(Path(f"/proc/{pid}"))
    return Stat(pid or 0, "Z", parent=0, session=0, threads=0, resident_pages=0)
