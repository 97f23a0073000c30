"""The fork-server confines itself once, and each worker then gives up a little more."""

import os
import struct
import sys
import zoneinfo
from contextlib import suppress
from pathlib import Path

from shelldon_contracts.bus.envelope import Actor
from shelldon_contracts.bus.sockets import socket_folder
from shelldon_contracts.confinement import landlock, seccomp
from shelldon_contracts.confinement.kernel import checked, drop_privileges, enter_own_mounts, sparing, syscall
from shelldon_contracts.findings import Finding
from shelldon_contracts.home import Home
from shelldon_contracts.runtime.process import libc

_NEW_NETWORK = 0x40000000
_BIND, _RECURSIVE = 0x1000, 0x4000
_MOUNT_SETATTR, _AT_RECURSIVE, _READ_ONLY = 442, 0x8000, 1


class Confinement:
    """Leaves Python's own files and the database, to read. `in_force` names the means."""

    def __init__(self, home: Home) -> None:
        self.in_force: list[str] = []
        self._worker_filter = b""
        sockets = socket_folder(home, Actor.WORKER)
        libraries = sparing(home.root, [*filter(None, sys.path), *zoneinfo.TZPATH, "/usr/lib", "/lib"])
        with suppress(OSError):
            if landlock.version() >= landlock.LEAST_VERSION:
                drop_privileges()
                landlock.restrict(landlock.ruleset([*libraries, home.database.parent]))
                self.in_force.append("Landlock")
            else:
                _enter_namespaces(home.run, [*libraries, home.database.parent, sockets])
                self.in_force.append("namespaces")
        os.chdir(sockets)
        with suppress(OSError):
            drop_privileges()
            if seccomp.is_supported():
                seccomp.install(seccomp.build(seccomp.NO_WAY_OUT + seccomp.NO_METADATA))
                self._worker_filter = seccomp.build(
                    seccomp.NO_SOCKETS + seccomp.NO_SIGNALS + seccomp.NO_PROCESSES
                )
                self.in_force.append("seccomp")

    def tighten(self) -> None:
        """In a worker, once it has its connection."""
        nothing, _ = os.pipe()
        for standard in (0, 1, 2):  # They may be the owner's terminal.
            os.dup2(nothing, standard)
        if self._worker_filter:
            seccomp.install(self._worker_filter)


def _enter_namespaces(root: Path, visible: list[Path]) -> None:
    enter_own_mounts(also=_NEW_NETWORK)
    sources = {path: os.open(path, os.O_PATH) for path in visible}  # The new root covers some of them.
    checked(libc.mount(b"none", bytes(root), b"tmpfs", 0, b"size=1m"))
    for path, source in sorted(sources.items()):
        if not (target := root / path.relative_to("/")).exists():
            (target if Path(f"/proc/self/fd/{source}").is_dir() else target.parent).mkdir(
                parents=True, exist_ok=True
            )
            target.touch()
            checked(libc.mount(b"/proc/self/fd/%d" % source, bytes(target), None, _BIND | _RECURSIVE, None))
        os.close(source)
    syscall(_MOUNT_SETATTR, -1, bytes(root), _AT_RECURSIVE, struct.pack("4Q", _READ_ONLY, 0, 0, 0), 32)
    os.chroot(root)


def diagnose(home: Home) -> list[Finding]:
    """Confines a child, to see what really takes effect."""
    socket_folder(home, Actor.WORKER).mkdir(mode=0o700, parents=True, exist_ok=True)
    report, reporter = os.pipe()
    if (child := os.fork()) == 0:
        try:
            os.write(reporter, " ".join(Confinement(home).in_force).encode())
        finally:
            os._exit(0)
    os.close(reporter)
    with os.fdopen(report) as pipe:
        means = pipe.read().split()
    os.waitpid(child, 0)
    if len(means) == 2:
        return [Finding("workers", f"confined by {' and '.join(means)}")]
    fix = (
        "Use a 64-bit kernel with Landlock (6.2 or newer) or user namespaces, and allow them in a container."
    )
    return [Finding("workers", f"not fully confined ({', '.join(means) or 'nothing'} in force)", fix)]
