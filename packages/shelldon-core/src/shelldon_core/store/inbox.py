"""Messages that have been acknowledged and not yet answered."""

from collections.abc import Iterable

from msgspec import Struct

from shelldon_contracts.bodies.chat import InboundMessage
from shelldon_contracts.bodies.turns import OWNER_SCOPE

from .database import Database

_REPEATS_RECOGNISED = 2000
_PRUNE_EVERY = 200
_DEFERRED = "deferred"


class Conversation(Struct, frozen=True):
    channel: str
    room: str
    scope: str = OWNER_SCOPE

    @classmethod
    def of(cls, message: InboundMessage) -> "Conversation":
        private = message.person.owner and not message.group
        scope = OWNER_SCOPE if private else f"{message.channel}/{message.room}"
        return cls(message.channel, message.room, scope)

    @property
    def private(self) -> bool:
        """The owner, with nobody else listening."""
        return self.scope == OWNER_SCOPE


TO_OWNER = Conversation("", "")
"""Wherever the owner can be reached."""


class Waiting(Struct, frozen=True):
    id: int
    message_id: str
    time: float
    speaker: str
    strikes: int
    notice: str
    """Why it is held, as the conversation was told."""
    text: str
    file_bytes: int


class Inbox:
    """Writes belong in the caller's transaction. The ids that are waiting are mirrored in memory."""

    def __init__(self, db: Database) -> None:
        self._db = db
        self._load()

    def _load(self) -> None:
        self._seen: set[int] = set()
        self._waiting: dict[Conversation, list[int]] = {}
        rows = self._db.execute("SELECT id, channel, room, scope, message_id, text NOTNULL FROM inbox")
        for row_id, channel, room, scope, message_id, waiting in rows:
            self._seen.add(hash((channel, room, message_id)))
            if waiting:
                self._waiting.setdefault(Conversation(channel, room, scope), []).append(row_id)

    def has_seen(self, message: InboundMessage) -> bool:
        return hash((message.channel, message.room, message.message_id)) in self._seen

    def add(self, message: InboundMessage, now: float, *, waits: bool, deferred: bool = False) -> None:
        """Record a message. One that does not wait for a turn is only marked as seen."""
        conversation = (
            Conversation(message.channel, message.room, _DEFERRED) if deferred else Conversation.of(message)
        )
        speaker = " ".join(message.person.name.split())[:64] if message.group else ""
        row_id = self._db.value(
            "INSERT INTO inbox (channel, room, scope, message_id, time, speaker, text) "
            "VALUES (?, ?, ?, ?, ?, ?, ?) RETURNING id",
            *(message.channel, message.room, conversation.scope, message.message_id, now, speaker),
            message.text if waits else None,
        )
        self._db.after_rollback(self._load)
        self._seen.add(hash((message.channel, message.room, message.message_id)))
        for file in message.attachments if waits else ():
            self._db.execute(
                "INSERT INTO attachments VALUES (?, ?, ?, ?)", row_id, file.name, file.mime, file.data
            )
        if waits:
            self._waiting.setdefault(conversation, []).append(row_id)
        if row_id % _PRUNE_EVERY == 0:
            self._db.execute("DELETE FROM inbox WHERE text ISNULL AND id < ?", row_id - _REPEATS_RECOGNISED)
            self._load()

    def conversations(self, *, deferred: bool = False) -> list[Conversation]:
        """Those that wait for a turn; or those whose commands wait for a plugin."""
        return [each for each in self._waiting if (each.scope == _DEFERRED) == deferred]

    def count(self, conversation: Conversation | None = None) -> int:
        if conversation is None:
            return sum(map(len, self._waiting.values()))
        return len(self._waiting.get(conversation, ()))

    def waiting(self, conversation: Conversation, limit: int | None = None) -> list[Waiting]:
        query = (
            "SELECT id, message_id, time, speaker, strikes, notice, text, "
            "(SELECT coalesce(sum(length(data)), 0) FROM attachments WHERE message = ?1) "
            "FROM inbox WHERE id = ?1"
        )
        ids = self._waiting.get(conversation, [])[:limit]
        return [Waiting(*self._db.execute(query, row_id).fetchone()) for row_id in ids]

    def finish(self, conversation: Conversation, messages: Iterable[Waiting]) -> None:
        self._db.after_rollback(self._load)
        for message in messages:
            self._db.execute("UPDATE inbox SET text = NULL, notice = '' WHERE id = ?", message.id)
            if message.file_bytes:
                self._db.execute("DELETE FROM attachments WHERE message = ?", message.id)
            self._db.execute("DELETE FROM call_journal WHERE message = ?", message.id)
            self._waiting[conversation].remove(message.id)
        if not self._waiting.get(conversation):
            self._waiting.pop(conversation, None)

    def redirect_to_owner(self, conversation: Conversation) -> None:
        moved = "UPDATE inbox SET channel = '', room = '' WHERE id = ?"
        self._db.connection.executemany(moved, zip(self._waiting.get(conversation, ())))
        self._db.after_rollback(self._load)
        self._load()

    def strike(self, messages: Iterable[Waiting]) -> None:
        for message in messages:
            self._db.execute("UPDATE inbox SET strikes = strikes + 1 WHERE id = ?", message.id)

    def mark_told(self, messages: Iterable[Waiting], notice: str) -> None:
        for message in messages:
            self._db.execute("UPDATE inbox SET notice = ? WHERE id = ?", notice, message.id)
