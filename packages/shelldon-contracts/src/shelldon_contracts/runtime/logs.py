"""One bounded, redacted log that all of a pet's processes append to."""

import fcntl
import logging
import os
import re
import sys
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path

from ..home import Home
from ..text import printable

MAX_LOG_BYTES = 512 * 1024
_MAX_RECORD_CHARS = 8000
_SHORTEST_SECRET = 6  # Hiding a dummy key such as "x" would shred every line.
_SHORTEST_REAL_KEY = 16
_KEY_SHAPES = re.compile(r"\b(?:sk-|gsk_|AIza)[\w*-]{16,}|(?<=Bearer )\S{8,}|\d{6,}:[\w-]{30,}")

_secrets: list[str] = []


def hide_in_logs(secrets: Iterable[str]) -> None:
    long_enough = {secret for secret in secrets if len(secret) >= _SHORTEST_SECRET}
    _secrets[:] = sorted(long_enough.union(_secrets), key=len, reverse=True)


def without_secrets(text: str) -> str:
    for secret in _secrets:
        text = text.replace(secret, "[secret]")
    return text


def redact(text: str) -> str:
    """Hide this process's secrets, and whatever else is shaped like a key."""
    return _KEY_SHAPES.sub("[secret]", without_secrets(text))


def without_keys(request: bytes) -> bytes:
    """A key that somebody pasted into the talk must not reach another provider. Dummy keys are words."""
    for secret in _secrets:
        if len(secret) >= _SHORTEST_REAL_KEY:
            request = request.replace(secret.encode(), b"[secret]")
    return request


def previous_log(home: Home) -> Path:
    return home.log.with_suffix(".log.1")


class _PetLog(logging.Handler):
    def __init__(self, home: Home) -> None:
        super().__init__()
        self._home = home

    def emit(self, record: logging.LogRecord) -> None:
        text = printable(redact(self.format(record))[:_MAX_RECORD_CHARS]).replace("\n", "\n    ")
        line = f"{text}\n".encode()
        # A closed terminal or a full disk must not take the process with it.
        with suppress(OSError):
            os.write(2, line)
        with suppress(OSError):
            self._append(line)

    def _append(self, line: bytes) -> None:
        path = self._home.log
        with path.open("ab") as file:
            file.write(line)
            if file.tell() > MAX_LOG_BYTES:
                fcntl.flock(file, fcntl.LOCK_EX | fcntl.LOCK_NB)
                if os.path.samestat(os.fstat(file.fileno()), path.stat()):
                    path.replace(previous_log(self._home))


def start_logging(home: Home, role: str) -> None:
    """Log to stderr and the home's log file: ours from INFO, libraries' from WARNING."""
    handler = _PetLog(home)
    handler.setFormatter(logging.Formatter(f"%(asctime)s {role} %(levelname)s %(message)s", "%F %T"))
    logging.basicConfig(handlers=[handler], level=logging.WARNING, force=True)
    logging.captureWarnings(True)
    logging.getLogger("shelldon").setLevel(logging.INFO)
    sys.excepthook = lambda *failure: logging.getLogger("shelldon").critical("crashed", exc_info=failure)
