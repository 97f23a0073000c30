"""A bus client for code with no event loop: the worker and the command line."""

import socket

from ..bodies.link import Hello, Refused
from .envelope import Actor, AnyBody, Envelope
from .framing import FrameDecoder, ProtocolError, encode_frame
from .routing import seal

READ_BYTES = 65536


class BusClosed(ConnectionError):
    """The hub has gone."""


def unless_refused(envelope: Envelope) -> Envelope:
    if isinstance(envelope.body, Refused):
        raise ProtocolError(envelope.body.reason)
    return envelope


class BlockingBus:
    def __init__(self, connection: socket.socket, actor: Actor, hello: Hello | None = None) -> None:
        self.socket = connection
        self._actor = actor
        self._decoder = FrameDecoder(actor)
        self.send(hello or Hello())

    @property
    def has_buffered(self) -> bool:
        """Whether `receive` has bytes to work on that `select` cannot see."""
        return self._decoder.mid_frame

    def send(self, body: AnyBody, turn_id: str | None = None) -> None:
        self.socket.sendall(encode_frame(seal(self._actor, body, turn_id)))

    def receive(self) -> Envelope:
        while (envelope := self._decoder.next_envelope()) is None:
            if not (data := self.socket.recv(READ_BYTES)):
                raise BusClosed("core closed the connection")
            self._decoder.feed(data)
        return unless_refused(envelope)

    def close(self) -> None:
        self.socket.close()
