"""The hub. It knows a connection by the socket that it came in on, and cuts off a bad one alone."""

import asyncio
import logging
from collections import defaultdict
from collections.abc import Callable
from typing import Any, TypeVar, cast

from shelldon_contracts.bodies.chat import InboundMessage
from shelldon_contracts.bodies.link import Hello, Refused
from shelldon_contracts.bus.envelope import Actor, AnyBody, Envelope
from shelldon_contracts.bus.framing import MAX_FRAME_BYTES, FrameDecoder, ProtocolError, encode_frame
from shelldon_contracts.bus.routing import ROUTING_TABLE, may_send, seal
from shelldon_contracts.bus.sockets import listen, socket_folder
from shelldon_contracts.home import Home

from .problems import Problems

log = logging.getLogger("shelldon")

MAX_CONNECTIONS_PER_SOCKET = 64
MAX_QUEUED_BYTES = MAX_FRAME_BYTES + 1024 * 1024
_BEHIND_BYTES = 256 * 1024

Body = TypeVar("Body")
Address = tuple[Actor, str]


class Peer(asyncio.Protocol):
    """One connection."""

    def __init__(self, hub: "Hub", actor: Actor, channel: str) -> None:
        self.actor = actor
        self.channel = channel
        self.hello = Hello()
        self._hub = hub
        self._joined = False
        self._decoder = FrameDecoder(Actor.CORE)
        self._stall: asyncio.TimerHandle | None = None

    @property
    def name(self) -> str:
        return f"{self.actor} {self.channel}".strip()

    def send(self, body: AnyBody, turn_id: str | None = None) -> None:
        self.forward(seal(Actor.CORE, body, turn_id))

    def offer(self, body: AnyBody) -> None:
        """Send something disposable, unless the client is behind."""
        if self._transport.get_write_buffer_size() < _BEHIND_BYTES:
            self.send(body)

    def forward(self, envelope: Envelope) -> None:
        if self._transport.is_closing():
            return
        self._transport.write(encode_frame(envelope))
        if self._transport.get_write_buffer_size() > MAX_QUEUED_BYTES:
            self.cut_off("it does not read what it is sent")

    def cut_off(self, reason: str) -> None:
        self._hub.problems.set(self.name, f"cut off: {reason}")
        if not self._transport.get_write_buffer_size():
            self.send(Refused(reason))
        self._transport.abort()

    def hang_up(self) -> None:
        self._transport.close()

    def connection_made(self, transport: asyncio.BaseTransport) -> None:
        self._transport = cast(asyncio.Transport, transport)
        self._watch_for_stall()
        if not self._hub.admit(self):
            self.cut_off(f"there are already {MAX_CONNECTIONS_PER_SOCKET} such connections")

    def data_received(self, data: bytes) -> None:
        self._decoder.feed(data)
        try:
            while not self._transport.is_closing() and (envelope := self._decoder.next_envelope()):
                self._end_stall_watch()
                self._check(envelope)
                self._hub.dispatch(self, envelope)
        except ProtocolError as error:
            self.cut_off(str(error))
        if self._decoder.mid_frame:
            self._watch_for_stall()

    def connection_lost(self, exc: Exception | None) -> None:
        self._end_stall_watch()
        self._hub.release(self)

    def _check(self, envelope: Envelope) -> None:
        if envelope.src is not self.actor:
            raise ProtocolError(f"this socket is for {self.actor}, not {envelope.src}")
        if not may_send(self.actor, envelope.kind):
            raise ProtocolError(f"{self.actor} may not send {envelope.kind}")
        if envelope.dst is not ROUTING_TABLE[envelope.kind]:
            raise ProtocolError(f"{envelope.kind} does not go to {envelope.dst}")
        if getattr(envelope.body, "channel", self.channel) != self.channel:
            raise ProtocolError(f"this socket is for the channel '{self.channel}' alone")
        if isinstance(envelope.body, Hello) == self._joined:
            raise ProtocolError("hello must come first, and only once")
        self._joined = True

    def _watch_for_stall(self) -> None:
        self._stall = self._stall or asyncio.get_running_loop().call_later(
            self._hub.stall_seconds, self.cut_off, "it stalled before the end of a frame"
        )

    def _end_stall_watch(self) -> None:
        if self._stall:
            self._stall.cancel()
            self._stall = None


class Hub:
    def __init__(self, home: Home, problems: Problems, stall_seconds: float) -> None:
        self.problems = problems
        self.stall_seconds = stall_seconds
        self.on_join: list[Callable[[Peer], None]] = []
        self.on_leave: list[Callable[[Peer], None]] = []
        self._home = home
        self._servers: dict[Address, asyncio.Task[asyncio.Server]] = {}
        self._connected: dict[Address, set[Peer]] = defaultdict(set)
        self._joined: list[Peer] = []
        self._handlers: dict[type, list[Callable[[Peer, Any, Envelope], None]]] = defaultdict(list)

    def open_socket(self, actor: Actor, channel: str = "") -> None:
        if (actor, channel) not in self._servers:
            listener = listen(socket_folder(self._home, actor, channel))
            # Not create_unix_server: from Python 3.13 it follows the socket's name, whose descriptor is gone.
            serving = asyncio.get_running_loop().create_server(
                lambda: Peer(self, actor, channel), sock=listener
            )
            self._servers[actor, channel] = asyncio.create_task(serving)

    def refuse_messages(self) -> None:
        """So that nothing is acknowledged by a pet that is ending."""
        self._handlers.pop(InboundMessage, None)

    def close(self) -> None:
        self._handlers.clear()
        self.on_join.clear()
        self.on_leave.clear()

    def hang_up(self) -> None:
        for server in self._servers.values():
            if not server.cancel():
                server.result().close()
        for peer in self._joined:
            peer.hang_up()

    def on(self, body_type: type[Body], handler: Callable[[Peer, Body, Envelope], None]) -> None:
        self._handlers[body_type].append(handler)

    def peers(self, actor: Actor, channel: str | None = None) -> list[Peer]:
        return [peer for peer in self._joined if peer.actor is actor and channel in (None, peer.channel)]

    def peer(self, actor: Actor, channel: str = "") -> Peer | None:
        """The newest connection of a role that has one at a time."""
        return next(reversed(self.peers(actor, channel)), None)

    def admit(self, peer: Peer) -> bool:
        connected = self._connected[peer.actor, peer.channel]
        connected.add(peer)
        return len(connected) <= MAX_CONNECTIONS_PER_SOCKET

    def release(self, peer: Peer) -> None:
        self._connected[peer.actor, peer.channel].discard(peer)
        if peer in self._joined:
            self._joined.remove(peer)
            for listener in self.on_leave:
                listener(peer)

    def dispatch(self, peer: Peer, envelope: Envelope) -> None:
        if isinstance(envelope.body, Hello):
            peer.hello = envelope.body
            self._joined.append(peer)
            self.problems.set(peer.name, "")
            for listener in self.on_join:
                listener(peer)
        for handler in self._handlers.get(type(envelope.body), ()):
            handler(peer, envelope.body, envelope)
