"""Finding out that the database is damaged. It is then marked, and the next start salvages it."""

import logging
import math
import os
import sqlite3
import time
from collections.abc import Callable, Sequence
from contextlib import closing, suppress
from pathlib import Path

import msgspec

from shelldon_contracts.home import Home

from .database import is_the_disks_fault

UNREADABLE = "a part of it cannot be read"
_JSON_COLUMNS = frozenset({"replies_to", "manner", "edit", "edits", "body", "event"})
_REST_SECONDS = 600


def damage_mark(home: Home) -> Path:
    return home.database.with_name("damaged")


def is_garbled(columns: Sequence[str], row: Sequence[object]) -> bool:
    """SQLite does not notice damage within a long value."""
    try:
        for column, value in zip(columns, row, strict=True):
            if column in _JSON_COLUMNS:
                msgspec.json.decode(value)  # type: ignore[call-overload]
    except (ValueError, TypeError, msgspec.DecodeError):
        return True
    return False


def find_damage(home: Home, keep_alive: Callable[[], None] = lambda: None) -> str:
    """Reads every row, through a connection with nothing in its cache."""
    try:
        with closing(sqlite3.connect(f"{home.database.as_uri()}?mode=rw", uri=True, timeout=0)) as db:
            db.set_progress_handler(keep_alive, 10_000)
            if db.execute("PRAGMA integrity_check(1)").fetchone() != ("ok",):
                return "it fails SQLite's check"
            tables = "SELECT name, rootpage FROM sqlite_master WHERE type = 'table' ORDER BY rootpage DESC"
            for table, is_ordinary in db.execute(tables).fetchall():
                if not is_ordinary:  # The command has the form of a write, and is never committed.
                    db.execute(f'INSERT INTO "{table}" ("{table}") VALUES (?)', ["integrity-check"])
                    continue
                rows = db.execute(f'SELECT * FROM "{table}"')
                columns = [column[0] for column in rows.description]
                if any(is_garbled(columns, row) for row in rows):
                    return f"a row of {table} is garbled"
    except (sqlite3.DatabaseError, UnicodeDecodeError) as error:
        return "" if is_the_disks_fault(error) else UNREADABLE
    return ""


def mark_if_damaged(home: Home, keep_alive: Callable[[], None] = lambda: None) -> bool:
    if damage := find_damage(home, keep_alive):
        with suppress(OSError):  # On a full disk, an empty mark will do.
            damage_mark(home).write_text(damage)
    return damage_mark(home).exists()


class DamageWatch(logging.Handler):
    """Damage can show as any exception, in core or in a worker; and whoever catches one logs it.

    Core then ends at once, before a message is blamed for it.
    """

    def __init__(self, home: Home, keep_alive: Callable[[], None]) -> None:
        super().__init__(logging.ERROR)
        self._home = home
        self._keep_alive = keep_alive
        self._found_whole = -math.inf

    def emit(self, record: logging.LogRecord) -> None:
        report = self.format(record)
        # Reading everything takes seconds on an old pet, which a bug must not cost each time.
        worthwhile = "\nsqlite3." in report or time.monotonic() > self._found_whole + _REST_SECONDS
        if worthwhile and (record.exc_info or "shelldon_worker" in report):
            if mark_if_damaged(self._home, self._keep_alive):
                os._exit(1)
            self._found_whole = time.monotonic()
