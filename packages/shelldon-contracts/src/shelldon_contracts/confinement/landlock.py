"""Landlock: a process gives up all files but some."""

import os
import struct
from collections.abc import Iterable
from pathlib import Path

from .kernel import syscall

_CREATE_RULESET, _ADD_RULE, _RESTRICT_SELF = 444, 445, 446
_ASK_VERSION = _PATH_BENEATH = 1
_EXECUTE, _WRITE_FILE, _READ_FILE, _READ_DIR, _TRUNCATE = 1, 2, 4, 8, 1 << 14
_MAKE_DEVICES = 1 << 6 | 1 << 11
_READ, _EVERYTHING = _EXECUTE | _READ_FILE | _READ_DIR, (1 << 15) - 1
_FOR_FILES = _EXECUTE | _WRITE_FILE | _READ_FILE | _TRUNCATE
_ABSTRACT_SOCKETS_AND_SIGNALS = 3

LEAST_VERSION = 3
"""Before this one, any file could be truncated."""
SCOPES_SIGNALS = 6


def version() -> int:
    try:
        return syscall(_CREATE_RULESET, None, 0, _ASK_VERSION)
    except OSError:
        return 0


def ruleset(readable: Iterable[Path], writable: Iterable[Path] = ()) -> int:
    """A descriptor, for `restrict`."""
    scopes = _ABSTRACT_SOCKETS_AND_SIGNALS if version() >= SCOPES_SIGNALS else 0
    rules = syscall(_CREATE_RULESET, struct.pack("QQQ", _EVERYTHING, 0, scopes), 24, 0)
    for paths, rights in ((readable, _READ), (writable, _EVERYTHING & ~_MAKE_DEVICES)):
        for path in paths:
            place = os.open(path, os.O_PATH)
            allowed = rights if path.is_dir() else rights & _FOR_FILES
            syscall(_ADD_RULE, rules, _PATH_BENEATH, struct.pack("=Qi", allowed, place), 0)
            os.close(place)
    return rules


def restrict(rules: int) -> None:
    syscall(_RESTRICT_SELF, rules, 0)
    os.close(rules)
