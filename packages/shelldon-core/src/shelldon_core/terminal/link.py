"""A terminal's link to the pet: it starts one if need be, reconnects, and resends what is unacknowledged."""

import asyncio
import subprocess
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, suppress
from socket import socket

from shelldon_contracts.bodies.chat import (
    MAX_MESSAGE_CHARS,
    Delivered,
    InboundMessage,
    OutboundMessage,
    Person,
    Receipt,
)
from shelldon_contracts.bodies.link import Hello, Welcome
from shelldon_contracts.bus.client import Bus
from shelldon_contracts.bus.envelope import Actor, AnyBody, new_id
from shelldon_contracts.bus.routing import TERMINAL_CHANNEL
from shelldon_contracts.bus.sockets import dial, redial_delays, socket_folder
from shelldon_contracts.errors import OwnerError
from shelldon_contracts.home import Home
from shelldon_contracts.runtime.locks import RoleLock
from shelldon_contracts.text import encodable

from ..control import await_exit, is_running, query
from ..supervisor import PET_LOCK
from .threads import in_daemon_thread


class PetStopped:
    """Somebody stopped the pet. The next message starts it again."""


class TerminalLink:
    def __init__(self, home: Home, *, adopts: bool, watches_face: bool = False) -> None:
        self.room = new_id()
        self.started_the_pet = False
        self._home = home
        self._hello = Hello(self.room, adopts, watches_face)
        self._bus: Bus | None = None
        self._welcomed = False
        self._unacknowledged: dict[str, InboundMessage] = {}
        self._shown: set[int] = set()
        self._starting: subprocess.Popen[bytes] | None = None
        self._spoke = asyncio.Event()

    def say(self, text: str) -> str:
        # One character over the limit is enough for core to say that it is too long.
        text = encodable(text[: MAX_MESSAGE_CHARS + 1])
        message = InboundMessage(TERMINAL_CHANNEL, self.room, new_id(), Person(owner=True), text)
        self._unacknowledged[message.message_id] = message
        self._spoke.set()
        if self._bus:
            self._bus.send(message)
        return message.message_id

    def confirm(self, message: OutboundMessage) -> None:
        """Call this once a message has been shown."""
        self._shown.add(message.outbox_id)
        if self._bus:
            self._bus.send(Delivered(message.outbox_id))

    async def events(self) -> AsyncIterator[AnyBody | PetStopped]:
        while True:
            connection = await self._reach_pet()
            if connection is None:
                yield PetStopped()
                await self._await_reason_to_reconnect()
                continue
            self._bus = await Bus.attach(connection, Actor.CHAT_TRANSPORT, self._hello)
            for message in self._unacknowledged.values():
                self._bus.send(message)
            async for envelope in self._bus:
                if self._note(envelope.body):
                    yield envelope.body
            self._bus.close()
            self._bus = None

    @asynccontextmanager
    async def leaving(self) -> AsyncIterator[None]:
        """Afterwards, a pet that ran only for this terminal has ended."""
        try:
            yield
        finally:
            lock = RoleLock(self._home, PET_LOCK)
            pid = lock.holder()
            with suppress(OwnerError):
                if pid and await in_daemon_thread(query, self._home, "leave", 3, room=self.room):
                    await_exit(lock, pid)

    def _note(self, body: AnyBody) -> bool:
        """Keep the books. False for a repeat."""
        if isinstance(body, Welcome):
            self._welcomed = True
            if self._starting and self._starting.stderr:
                self._starting.stderr.close()
            self._starting = None
        elif isinstance(body, Receipt):
            self._unacknowledged.pop(body.message_id, None)
        elif isinstance(body, OutboundMessage) and body.outbox_id in self._shown:
            self.confirm(body)
            return False
        return True

    async def _reach_pet(self) -> socket | None:
        delays = redial_delays()
        while (connection := dial(socket_folder(self._home, Actor.CHAT_TRANSPORT, TERMINAL_CHANNEL))) is None:
            if not is_running(self._home) and not self._is_starting():
                if self._welcomed and not self._unacknowledged:
                    return None
                from ..supervisor.launcher import start_for_terminal

                self._starting = start_for_terminal(self._home)
                self.started_the_pet = True
                delays = redial_delays()
            await asyncio.sleep(next(delays))
        return connection

    def _is_starting(self) -> bool:
        if self._starting is None or self._starting.poll() is None:
            return self._starting is not None
        finished, self._starting = self._starting, None
        log = finished.communicate()[1].decode(errors="replace")
        if finished.returncode > 0 and "already runs" not in log:
            causes = [line.partition(" CRITICAL ")[2] for line in log.splitlines() if " CRITICAL " in line]
            raise OwnerError("The pet could not start. " + ("\n".join(causes) or log))
        return False

    async def _await_reason_to_reconnect(self) -> None:
        self._spoke.clear()
        while not self._unacknowledged and not is_running(self._home):
            with suppress(TimeoutError):
                await asyncio.wait_for(self._spoke.wait(), 2)
