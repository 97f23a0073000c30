"""Locks that say who runs on a home. The kernel frees them when their process dies."""

import fcntl
import os
import struct

from ..home import Home

_FLOCK = struct.Struct("hhqqi")


class RoleLock:
    """A POSIX lock: it outlives `exec`, is not inherited by a fork, and names its holder with no write."""

    def __init__(self, home: Home, role: str) -> None:
        self._path = home.run / f"{role}.lock"

    def acquire(self, *, wait: bool = False) -> bool:
        """Hold the lock until `close`, or until this process ends."""
        descriptor = os.open(self._path, os.O_RDWR | os.O_CREAT, 0o600)
        try:
            fcntl.lockf(descriptor, fcntl.LOCK_EX | (0 if wait else fcntl.LOCK_NB))
        except (BlockingIOError, PermissionError):
            os.close(descriptor)
            return False
        os.set_inheritable(descriptor, True)
        self._descriptor = descriptor
        return True

    def close(self) -> None:
        os.close(self._descriptor)

    def holder(self) -> int | None:
        """The holder's pid. The holder must not ask: closing the file would drop its lock."""
        try:
            with self._path.open("rb") as file:
                answer = fcntl.fcntl(file, fcntl.F_GETLK, _FLOCK.pack(fcntl.F_WRLCK, 0, 0, 0, 0))
        except (FileNotFoundError, NotADirectoryError):
            return None
        state, *_, pid = _FLOCK.unpack(answer)
        return None if state == fcntl.F_UNLCK else int(pid)
