"""What the pet says: stored first, then sent until the transport confirms it."""

import json
import time
from collections.abc import Iterable
from contextlib import suppress

from shelldon_contracts.bodies.chat import Activity, Delivered, Draft, OutboundMessage, Outcome
from shelldon_contracts.bus.envelope import Actor, Envelope

from ..store.database import Database, StorageError
from ..store.inbox import Conversation
from .hub import Hub, Peer


class Outbox:
    """One message per room is in flight, which keeps order and bounds what a crash can repeat."""

    def __init__(self, db: Database, hub: Hub) -> None:
        self._db = db
        self._hub = hub
        self._in_flight: dict[int, Peer] = {}
        self._confirmed: set[int] = set()
        self._last_id: int = db.value("SELECT max(id) FROM outbox") or 0
        self._adopting = False
        hub.on(Delivered, self._on_delivered)
        hub.on_join.append(self._on_presence)
        hub.on_leave.append(self._on_presence)

    def put(
        self,
        conversation: Conversation,
        text: str,
        replies_to: Iterable[str] = (),
        outcome: Outcome = Outcome.ANSWERED,
    ) -> None:
        # Taken from the clock, an id is not used again once the table has emptied.
        self._last_id = max(self._last_id + 1, time.time_ns() // 1000)
        with self._db.transaction():
            self._db.execute(
                "INSERT INTO outbox VALUES (?, ?, ?, ?, ?, ?)",
                *(self._last_id, conversation.channel, conversation.room, outcome),
                *(json.dumps(list(replies_to)), text),
            )
            self._db.after_commit(lambda: self._flush(conversation.channel))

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

    def _flush(self, channel: str) -> None:
        heads = self._db.execute(
            "SELECT min(id), room FROM outbox WHERE channel = ? "
            "AND id NOT IN (SELECT value FROM json_each(?)) GROUP BY room ORDER BY 1",
            *(channel, json.dumps(list(self._confirmed))),
        )
        for outbox_id, room in heads.fetchall():
            if outbox_id not in self._in_flight and (
                peer := self._peer_for(channel, room, adopting=self._adopting)
            ):
                text, replies_to, outcome = self._db.execute(
                    "SELECT text, replies_to, outcome FROM outbox WHERE id = ?", outbox_id
                ).fetchone()
                self._in_flight[outbox_id] = peer
                peer.send(
                    OutboundMessage(
                        channel, room, outbox_id, text, tuple(json.loads(replies_to)), Outcome(outcome)
                    )
                )

    def _on_delivered(self, peer: Peer, delivered: Delivered, _: Envelope) -> None:
        if self._in_flight.get(delivered.outbox_id) is not peer:
            return
        del self._in_flight[delivered.outbox_id]
        self._confirmed.add(delivered.outbox_id)
        # Alone, this rides on the next turn's sync. In a backlog, a power cut could repeat several.
        backlog = self._db.value("SELECT count(*) > 1 FROM outbox WHERE channel = ?", peer.channel)
        with suppress(StorageError), self._db.transaction(synced=backlog):
            self._db.connection.executemany("DELETE FROM outbox WHERE id = ?", zip(self._confirmed))
            self._db.after_commit(self._confirmed.clear)
        if backlog:
            self._flush(peer.channel)

    def _on_presence(self, peer: Peer) -> None:
        if peer.actor is Actor.CHAT_TRANSPORT:
            self._in_flight = {key: holder for key, holder in self._in_flight.items() if holder is not peer}
            self._flush(peer.channel)

    def begin_adopting(self) -> None:
        """From now on, a room with no connection of its own counts as gone."""
        self._adopting = True
        for channel in {peer.channel for peer in self._hub.peers(Actor.CHAT_TRANSPORT)}:
            self._flush(channel)
