"""Writing the two full-text indexes. They hold no text, so a deletion must give the terms again."""

from shelldon_contracts.memory.ranking import Index
from shelldon_contracts.memory.words import terms

from ..store.database import Database

_MESSAGE_BATCH = 32


def index_text(db: Database, index: Index, row_id: int, text: str) -> None:
    db.execute(f"INSERT INTO {index} (rowid, terms) VALUES (?, ?)", row_id, " ".join(terms(text)))


def unindex_text(db: Database, index: Index, row_id: int, text: str) -> None:
    db.execute(
        f"INSERT INTO {index} ({index}, rowid, terms) VALUES ('delete', ?, ?)", row_id, " ".join(terms(text))
    )


def index_new_messages(db: Database, *, only_a_full_batch: bool = False) -> None:
    """Messages are indexed in batches to spare the disk. Until then they are in the prompt's window."""
    rows = db.execute(
        "SELECT id, text FROM messages WHERE id > (SELECT up_to FROM indexed) AND scope = '' ORDER BY id"
    ).fetchall()
    if len(rows) < (_MESSAGE_BATCH if only_a_full_batch else 1):
        return
    with db.transaction():
        for row_id, text in rows:
            index_text(db, "message_index", row_id, text)
        db.execute("UPDATE indexed SET up_to = ?, count = count + ?", rows[-1][0], len(rows))
