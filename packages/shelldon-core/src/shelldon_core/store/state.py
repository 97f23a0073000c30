"""Small named values, such as the mood and when each job last ran."""

from collections.abc import Callable
from contextlib import suppress
from typing import TypeVar

import msgspec

from .database import Database, StorageError

Value = TypeVar("Value")


class State:
    def __init__(self, db: Database) -> None:
        self._db = db
        self.on_damage: Callable[[str], None] = lambda _: None

    def get(self, key: str, value_type: type[Value], default: Value) -> Value:
        if (stored := self._db.value("SELECT value FROM state WHERE key = ?", key)) is None:
            return default
        try:
            return msgspec.json.decode(stored, type=value_type)
        except msgspec.DecodeError:
            with suppress(StorageError), self._db.transaction():
                self._db.execute(
                    "UPDATE state SET key = key || '.damaged-' || hex(randomblob(4)) WHERE key = ?", key
                )
                self.on_damage(f"My stored '{key}' was damaged. I have kept it aside and started it afresh.")
            return default

    def put(self, key: str, value: object, *, synced: bool = True) -> None:
        with self._db.transaction(synced=synced):
            self._db.execute("INSERT OR REPLACE INTO state VALUES (?, ?)", key, msgspec.json.encode(value))
