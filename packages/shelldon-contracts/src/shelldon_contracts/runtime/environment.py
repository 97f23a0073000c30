"""Keeping secrets out of the environment, where every child and `/proc` would show them.

Any variable may be named as a secret later, so all but the known harmless ones are moved to a descriptor.
"""

import os
import sys
from collections.abc import Sequence
from typing import NoReturn

STASH_VARIABLE = "SHELLDON_STASH_FD"
SERVICE_VARIABLES = ("NOTIFY_SOCKET", "WATCHDOG_USEC", "WATCHDOG_PID")
"""From systemd to the process that it started. They outlive `exec_clean`, and are never stashed."""

_HARMLESS = frozenset(
    """
    PATH HOME USER LOGNAME TMPDIR TZ TZDIR LANG LANGUAGE LC_ALL LC_CTYPE LC_MESSAGES LD_LIBRARY_PATH
    TERM COLORTERM NO_COLOR COLUMNS LINES PYTHONPATH PYTHONHOME PYTHONUSERBASE PYTHONPYCACHEPREFIX
    SSL_CERT_FILE SSL_CERT_DIR REQUESTS_CA_BUNDLE XDG_DATA_HOME XDG_CACHE_HOME XDG_RUNTIME_DIR
    SHELLDON_HOME SHELLDON_INSTALLER
    DBUS_SYSTEM_BUS_ADDRESS GPIOZERO_PIN_FACTORY GPIOZERO_MOCK_PIN_CLASS SHELLDON_SIMULATED_PINS
    """.split()  # noqa: SIM905
)


def stash_descriptor() -> int | None:
    value = os.environ.get(STASH_VARIABLE)
    return int(value) if value else None


def harmless_environment() -> dict[str, str]:
    return {name: value for name, value in os.environ.items() if name in _HARMLESS}


def stash_environment() -> tuple[int, dict[str, str]]:
    """The descriptor that holds the whole environment, and a clean environment that points to it."""
    stash = stash_descriptor()
    if stash is None:
        stash = os.memfd_create("shelldon-environment")
        entries = (f"{name}={value}" for name, value in os.environ.items() if name not in SERVICE_VARIABLES)
        os.write(stash, os.fsencode("\0".join(entries)))
    return stash, harmless_environment() | {STASH_VARIABLE: str(stash)}


def module_command(module: str, *arguments: str) -> list[str]:
    """`python -m module`, with nothing imported from the working directory."""
    return [sys.executable, "-P", "-m", module, *arguments]


def exec_clean(module: str, arguments: Sequence[str]) -> NoReturn:
    """Replace this process by `python -m module`: unsetting a variable would not clear `/proc`."""
    stash, environment = stash_environment()
    environment |= {name: os.environ[name] for name in SERVICE_VARIABLES if name in os.environ}
    os.set_inheritable(stash, True)
    sys.stdout.flush()
    os.execve(sys.executable, module_command(module, *arguments), environment)


def original_environment() -> dict[str, str]:
    """The environment before `exec_clean`, secrets and all. Only a short-lived process may read it."""
    stash = stash_descriptor()
    if stash is None:
        return dict(os.environ)
    entries = os.pread(stash, os.fstat(stash).st_size, 0).split(b"\0")
    return {
        name: value for name, _, value in (os.fsdecode(entry).partition("=") for entry in entries) if name
    }


def drop_stash() -> None:
    """Give up the way to the secrets, for this process and its children."""
    if (stash := stash_descriptor()) is not None:
        os.close(stash)
        del os.environ[STASH_VARIABLE]
