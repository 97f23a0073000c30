"""The log of changes to memory, from which each can be undone."""

import msgspec
from msgspec import Struct

from ..store.database import Database
from .lines import Edit

BY_HAND = "you, by hand"
_KEPT = 1000


class Change(Struct, frozen=True):
    id: int
    time: float
    author: str
    summary: str
    undone: int
    vault_mark: str
    """Finds the line in the vault, whose text the log never holds."""
    edits: tuple[Edit, ...]


def log_change(
    db: Database, now: float, author: str, summary: str, edits: list[Edit], vault_mark: str = ""
) -> None:
    change_id = db.value(
        "INSERT INTO changes VALUES (NULL, ?, ?, ?, 0, ?, ?) RETURNING id",
        *(now, author, summary, vault_mark, msgspec.json.encode(edits)),
    )
    db.execute("DELETE FROM changes WHERE id <= ?", change_id - _KEPT)


def find_changes(db: Database, condition: str = "1", *parameters: object, limit: int = -1) -> list[Change]:
    """Newest first."""
    rows = db.execute(f"SELECT * FROM changes WHERE {condition} ORDER BY id DESC LIMIT ?", *parameters, limit)
    return [Change(*row[:6], edits=msgspec.json.decode(row[6], type=tuple[Edit, ...])) for row in rows]  # type: ignore[misc]
