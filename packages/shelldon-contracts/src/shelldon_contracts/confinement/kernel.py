"""System calls that the standard library lacks, and what a confined Python must be able to read."""

import ctypes
import os
from collections.abc import Iterable, Iterator
from pathlib import Path

from ..runtime.process import libc

_PR_SET_NO_NEW_PRIVS = 38
_NEW_USER_AND_MOUNTS, _RECURSIVELY_PRIVATE = 0x10000000 | 0x00020000, 0x4000 | 0x40000
_CAPABILITY_VERSION = 0x20080522
_CAP_DAC_OVERRIDE = 1 << 1


def checked(result: int) -> int:
    if result < 0:
        raise OSError(ctypes.get_errno(), os.strerror(ctypes.get_errno()))
    return result


def syscall(number: int, *arguments: int | bytes | None) -> int:
    return checked(libc.syscall(number, *(ctypes.c_long(a) if isinstance(a, int) else a for a in arguments)))


def enter_own_mounts(also: int = 0) -> None:
    """New user and mount namespaces, and any that `also` flags, as the same user. It needs one thread."""
    user, group = os.getuid(), os.getgid()
    checked(libc.unshare(_NEW_USER_AND_MOUNTS | also))
    for name, text in (
        ("setgroups", "deny"),
        ("uid_map", f"{user} {user} 1"),
        ("gid_map", f"{group} {group} 1"),
    ):
        Path("/proc/self", name).write_text(text)
    checked(libc.mount(None, b"/", None, _RECURSIVELY_PRIVATE, None))


def drop_privileges() -> None:
    """Root keeps only its way past file modes, since the pet's own files may be another user's."""
    checked(libc.prctl(_PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0))
    header, sets = (ctypes.c_uint32 * 2)(_CAPABILITY_VERSION, 0), (ctypes.c_uint32 * 6)()
    checked(libc.capget(header, sets))
    kept = sets[1] & _CAP_DAC_OVERRIDE if os.getuid() == 0 else 0
    checked(libc.capset(header, (ctypes.c_uint32 * 6)(kept, kept)))


def sparing(hidden: Path, paths: Iterable[str | Path]) -> list[Path]:
    """Those of `paths` that exist. One that holds `hidden` gives way to all of its other contents."""
    hidden = hidden.resolve()

    def around(path: Path) -> Iterator[Path]:
        if not hidden.is_relative_to(path.resolve()):
            yield path
        elif path.resolve() != hidden and not (path.is_symlink() and path.parent != Path("/")):
            for child in path.iterdir():
                yield from around(child)

    found = (each for path in paths if Path(path).exists() for each in around(Path(path)))
    return [path for path in dict.fromkeys(found) if path.exists()]
