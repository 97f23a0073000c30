"""Reading notes: the index of the lines of `memory/`, and the learnings that await a dream."""

import sqlite3
from collections.abc import Iterable

from msgspec import Struct

FACTS = "facts.md"
LEARNINGS = ""
"""In place of a file's name: learnings live in the database alone."""

_SELECT = "SELECT id, file, section, line, text, date FROM notes"


class Note(Struct, frozen=True):
    id: int
    file: str
    section: str
    line: str
    """As it stands in its file."""
    text: str
    date: str

    def __str__(self) -> str:
        remarks = ", ".join(filter(None, (self.date, "unconfirmed" * (self.file == LEARNINGS))))
        return f"#{self.id} {self.text}" + (f" ({remarks})" if remarks else "")


def notes_by_id(db: sqlite3.Connection, ids: Iterable[int]) -> list[Note]:
    return [Note(*row) for note_id in ids for row in db.execute(f"{_SELECT} WHERE id = ?", (note_id,))]


def notes_in(db: sqlite3.Connection, file: str, limit: int = -1) -> list[Note]:
    """Newest first."""
    return [
        Note(*row) for row in db.execute(f"{_SELECT} WHERE file = ? ORDER BY id DESC LIMIT ?", (file, limit))
    ]
