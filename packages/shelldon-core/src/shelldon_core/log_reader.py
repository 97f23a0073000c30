"""Reading the log, across its rotation."""

import time
from collections.abc import Iterable, Iterator
from pathlib import Path

from shelldon_contracts.home import Home
from shelldon_contracts.runtime.logs import previous_log


def _read(path: Path, offset: int = 0) -> bytes:
    try:
        with path.open("rb") as file:
            file.seek(offset)
            return file.read()
    except FileNotFoundError:
        return b""


def all_lines(home: Home) -> list[str]:
    return (_read(previous_log(home)) + _read(home.log)).decode(errors="replace").splitlines()


def about_plugin(name: str | None, lines: Iterable[str]) -> Iterator[str]:
    wanted = False
    for line in lines:
        if not line.startswith(" "):  # Otherwise it goes on from the last.
            wanted = f" plugin {name}: " in line
        if wanted or name is None:
            yield line


def follow_log(home: Home) -> Iterator[str]:
    offset = len(_read(home.log))
    while True:
        time.sleep(0.25)
        missed = b""
        if offset and not _read(home.log, offset - 1):
            missed, offset = _read(previous_log(home), offset), 0
        fresh = _read(home.log, offset)
        offset += len(fresh)
        yield from (missed + fresh).decode(errors="replace").splitlines()
