"""Reading what was said."""

import sqlite3
from itertools import pairwise

from msgspec import Struct

from ..bodies.turns import OWNER_SCOPE
from ..home import Home

_SELECT = "SELECT id, by_pet, text, time, speaker FROM messages"


class Remark(Struct, frozen=True):
    id: int
    by_pet: bool
    text: str
    time: float
    speaker: str


def open_read_only(home: Home) -> sqlite3.Connection:
    """Works only while core has the database open. A connection must not cross a fork."""
    # Not `as_uri`, which from Python 3.13 would import its parser anew in every worker.
    path = str(home.database).translate({ord(mark): f"%{ord(mark):02X}" for mark in "%?#"})
    db = sqlite3.connect(f"file://{path}?mode=ro", uri=True, isolation_level=None)
    db.execute("PRAGMA temp_store = memory")  # A worker can write no file.
    return db


def latest_remarks(db: sqlite3.Connection, scope: str, limit: int, since_id: int = 0) -> list[Remark]:
    """A scope's newest remarks, oldest first."""
    # Only guests' rows are indexed by scope, and SQLite must be told that the index applies.
    in_scope = "scope = ?" if scope == OWNER_SCOPE else "scope = ? AND scope != ''"
    rows = db.execute(
        f"{_SELECT} WHERE {in_scope} AND id >= ? ORDER BY id DESC LIMIT ?",
        (scope, since_id, limit),
    )
    return [Remark(*row) for row in rows][::-1]


def remarks_around(db: sqlite3.Connection, remark_id: int, reach: int) -> list[Remark]:
    """One of the owner's remarks, in order with up to `reach` on each side."""
    rows = db.execute(
        f"SELECT * FROM ({_SELECT} WHERE scope = '' AND id < ?1 ORDER BY id DESC LIMIT ?2) UNION ALL "
        f"SELECT * FROM ({_SELECT} WHERE scope = '' AND id >= ?1 ORDER BY id LIMIT ?2 + 1)",
        (remark_id, reach),
    )
    return [Remark(*row) for row in sorted(rows)]


def first_remarks(db: sqlite3.Connection, since_id: int, limit: int) -> list[Remark]:
    query = f"{_SELECT} WHERE scope = '' AND id >= ? ORDER BY id LIMIT ?"
    return [Remark(*row) for row in db.execute(query, (since_id, limit))]


def exchange_of(db: sqlite3.Connection, remark_id: int) -> dict[int, str]:
    """A message with its reply, or a reply with its message."""
    run = remarks_around(db, remark_id, 1)
    for first, second in pairwise(run):
        if remark_id in (first.id, second.id) and second.by_pet and not first.by_pet:
            return {first.id: first.text, second.id: second.text}
    return {remark.id: remark.text for remark in run if remark.id == remark_id}


def remarks_between(db: sqlite3.Connection, start: float, end: float, limit: int) -> list[Remark]:
    """The owner's first remarks in a stretch of time.

    An id is a time, except after a wrong clock or date. Those few rows have an index of their own.
    """
    within = f"{_SELECT} WHERE scope = '' AND time >= ?1 AND time < ?2"
    rows = db.execute(
        f"SELECT * FROM ({within} AND id >= ?4 AND id < ?5 ORDER BY id LIMIT ?3) UNION "
        f"SELECT * FROM ({within} AND abs(id - time * 1000) > 60000 ORDER BY time LIMIT ?3) "
        "ORDER BY time, id LIMIT ?3",
        (start, end, limit, int(start * 1000) - 60_000, int(end * 1000) + 60_000),
    )
    return [Remark(*row) for row in rows]


def window_start(db: sqlite3.Connection, scope: str) -> int:
    """The first message of the history in the scope's last prompt."""
    row = db.execute("SELECT first_id FROM windows WHERE scope = ?", (scope,)).fetchone()
    return int(row[0]) if row else 0
