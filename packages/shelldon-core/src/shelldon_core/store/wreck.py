"""Reading what is left of a damaged database, from a copy."""

import errno
import os
import sqlite3
from collections.abc import Iterator, Sequence
from contextlib import closing, suppress
from pathlib import Path
from typing import Any

from .damage import is_garbled
from .database import PAGE_BYTES, Database

_HEADER_BYTES, _PAGE_COUNT = 100, slice(28, 32)
_LAST_ROWID = 2**63 - 1
_UNREADABLE = (sqlite3.DatabaseError, UnicodeDecodeError, MemoryError)

Row = tuple[Any, ...]


class Wreck:
    def __init__(self, damaged: Path, scratch: Path) -> None:
        self.lossy: set[str] = set()
        """The tables that could not be read in full."""
        self._copy = scratch / "wreck"
        _copy_readable(damaged, self._copy)
        with suppress(FileNotFoundError):
            _copy_readable(Path(f"{damaged}-wal"), Path(f"{self._copy}-wal"))
        with closing(Database(scratch / "blank")) as blank:
            roots = {root for (root,) in blank.execute("SELECT rootpage FROM sqlite_master")}
            expected = _definitions(blank.connection)
        whole = (scratch / "blank").read_bytes()
        header = bytearray(whole[:_HEADER_BYTES])
        header[_PAGE_COUNT] = bytes(4)  # SQLite then goes by the file's size.
        self._open_with({0: bytes(header)})
        if not expected <= _definitions(self._db):
            places = (at for at in range(0, len(whole), PAGE_BYTES) if at // PAGE_BYTES + 1 not in roots)
            self._borrow_schema({at: whole[at : at + PAGE_BYTES] for at in places}, bytes(header))

    def _open_with(self, patches: dict[int, bytes]) -> None:
        with self._copy.open("r+b") as file:
            for offset, data in patches.items():
                os.pwrite(file.fileno(), data, offset)
        self._db = sqlite3.connect(self._copy)
        with suppress(*_UNREADABLE):
            self._db.execute("PRAGMA writable_schema = ON")  # This forgives a short file.

    def _borrow_schema(self, pages: dict[int, bytes], header: bytes) -> None:
        """A blank database has its schema in the same pages, unless this one has been rearranged."""
        self._db.close()
        with self._copy.open("rb") as file:
            alike = sum(os.pread(file.fileno(), PAGE_BYTES, at) == page for at, page in pages.items())
        self._open_with(pages | {0: header + pages[0][_HEADER_BYTES:]} if 2 * alike > len(pages) else {})

    def rows(self, table: str, columns: Sequence[str], key: Sequence[str] = ("rowid",)) -> Iterator[Row]:
        """One query for each row, so that a bad one takes no other with it. In order, if none is lost."""
        names = ", ".join(key)
        query = f"SELECT {', '.join(columns)} FROM {table} WHERE ({names}) = ({', '.join('?' * len(key))})"
        for place in self._keys(table, key):
            row = None
            with suppress(*_UNREADABLE):
                row = self._db.execute(query, place).fetchone()
            if row is None or is_garbled(columns, row):
                self.lossy.add(table)
            else:
                yield row

    def _keys(self, table: str, key: Sequence[str]) -> Iterator[Row]:
        """Forwards up to a gap; then back to that gap from somewhere beyond it, and on from there."""
        last: Row = ()
        while True:
            try:
                if (found := self._neighbour(table, key, last)) is None:
                    return
            except _UNREADABLE:
                self.lossy.add(table)
                if (found := self._beyond_gap(table, key, last)) is None:
                    return
                earlier: Row | None = found
                with suppress(*_UNREADABLE, TypeError):
                    while earlier and (earlier := self._neighbour(table, key, earlier, back=True)):
                        if earlier <= last:
                            break
                        yield earlier
            yield (last := found)

    def _beyond_gap(self, table: str, key: Sequence[str], last: Row) -> Row | None:
        start = last[0] if last else 0
        for step in (2**power for power in range(63) if key == ("rowid",)):
            with suppress(*_UNREADABLE):
                if found := self._neighbour(table, key, (min(start + step, _LAST_ROWID),)):
                    return found
                break
        with suppress(*_UNREADABLE, TypeError):
            if (final := self._neighbour(table, key, (), back=True)) and final > last:
                return final
        return None

    def _neighbour(self, table: str, key: Sequence[str], place: Row, *, back: bool = False) -> Row | None:
        names, order = ", ".join(key), ", ".join(f"{name} {'DESC' * back}" for name in key)
        past = f"WHERE ({names}) {'<' if back else '>'} ({', '.join('?' * len(key))})" if place else ""
        query = f"SELECT {names} FROM {table} NOT INDEXED {past} ORDER BY {order} LIMIT 1"
        found: Row | None = self._db.execute(query, place).fetchone()
        with suppress(TypeError):
            if not (found and place) or (found < place if back else found > place):
                return found
        raise sqlite3.DatabaseError("the keys are out of order")

    def close(self) -> None:
        self._db.close()


def _definitions(db: sqlite3.Connection) -> set[Row]:
    with suppress(*_UNREADABLE):
        return set(db.execute("SELECT name, sql FROM sqlite_master"))
    return set()


def _copy_readable(source: Path, target: Path) -> None:
    """What a worn card will not give back becomes zeros."""
    with source.open("rb") as old, target.open("wb") as new:
        for offset in range(0, source.stat().st_size, 4096):
            try:
                block = os.pread(old.fileno(), 4096, offset)
            except OSError as error:
                if error.errno != errno.EIO:
                    raise
                block = bytes(4096)
            new.write(block)
