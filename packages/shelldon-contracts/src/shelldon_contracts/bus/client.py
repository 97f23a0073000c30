"""The asyncio bus client."""

import asyncio
import socket
from collections.abc import AsyncIterator
from typing import Self

from ..bodies.link import Hello
from ..home import Home
from .blocking import READ_BYTES, unless_refused
from .envelope import Actor, AnyBody, Envelope
from .framing import FrameDecoder, encode_frame
from .routing import seal
from .sockets import dial, redial_delays, socket_folder


class Bus:
    """One connection to the hub. Iterate over it for envelopes; that ends when the hub goes."""

    def __init__(self, reader: asyncio.StreamReader, writer: asyncio.StreamWriter, actor: Actor) -> None:
        self._reader = reader
        self._writer = writer
        self._actor = actor
        self._decoder = FrameDecoder(actor)

    @classmethod
    async def connect(cls, home: Home, actor: Actor, channel: str = "", hello: Hello | None = None) -> Self:
        """Wait for the hub, however long it takes to come."""
        delays = redial_delays()
        while (connection := dial(socket_folder(home, actor, channel))) is None:
            await asyncio.sleep(next(delays))
        return await cls.attach(connection, actor, hello)

    @classmethod
    async def attach(cls, connection: socket.socket, actor: Actor, hello: Hello | None = None) -> Self:
        bus = cls(*await asyncio.open_unix_connection(sock=connection), actor)
        bus.send(hello or Hello())
        return bus

    def send(self, body: AnyBody, turn_id: str | None = None) -> None:
        """Queue a message. On a connection that has closed, it is dropped."""
        if not self._writer.is_closing():
            self._writer.write(encode_frame(seal(self._actor, body, turn_id)))

    async def __aiter__(self) -> AsyncIterator[Envelope]:
        while True:
            while (envelope := self._decoder.next_envelope()) is not None:
                yield unless_refused(envelope)
            try:
                data = await self._reader.read(READ_BYTES)
            except ConnectionError:
                return
            if not data:
                return
            self._decoder.feed(data)

    def close(self) -> None:
        self._writer.close()
