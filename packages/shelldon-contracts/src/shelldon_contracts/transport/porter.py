"""Carrying messages between one transport and core."""

import asyncio
import zlib
from collections.abc import Awaitable, Callable, Sequence
from contextlib import closing, suppress
from dataclasses import replace
from functools import partial

import msgspec

from ..bodies.chat import (
    MAX_ATTACHMENT_BYTES,
    MAX_ATTACHMENTS,
    MAX_MESSAGE_CHARS,
    Activity,
    Attachment,
    Delivered,
    Draft,
    InboundMessage,
    OutboundMessage,
    Person,
    Receipt,
    RoomOpen,
)
from ..bodies.link import CommandInfo, Welcome
from ..bus.envelope import AnyBody
from ..files import read_text, write_atomically
from ..plugin.pet import Pet, World
from ..text import encodable, parse_command, shorten
from .api import Incoming, RoomClosed, ServiceTrouble, Transport, TransportSettings
from .doorman import Doorman
from .persistence import Persistence
from .rooms import Room

_RECEIVING = "Receiving"
_DOWNLOAD_PAUSES, _DOWNLOAD_SECONDS = (0, 0.5, 2), 120
_QUOTED_CHARS, _ID_CHARS = 2000, 200


class Porter:
    """It is the transport's `Inbox`."""

    def __init__(self, kind: type[Transport], pet: Pet, world: World) -> None:
        self._pet = pet
        self._channel = pet.manifest.name
        self._world = world
        self._spawn = partial(world.spawn, self._channel)
        self._kind = kind
        self._doorman = Doorman(pet.settings(pet.manifest.settings or TransportSettings), pet.log)
        self._persistence = Persistence(pet)
        self._cursor_file = pet.folder / "cursor"
        self.cursor = read_text(self._cursor_file)
        self._rooms: dict[str, Room] = {}
        self._storing = asyncio.Lock()
        self._receipt: asyncio.Future[Receipt] | None = None
        self._awaited = ""
        self._commands: tuple[CommandInfo, ...] = ()

    async def run(self) -> None:
        self._transport = self._kind(self._pet)
        if not self._doorman.has_owner:
            self._persistence.complain(
                "Pairing",
                ServiceTrouble(f"Nobody may use it yet. Run: shelldon plugins configure {self._channel}"),
            )
        self._bus = await self._world.connect_chat(self._channel)
        with closing(self._bus):
            self._spawn(self._persistence.until_done(_RECEIVING, self._receive))
            async for envelope in self._bus:
                self._take(envelope.body)

    async def pair(self, code: str) -> str:
        self._persistence.recovered("Pairing")
        message = await self._doorman.await_code(code)
        return msgspec.json.encode(
            {"user": message.sender, "name": encodable(message.sender_name), "room": message.room}
        ).decode()

    def connected(self) -> None:
        self._persistence.recovered(_RECEIVING)

    def room_open(self, room: str) -> None:
        self._bus.send(RoomOpen(self._channel, room))

    async def put(self, message: Incoming, cursor: str = "") -> None:
        self.connected()
        # Many services number their rooms and messages.
        message = replace(message, room=str(message.room), id=str(message.id))
        cursor = "" if cursor is None else str(cursor)
        if person := self._doorman.admit(message):
            files = await self._fetch(message.attachments) if message.attachments else ()
            message_id = encodable(message.id)
            if len(message_id) > _ID_CHARS:
                message_id = f"{message_id[:_ID_CHARS]}{zlib.crc32(message_id.encode())}"
            person = Person(person.owner, encodable(person.name[:_ID_CHARS]))
            inbound = InboundMessage(
                self._channel,
                message.room,
                message_id,
                person,
                _wording(message),
                message.group,
                _within_limit(files),
            )
            async with self._storing:
                await self._persistence.until_done("Storing", partial(self._store, inbound))
        if cursor and cursor != self.cursor:
            self.cursor = cursor
            if person or self._doorman.paired_by is message:  # A stranger must not wear out the disk.
                write_atomically(self._cursor_file, cursor.encode())

    async def _fetch(self, download: Callable[[], Awaitable[Sequence[Attachment]]]) -> tuple[Attachment, ...]:
        """A file that will not come must not hold up the messages behind it."""
        for pause in _DOWNLOAD_PAUSES:
            await asyncio.sleep(pause)
            with suppress(Exception):
                return tuple(await asyncio.wait_for(download(), _DOWNLOAD_SECONDS))
        return (Attachment("that file", size=1),)

    async def _store(self, message: InboundMessage) -> None:
        self._awaited, self._receipt = message.message_id, asyncio.get_running_loop().create_future()
        self._bus.send(message)
        if error := (await self._receipt).error:
            raise ServiceTrouble(error, wait=2)

    async def _receive(self) -> None:
        with suppress(RoomClosed):
            await self._transport.receive(self)
        raise ServiceTrouble("The connection ended. I will keep trying.")

    def _take(self, body: AnyBody) -> None:
        match body:
            case Receipt() if self._receipt and not self._receipt.done() and body.message_id == self._awaited:
                self._receipt.set_result(body)
            case OutboundMessage():
                self._spawn(self._deliver(body))
            case Draft():
                self._room(body.room).take_draft(body)
            case Activity():
                self._room(body.room).take_activity(body)
            case Welcome() if body.commands != self._commands:
                self._commands = body.commands
                self._spawn(
                    self._persistence.until_done(
                        "The menu", lambda: self._transport.show_commands(self._commands), shown=False
                    )
                )

    async def _deliver(self, message: OutboundMessage) -> None:
        try:
            await self._room(message.room).deliver(message)
        except RoomClosed:
            self._bus.send(Delivered(message.outbox_id, room_closed=True))
        else:
            self._bus.send(Delivered(message.outbox_id))

    def _room(self, name: str) -> Room:
        if name not in self._rooms:
            self._rooms[name] = Room(name, self._transport, self._persistence, self._spawn)
        return self._rooms[name]


def _wording(message: Incoming) -> str:
    # One character over the limit is enough for core to say that it is too long.
    text = "(edited) " * message.edited + message.text[: MAX_MESSAGE_CHARS + 1]
    if message.quoted and not parse_command(text):
        quoted = message.quoted if not text else shorten(message.quoted, _QUOTED_CHARS)
        text = "".join(f"> {line}\n" for line in quoted[: MAX_MESSAGE_CHARS + 1].splitlines()) + text
    return encodable(text)


def _within_limit(files: tuple[Attachment, ...]) -> tuple[Attachment, ...]:
    fits = sum(len(file.data) for file in files) <= MAX_ATTACHMENT_BYTES
    return tuple(
        Attachment(
            encodable(file.name[:_ID_CHARS]),
            encodable(file.mime[:_ID_CHARS]),
            file.data if fits else b"",
            file.size or len(file.data),
        )
        for file in files[: MAX_ATTACHMENTS + 1]
    )
