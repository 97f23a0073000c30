"""One open page's socket."""

import asyncio
import time
from contextlib import suppress
from typing import Any

import msgspec
from websockets.asyncio.server import ServerConnection, broadcast
from websockets.exceptions import ConnectionClosed
from websockets.frames import CloseCode

from shelldon_contracts import Allowance, Attachment, Inbox, Incoming, OwnerError, Pet

from .audience import ROOM, Audience
from .feeds import Feeds
from .requests import QUERIES, Ask, Listen, Request, Say, Shown, Watch
from .settings import Settings

_MAX_UNREAD_BYTES = 2 * 1024 * 1024
_MAX_ASK_BYTES = 256 * 1024
_MAX_OPEN_ASKS = 8
_DECODER: msgspec.json.Decoder[Request] = msgspec.json.Decoder(Request)


class Page:
    def __init__(
        self, connection: ServerConnection, pet: Pet, inbox: Inbox, audience: Audience, feeds: Feeds
    ) -> None:
        self._connection = connection
        self._pet = pet
        self._inbox = inbox
        self._audience = audience
        self._feeds = feeds
        self._allowance = Allowance(200, 20)
        self._asks: set[asyncio.Task[None]] = set()

    def tell(self, kind: str, **news: Any) -> None:
        if self._connection.transport.get_write_buffer_size() > _MAX_UNREAD_BYTES:
            self.drop()
        else:
            broadcast([self._connection], msgspec.json.encode({"type": kind, **news}).decode())

    def drop(self) -> None:
        self._connection.transport.abort()

    async def serve(self) -> None:
        try:
            with suppress(ConnectionClosed):
                await self._connection.close(*await self._read())
        finally:
            self._audience.leave(self)
            self._feeds.watch(self, frozenset())

    async def _read(self) -> tuple[CloseCode, str]:
        """Returns why it is to be cut off."""
        while True:
            data = await self._connection.recv(decode=False)
            try:
                request = _DECODER.decode(data)
            except (msgspec.DecodeError, UnicodeError, RecursionError):
                return CloseCode.INVALID_DATA, "That is no request. Reload the page."
            size = len(data)
            del data  # It may be megabytes, and the next request may be hours away.
            if not self._allowance.take(time.monotonic()):
                return CloseCode.TRY_AGAIN_LATER, "Too many requests."
            await self._take(request, size)
            del request

    async def _take(self, request: Request, size: int) -> None:
        match request:
            case Say():
                await self._store(request)
            case Listen():
                self._audience.join(self)
                self._inbox.room_open(ROOM)
            case Shown():
                self._audience.shown(request.id)
            case Watch():
                self._feeds.watch(self, request.topics)
            case Ask() if request.name not in QUERIES:
                self.tell("answer", id=request.id, error="The dashboard may not ask that.")
            case Ask() if size > _MAX_ASK_BYTES:
                self.tell(
                    "answer", id=request.id, error=f"That is over {_MAX_ASK_BYTES >> 10} KB. Make it shorter."
                )
            case Ask() if len(self._asks) >= _MAX_OPEN_ASKS:
                self.tell("answer", id=request.id, error="The pet is still busy. Try again in a moment.")
            case Ask():
                self._asks.add(task := asyncio.create_task(self._answer(request)))
                task.add_done_callback(self._asks.discard)

    async def _store(self, said: Say) -> None:
        async def attachments() -> list[Attachment]:
            return [Attachment(file.name, file.mime, file.data) for file in said.files]

        # Before its reply can come, so that every page shows the two in order.
        is_for_vault = said.text.lstrip().lower().startswith("/vault")
        self._audience.tell(
            "said",
            id=said.id,
            text="/vault •••" if is_for_vault else said.text[:100_000],
            files=len(said.files),
        )
        owner = self._pet.settings(Settings).allowed_users[0]
        await self._inbox.put(
            Incoming(sender=owner, room=ROOM, id=said.id, text=said.text, attachments=attachments)
        )
        self.tell("stored", id=said.id)

    async def _answer(self, request: Ask) -> None:
        try:
            self.tell("answer", id=request.id, data=await self._feeds.ask(request.name, request.arguments))
        except OwnerError as error:
            self.tell("answer", id=request.id, error=str(error))
        except (OverflowError, RecursionError):  # JSON holds more than the bus does.
            self.tell("answer", id=request.id, error="A value in that is too large.")
