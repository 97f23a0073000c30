"""What the pet says: stored first, then sent until the transport confirms it."""

import json
import time
from collections.abc import Callable, Iterable
from contextlib import suppress
from datetime import datetime

import msgspec
from msgspec import Struct

from shelldon_contracts.bodies.chat import (
    Activity,
    Choice,
    Delivered,
    Draft,
    InboundMessage,
    OutboundMessage,
    Outcome,
    RoomOpen,
)
from shelldon_contracts.bus.envelope import Actor, Envelope

from ..store.database import Database, StorageError
from ..store.inbox import TO_OWNER, Conversation
from .hub import Hub, Peer
from .owner import Owner

_LATE_SECONDS = 120


class Manner(Struct, frozen=True, omit_defaults=True):
    """How a message is to be shown."""

    choices: tuple[Choice, ...] = ()
    verbatim: bool = False
    topic: str | None = None
    confidential: bool = False


PLAINLY = Manner()


class Outbox:
    """One message per room is in flight, which keeps order and bounds what a crash can repeat."""

    def __init__(self, db: Database, hub: Hub, owner: Owner, local_now: Callable[[], datetime]) -> None:
        self.truncate_log_after_delivery = False
        """Set when something was forgotten, since the reply may name it."""
        self.on_tell: Callable[[str], None] = lambda _: None
        self._db = db
        self._hub = hub
        self._owner = owner
        self._local_now = local_now
        self._in_flight: dict[int, tuple[Peer, str]] = {}
        self._confirmed: set[int] = set()
        self._last_id: int = db.value("SELECT max(id) FROM outbox") or 0
        self._adopting = False
        self._closed_rooms: set[tuple[str, str]] = set()
        hub.on(RoomOpen, self._on_sign_of_life)
        hub.on(InboundMessage, self._on_sign_of_life)
        hub.on(Delivered, self._on_delivered)
        hub.on_join.append(self._on_presence)
        hub.on_leave.append(self._on_presence)

    def put(
        self,
        conversation: Conversation,
        text: str,
        replies_to: Iterable[str] = (),
        outcome: Outcome = Outcome.ANSWERED,
        manner: Manner = PLAINLY,
    ) -> None:
        details = None, None, manner.topic, msgspec.json.encode(manner)
        self._store(conversation, text, outcome, json.dumps(list(replies_to)), details)

    def tell_owner(
        self, text: str, *, due: float | None = None, expires: float | None = None, topic: str | None = None
    ) -> None:
        """Say something unasked, in the private room where the owner was last and can be reached.

        Delivered well after `due`, it is marked late; after `expires`, it is dropped. It replaces an
        undelivered message of the same `topic`.
        """
        with self._db.transaction():
            self._db.execute(
                "DELETE FROM outbox WHERE topic = ? OR expires < ?", topic, self._local_now().timestamp()
            )
            self._store(TO_OWNER, text, Outcome.ANSWERED, "[]", (due, expires, topic, b"{}"))
            if due or expires:  # The rest is housekeeping, which may quote what was forgotten.
                self.on_tell(text)

    def redirect_to_owner(self, channel: str, room: str) -> None:
        self._db.execute(
            "UPDATE outbox SET channel = '', room = '' WHERE channel = ? AND room = ?", channel, room
        )
        self._db.after_commit(self._flush)

    def is_undelivered(self, topic: str) -> bool:
        return self._db.value("SELECT 1 FROM outbox WHERE topic = ?", topic) is not None

    def can_reach_owner(self) -> bool:
        return self._route(TO_OWNER.channel, TO_OWNER.room) is not None

    def _store(
        self, to: Conversation, text: str, outcome: Outcome, replies_to: str, details: tuple[object, ...]
    ) -> None:
        # Taken from the clock, an id is not used again once the table has emptied.
        self._last_id = max(self._last_id + 1, time.time_ns() // 1000)
        with self._db.transaction():
            self._db.execute(
                "INSERT INTO outbox VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?)",
                *(self._last_id, to.channel, to.room, outcome, replies_to, *details, text),
            )
            self._db.after_commit(self._flush)

    def show(self, body: Draft | Activity) -> None:
        """Send something disposable to a room, if anyone is there."""
        if peer := self._peer_for(body.channel, body.room, adopting=False):
            peer.offer(body)

    def count(self) -> int:
        return int(self._db.value("SELECT count(*) FROM outbox")) - len(self._confirmed)

    def _peer_for(self, channel: str, room: str, *, adopting: bool) -> Peer | None:
        peers = self._hub.peers(Actor.CHAT_TRANSPORT, channel)[::-1]
        own = (peer for peer in peers if peer.hello.room in (room, None))
        return next(own, None) or next((peer for peer in peers if adopting and peer.hello.adopts), None)

    def _route(self, channel: str, room: str) -> tuple[Peer, str] | None:
        for each_channel, each_room in [(channel, room)] if channel else self._owner.rooms():
            is_open = channel or (each_channel, each_room) not in self._closed_rooms
            if is_open and (
                peer := self._peer_for(each_channel, each_room, adopting=self._adopting or not channel)
            ):
                return peer, each_room
        return None

    def _flush(self) -> None:
        now = self._local_now()
        heads = self._db.execute(
            "SELECT min(id), channel, room FROM outbox WHERE id NOT IN (SELECT value FROM json_each(?)) "
            "AND coalesce(expires >= ?, 1) GROUP BY channel, room ORDER BY 1",
            *(json.dumps([*self._confirmed, *self._in_flight]), now.timestamp()),
        )
        for outbox_id, channel, room in heads.fetchall():
            busy = {(holder.channel, place) for holder, place in self._in_flight.values()}
            if (route := self._route(channel, room)) and (route[0].channel, route[1]) not in busy:
                peer, room = route
                text, replies_to, outcome, due, expires, shown = self._db.execute(
                    "SELECT text, replies_to, outcome, due, expires, manner FROM outbox WHERE id = ?",
                    outbox_id,
                ).fetchone()
                if due and now.timestamp() - due > _LATE_SECONDS:
                    text += f" (late: this was due {datetime.fromtimestamp(due, now.tzinfo):%a %F %H:%M})"
                self._in_flight[outbox_id] = peer, room
                replies = tuple(json.loads(replies_to))
                manner = msgspec.json.decode(shown, type=Manner)
                peer.send(
                    OutboundMessage(
                        peer.channel,
                        room,
                        outbox_id,
                        text,
                        replies,
                        Outcome(outcome),
                        choices=manner.choices,
                        verbatim=manner.verbatim,
                        expires=expires,
                        confidential=manner.confidential,
                    )
                )

    def _on_delivered(self, peer: Peer, delivered: Delivered, _: Envelope) -> None:
        if self._in_flight.get(delivered.outbox_id, (None,))[0] is not peer:
            return
        place = peer.channel, self._in_flight.pop(delivered.outbox_id)[1]
        if delivered.room_closed and place in self._owner.rooms():
            self._closed_rooms.add(place)
            with suppress(StorageError), self._db.transaction():
                self.redirect_to_owner(*place)
            return
        self._confirmed.add(delivered.outbox_id)
        # Alone, this rides on the next turn's sync. In a backlog, a power cut could repeat several.
        others = "SELECT 1 FROM outbox WHERE channel IN (?, '') AND id != ?"
        backlog = bool(self._db.value(others, peer.channel, delivered.outbox_id))
        with suppress(StorageError), self._db.transaction(synced=backlog):
            self._db.connection.executemany("DELETE FROM outbox WHERE id = ?", zip(self._confirmed))
            self._db.after_commit(self._confirmed.clear)
        if self.truncate_log_after_delivery:
            self.truncate_log_after_delivery = not self._db.truncate_log() or backlog
        if backlog:
            self._flush()

    def _on_sign_of_life(self, _: Peer, sign: RoomOpen | InboundMessage, __: Envelope) -> None:
        if (sign.channel, sign.room) in self._closed_rooms:
            self._closed_rooms.remove((sign.channel, sign.room))
            self._flush()

    def _on_presence(self, peer: Peer) -> None:
        if peer.actor is Actor.CHAT_TRANSPORT:
            self._in_flight = {
                key: holder for key, holder in self._in_flight.items() if holder[0] is not peer
            }
            self._flush()

    def begin_adopting(self) -> None:
        """From now on, a room with no connection of its own counts as gone."""
        self._adopting = True
        self._flush()
