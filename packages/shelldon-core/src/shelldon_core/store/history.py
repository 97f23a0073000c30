"""Writing what was said."""

from .database import Database
from .inbox import Conversation


def record_remark(
    db: Database, conversation: Conversation, text: str, time: float, *, by_pet: bool, speaker: str = ""
) -> int:
    last_id = db.value("SELECT max(up_to, coalesce((SELECT max(id) FROM messages), 0)) FROM indexed")
    remark_id, time = max(int(time * 1000), last_id + 1), round(time, 3)
    db.execute(
        "INSERT INTO messages VALUES (?, ?, ?, ?, ?, ?, ?, ?)",
        *(
            remark_id,
            conversation.scope,
            by_pet,
            text,
            time,
            speaker,
            conversation.channel,
            conversation.room,
        ),
    )
    return remark_id


def move_window(db: Database, scope: str, first_id: int) -> None:
    db.execute("INSERT OR REPLACE INTO windows VALUES (?, ?)", scope, first_id)
