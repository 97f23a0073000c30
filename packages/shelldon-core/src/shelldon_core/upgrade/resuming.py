"""What the supervisor becomes during an upgrade. It comes back with its pid, its terminal and its keys."""

import os
import signal
import sys

from shelldon_contracts.home import Home
from shelldon_contracts.runtime.environment import SERVICE_VARIABLES, original_environment
from shelldon_contracts.runtime.locks import RoleLock

from . import UPGRADE_LOCK


def _main(entry_point: str, *arguments: str) -> None:
    home = Home.locate()
    kept = {name: os.environ[name] for name in ("SHELLDON_HOME", *SERVICE_VARIABLES) if name in os.environ}
    environment = original_environment() | kept
    signal.signal(signal.SIGINT, signal.SIG_DFL)
    signal.pthread_sigmask(signal.SIG_SETMASK, ())
    # This frees the pet's lock, which tells the upgrade that nothing more will be imported here.
    os.closerange(3, os.sysconf("SC_OPEN_MAX"))
    (lock := RoleLock(home, UPGRADE_LOCK)).acquire(wait=True)
    lock.close()
    code = f"from shelldon_core.cli import {entry_point}; {entry_point}()"
    os.execve(sys.executable, [sys.executable, "-P", "-c", code, *arguments], environment)


if __name__ == "__main__":
    _main(*sys.argv[1:])
