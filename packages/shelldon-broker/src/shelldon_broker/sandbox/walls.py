"""The two ways to hide the machine's files: bubblewrap's namespaces, and Landlock."""

import shutil
import sys
from collections.abc import Callable
from functools import cache, partial
from pathlib import Path
from typing import NamedTuple

from shelldon_contracts.confinement import landlock, seccomp
from shelldon_contracts.confinement.kernel import sparing
from shelldon_contracts.home import Home

_SYSTEM = (
    *("/usr", "/bin", "/sbin", "/lib", "/lib64", sys.base_prefix),
    *("/etc/ld.so.cache", "/etc/alternatives", "/etc/localtime"),
    *("/etc/mime.types", "/etc/apache2/mime.types", "/etc/httpd/conf/mime.types"),
)
_DEVICES = [Path("/dev", name) for name in ("null", "zero", "random", "urandom")]
_STREAMS = {"fd": "", "stdin": "/0", "stdout": "/1", "stderr": "/2"}
_EVERYWHERE = seccomp.NO_WAY_OUT + seccomp.NO_SOCKETS


class Walls(NamedTuple):
    """What one run needs: a command to start under, or a ruleset to take on; and a filter."""

    prefix: list[str]
    ruleset: int | None
    filter: bytes


def bubblewrap(home: Home, readable: list[Path], writable: list[Path], *, with_proc: bool = True) -> Walls:
    """The last of `writable` is also /tmp."""
    if not (program := shutil.which("bwrap")):
        raise OSError("it is not installed")
    # As process 1, the warden leaves no process in /proc that has a file of the host's open.
    prefix = [program, "--unshare-all", "--as-pid-1", "--die-with-parent", "--cap-drop", "ALL"]
    prefix += ["--bind", str(writable[-1]), "/tmp", "--tmpfs", str(home.root)]
    for option, paths in (
        ("--ro-bind", [*filter(Path.exists, _system(home.root)), *readable]),
        ("--bind", writable),
        ("--dev-bind", _DEVICES),
    ):
        prefix += [word for path in paths for word in (option, str(path), str(path))]
    if with_proc:  # Read-only, or the warden's memory could be written.
        prefix += ["--proc", "/proc", "--remount-ro", "/proc"]
        for name, number in _STREAMS.items():
            prefix += ["--symlink", f"/proc/self/fd{number}", f"/dev/{name}"]
    prefix += ["--remount-ro", str(home.root), "--remount-ro", "/"]
    return Walls(prefix, None, _filter(_EVERYWHERE))


def landlocked(home: Home, readable: list[Path], writable: list[Path]) -> Walls:
    if (version := landlock.version()) < landlock.LEAST_VERSION:
        raise OSError("this kernel lacks it, or has it from before Linux 6.2")
    ruleset = landlock.ruleset([*filter(Path.exists, _system(home.root)), *readable], [*writable, *_DEVICES])
    signals = seccomp.NO_SIGNALS if version < landlock.SCOPES_SIGNALS else ()
    return Walls([], ruleset, _filter(_EVERYWHERE + seccomp.WATCHED_MODES + seccomp.NO_METADATA + signals))


@cache
def _system(home: Path) -> list[Path]:
    """Kept, since pathlib interns names: those that come and go each run make that table grow by 1 MB."""
    return sparing(home, _SYSTEM)


@cache
def _filter(rules: tuple[seccomp.Rule, ...]) -> bytes:
    if not seccomp.is_supported():
        raise OSError("only 64-bit x86 and ARM systems are supported")
    return seccomp.build(rules + seccomp.WATCHED_FORKS)


BUILDERS: dict[str, Callable[[Home, list[Path], list[Path]], Walls]] = {
    "bubblewrap": bubblewrap,
    "Landlock": landlocked,
    "bubblewrap without /proc": partial(bubblewrap, with_proc=False),  # Some containers allow no new one.
}
