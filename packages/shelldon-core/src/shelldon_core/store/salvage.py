"""Filling a new database with each row of a damaged one that can still be read. Indexes are made anew."""

import sqlite3
from collections.abc import Callable
from contextlib import suppress

import msgspec

from shelldon_contracts.bodies.scenes import SceneEvent

from ..memory.index import index_text
from ..scenes.ledger import ledgers_in
from .database import Database
from .wreck import Wreck

_MISSED = {
    "messages": "history",
    "inbox": "messages that I may not have answered",
    "attachments": "files that were waiting",
    "outbox": "replies that I may not have sent",
    "reminders": "reminders",
    "approvals": "questions that waited for your yes",
    "call_journal": "questions that waited for your yes",
    "spend": "the record of spending",
    "notes": "hunches",
    "journal": "the latest changes to my notes",
    "changes": "what /undo can undo",
    "origins": "where my notes came from",
    "state": "my mood, habits and scenes",
    "plugin_states": "what plugins had saved",
    "own_tools": "tools that I wrote",
}
_KINDS = {"TEXT": str, "INTEGER": int, "REAL": float, "BLOB": bytes | str}


def salvage(wreck: Wreck, db: Database, keep_alive: Callable[[], None]) -> list[str]:
    """In the caller's transaction. Returns what the owner may miss a part of."""
    db.connection.set_progress_handler(keep_alive, 10_000)
    db.execute("DELETE FROM indexed")
    tables = "SELECT name, wr FROM pragma_table_list WHERE type = 'table' AND name NOT GLOB 'sqlite_*'"
    for table, without_rowid in db.execute(tables).fetchall():
        _copy(wreck, db, table, without_rowid=without_rowid)
    # A number that the owner has seen, as in /approve 7, must not come to mean something else.
    for name, last in wreck.rows("sqlite_sequence", ("name", "seq")):
        if isinstance(last, int):
            db.execute("DELETE FROM sqlite_sequence WHERE name = ? AND seq < ?", name, last)
            if not db.value("SELECT 1 FROM sqlite_sequence WHERE name = ?", name):
                db.execute("INSERT INTO sqlite_sequence VALUES (?, ?)", name, last)
    if "call_journal" in wreck.lossy:  # They may have run.
        db.execute("DELETE FROM approvals WHERE approved")
    if "notes" in wreck.lossy:  # So that the files are read again.
        db.execute("DELETE FROM note_files")
    for orphans in ("attachments", "call_journal"):  # The next message may be given a lost one's id.
        db.execute(f"DELETE FROM {orphans} WHERE message NOT IN (SELECT id FROM inbox)")
    _index(db)
    missed = [words for table, words in _MISSED.items() if table in wreck.lossy]
    return list(dict.fromkeys(missed + _copy_scenes(wreck, db)))


def _copy(wreck: Wreck, db: Database, table: str, *, without_rowid: bool) -> None:
    layout = db.execute("SELECT name, type, pk FROM pragma_table_info(?)", table).fetchall()
    columns = [name for name, _, _ in layout]
    key = tuple(name for name, _, place in sorted(layout, key=lambda column: column[2]) if place)
    for row in wreck.rows(table, columns, key if without_rowid else ("rowid",)):
        with suppress(sqlite3.IntegrityError):
            kinds = (_KINDS.get(kind, object) for _, kind, _ in layout)
            if all(value is None or isinstance(value, kind) for value, kind in zip(row, kinds, strict=True)):
                db.execute(f"INSERT INTO {table} VALUES ({', '.join('?' * len(row))})", *row)
                continue
        wreck.lossy.add(table)


def _index(db: Database) -> None:
    for note_id, text in db.execute("SELECT id, text FROM notes"):
        index_text(db, "note_index", note_id, text)
    up_to, count = db.value("SELECT up_to FROM indexed") or 0, 0
    for message_id, text in db.execute("SELECT id, text FROM messages WHERE scope = ''"):
        index_text(db, "message_index", message_id, text)
        up_to, count = max(up_to, message_id), count + 1
    db.execute("DELETE FROM indexed")
    db.execute("INSERT INTO indexed VALUES (?, ?)", up_to, count)


def _copy_scenes(wreck: Wreck, db: Database) -> list[str]:
    """A ledger has no gaps, so a scene that has lost an event is dropped."""
    missed = []
    for ledger in ledgers_in(db):
        beside = db.execute("SELECT * FROM state WHERE key GLOB ?", f"scene/{ledger.name}/*").fetchall()
        ledger.start_afresh()
        try:
            for (event,) in wreck.rows(ledger.table, ["event"]):
                ledger.append(msgspec.json.decode(event, type=SceneEvent))
        except (ValueError, msgspec.DecodeError):
            wreck.lossy.add(ledger.table)
        if ledger.table in wreck.lossy:
            ledger.erase()
            missed.append(f"the scene {ledger.name}")
        else:
            db.connection.executemany("INSERT INTO state VALUES (?, ?)", beside)
    return missed
