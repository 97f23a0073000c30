"""Reading files as people save them, and replacing files safely."""

import fcntl
import json
import os
import re
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from .errors import OwnerError

MAX_TEXT_FILE_BYTES = 4 * 1024 * 1024
_DRAFT = re.compile(r"\..+\.\d+\.new")


def decode_text(data: bytes) -> str:
    return data.decode(json.detect_encoding(data)).replace("\r\n", "\n").replace("\r", "\n")


def read_text(path: Path, limit: int = MAX_TEXT_FILE_BYTES) -> str:
    """A hand-edited file with Unix line ends. A missing file reads as empty."""
    try:
        if path.stat().st_size > limit:
            raise OwnerError(f"{path} is over the limit of {limit // 1024:,} KB. Make it shorter.")
        return decode_text(path.read_bytes())
    except FileNotFoundError:
        return ""
    except UnicodeDecodeError as error:
        line = error.object.count(b"\n", 0, error.start) + 1
        raise OwnerError(f"{path}, line {line}: this is not UTF-8 text. Save the file as UTF-8.") from None
    except OSError as error:
        raise OwnerError(f"{path} cannot be read: {error.strerror}.") from None


@contextmanager
def _writing_in(folder: Path) -> Iterator[int]:
    """Writers share a lock on the folder. One that is alone removes the drafts of any that were killed,
    which may hold what is later forgotten.
    """
    descriptor = os.open(folder, os.O_DIRECTORY)
    try:
        with suppress(OSError):
            fcntl.flock(descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB)
            for name in filter(_DRAFT.fullmatch, os.listdir(descriptor)):  # noqa: PTH208
                os.unlink(name, dir_fd=descriptor)
        with suppress(OSError):
            fcntl.flock(descriptor, fcntl.LOCK_SH)
        yield descriptor
    finally:
        os.close(descriptor)


def write_atomically(path: Path, data: bytes, provided: Callable[[], bool] = lambda: True) -> bool:
    """After a power cut the file holds the old bytes or the new. Only its owner can read it.

    `provided` is asked at the last moment; if it says no, nothing changes and the result is False.
    """
    path = path.resolve()
    draft = path.with_name(f".{path.name}.{os.getpid()}.new")
    with _writing_in(path.parent) as folder:
        try:
            with os.fdopen(os.open(draft, os.O_WRONLY | os.O_CREAT | os.O_TRUNC, 0o600), "wb") as file:
                file.write(data)
                file.flush()
                os.fsync(file.fileno())
            if not provided():
                return False
            draft.replace(path)
        finally:
            draft.unlink(missing_ok=True)
        os.fsync(folder)
    return True
