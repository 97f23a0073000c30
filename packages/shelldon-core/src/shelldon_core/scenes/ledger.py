"""A scene's events, run after run. A ledger in memory is the same code on a database with no file."""

from collections.abc import Iterable, Iterator
from typing import TypeVar

import msgspec
from msgspec.structs import replace

from shelldon_contracts.bodies.scenes import FALLBACK, REFLECTED, SceneEvent

from ..memory.index import index_text, unindex_text
from ..store.database import Database
from ..store.state import State
from .script import OPENED

WEIGHTY = "0weighty"
"""Indexed with each event of the highest importance."""
_FORGOTTEN = "(forgotten)"
_decode = msgspec.json.Decoder(SceneEvent).decode

Value = TypeVar("Value")


def is_memorable(event: SceneEvent) -> bool:
    return event.kind not in (OPENED, FALLBACK, REFLECTED) and event.text != _FORGOTTEN


def ledgers_in(db: Database) -> "list[Ledger]":
    keys = db.execute("SELECT key FROM state WHERE key GLOB 'scene/*/script'").fetchall()
    return [Ledger(db, key.split("/")[1]) for (key,) in keys]


class Ledger:
    """Each scene has tables of its own, so that a long one slows no other. Writes join a transaction."""

    def __init__(self, db: Database, name: str) -> None:
        """The name is a valid scenario's."""
        self.db = db
        self.name = name
        self._state = State(db)
        stem = f"scene_{name.replace('-', '$')}"
        self.table, self.index = f"{stem}$events", f"{stem}$index"

    def exists(self) -> bool:
        return bool(self.db.value("SELECT 1 FROM sqlite_master WHERE name = ?", self.table))

    def erase(self) -> None:
        self.db.execute("DELETE FROM state WHERE key GLOB ?", f"scene/{self.name}/*")
        for table in (self.table, self.index):
            self.db.execute(f"DROP TABLE IF EXISTS {table}")

    def start_afresh(self) -> None:
        self.erase()
        self.db.execute(f"CREATE TABLE {self.table} (seq INTEGER PRIMARY KEY, event BLOB NOT NULL)")
        self.db.execute(
            f"CREATE VIRTUAL TABLE {self.index} USING fts5"
            "(terms, content = '', detail = none, columnsize = 0, tokenize = 'porter ascii')"
        )

    def length(self) -> int:
        return self.db.value(f"SELECT max(seq) FROM {self.table}") or 0

    def append(self, event: SceneEvent) -> bool:
        """False, with nothing changed, if its place is taken."""
        if event.seq <= (length := self.length()):
            return False
        if event.seq != length + 1:
            raise ValueError(f"event {event.seq} cannot follow event {length}")
        self.db.execute(f"INSERT INTO {self.table} VALUES (?, ?)", event.seq, msgspec.json.encode(event))
        if is_memorable(event):
            index_text(self.db, self.index, event.seq, _indexed(event))
        return True

    def after(self, seq: int, limit: int = -1) -> list[SceneEvent]:
        rows = self.db.execute(
            f"SELECT event FROM {self.table} WHERE seq > ? ORDER BY seq LIMIT ?", seq, limit
        )
        return [_decode(event) for (event,) in rows]

    def tail(self, count: int, earlier: int = 0) -> list[SceneEvent]:
        """Without the first `earlier` events."""
        return self.after(max(self.length() - count, earlier))

    def at(self, places: Iterable[int]) -> list[SceneEvent]:
        wanted = ",".join(map(str, places))
        rows = self.db.execute(f"SELECT event FROM {self.table} WHERE seq IN ({wanted})")
        return [_decode(event) for (event,) in rows]

    def everything(self) -> Iterator[SceneEvent]:
        return (
            _decode(event) for (event,) in self.db.execute(f"SELECT event FROM {self.table} ORDER BY seq")
        )

    def matching(self, query: str) -> list[SceneEvent]:
        """Those that the index finds, and all reflections, which are not indexed."""
        rows = self.db.execute(
            f"SELECT event FROM {self.table} WHERE instr(event, ?) "
            f"OR seq IN (SELECT rowid FROM {self.index} WHERE {self.index} MATCH ?)",
            *(REFLECTED.encode(), query),
        )
        return [_decode(event) for (event,) in rows]

    def blank(self, events: Iterable[SceneEvent]) -> None:
        db, index = self.db, self.index
        for event in events:
            emptied = msgspec.json.encode(replace(event, text=_FORGOTTEN))
            db.execute(f"UPDATE {self.table} SET event = ? WHERE seq = ?", emptied, event.seq)
            if is_memorable(event):
                unindex_text(db, index, event.seq, _indexed(event))
        db.execute(f"INSERT INTO {index} ({index}) VALUES ('optimize')")

    def get(self, part: str, value_type: type[Value], default: Value) -> Value:
        """What is kept beside the events, such as the snapshot."""
        return self._state.get(f"scene/{self.name}/{part}", value_type, default)

    def put(self, part: str, value: object) -> None:
        self._state.put(f"scene/{self.name}/{part}", value)


def _indexed(event: SceneEvent) -> str:
    return f"{event.text} {WEIGHTY * (event.importance == 5)}"
