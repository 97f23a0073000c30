"""What `/proc` says of a process or a thread."""

from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple


class Stat(NamedTuple):
    pid: int
    state: str
    parent: int
    session: int
    threads: int
    resident_pages: int


def read_stat(folder: Path) -> Stat:
    """Raises `OSError` if it has gone."""
    # The name, in brackets, may hold anything.
    fields = (folder / "stat").read_bytes().rpartition(b")")[2].split()
    return Stat(int(folder.name), fields[0].decode(), *(int(fields[place]) for place in (1, 3, 17, 21)))


def stats_in(folder: Path = Path("/proc")) -> Iterator[Stat]:
    """Of every process; or, given a process's `task` folder, of its threads."""
    for each in folder.glob("[0-9]*"):
        with suppress(OSError):  # It has just ended.
            yield read_stat(each)
