"""Core's side of the wire, for trying a transport with no pet."""

import asyncio
import socket
import threading
import time
from collections.abc import Coroutine, Mapping
from contextlib import closing
from itertools import count
from pathlib import Path
from typing import Any

from msgspec.structs import replace

from ..bodies import plugins as wire
from ..bodies.chat import Choice, Delivered, InboundMessage, OutboundMessage, Receipt
from ..bodies.link import CommandInfo, Welcome
from ..bus.client import Bus
from ..bus.envelope import Actor, AnyBody
from ..bus.framing import encode_frame
from ..bus.routing import seal
from ..errors import OwnerError
from ..plugin.loading import BadPlugin, Plugin
from ..plugin.running import Running


class StandInCore:
    """The plugin runs on a loop in another thread, and speaks through a real socket."""

    def __init__(
        self, plugin: object, folder: Path, settings: Mapping[str, Any], secrets: Mapping[str, str]
    ) -> None:
        self.pet_name, self.timezone = "Shelldon", "UTC"
        self.stored: list[InboundMessage] = []
        self.offered: list[InboundMessage] = []
        """Repeats too, and those that were not stored."""
        self.undelivered: list[OutboundMessage] = []
        self.storing = True
        self.trouble = ""
        self.failures: list[BaseException] = []
        self._plugin = Plugin(plugin)
        if problems := self._plugin.problems or ([] if self._plugin.transport else ["It has no transport."]):
            raise BadPlugin(problems)
        self.channel = self._plugin.manifest.name
        self._order, self._secrets, self._folder = (
            wire.PluginOrder(self.channel, "", dict(settings)),
            secrets,
            folder,
        )
        self._writer: asyncio.StreamWriter | None = None
        self._in_flight: set[int] = set()
        self._ids = count(1)
        self._tasks: set[asyncio.Task[None]] = set()
        self._loop = asyncio.new_event_loop()
        threading.Thread(target=self._loop.run_forever, daemon=True).start()

    def start(self) -> None:
        async def start() -> None:
            self._running = Running(self._plugin, self._order, self._secrets, self)

        self._run(start())

    def stop(self) -> None:
        """In the midst of whatever it is doing."""

        async def stop() -> None:
            self._running.retire()
            self._writer = None
            while tasks := asyncio.all_tasks() - {asyncio.current_task()}:
                for task in tasks:
                    task.cancel()
                await asyncio.wait(tasks, timeout=1)

        self._run(stop())

    def close(self) -> None:
        self.stop()
        self._loop.call_soon_threadsafe(self._loop.stop)

    def say(self, room: str, text: str, choices: tuple[Choice, ...] = ()) -> None:
        self.undelivered.append(
            OutboundMessage(
                self.channel, room, next(self._ids), text, ("asked",), choices=choices, verbatim=bool(choices)
            )
        )
        self._loop.call_soon_threadsafe(self._flush)

    def _run(self, work: Coroutine[Any, Any, None]) -> None:
        asyncio.run_coroutine_threadsafe(work, self._loop).result()

    def _flush(self) -> None:
        for head in {message.room: message for message in self.undelivered[::-1]}.values():
            if self._writer and head.outbox_id not in self._in_flight:
                self._in_flight.add(head.outbox_id)
                self._send(head)

    def _send(self, body: AnyBody) -> None:
        if self._writer:
            self._writer.write(encode_frame(seal(Actor.CORE, body)))

    async def _serve(self, connection: socket.socket) -> None:
        reader, writer = await asyncio.open_unix_connection(sock=connection)
        self._writer, self._in_flight = writer, set()
        self._send(Welcome(self.pet_name, (CommandInfo("help", "list these commands"),)))
        self._flush()
        with closing(writer):
            async for envelope in Bus(reader, writer, Actor.CORE):
                match body := envelope.body:
                    case InboundMessage():
                        self.offered.append(body)
                        if self.storing:
                            if all(
                                (body.room, body.message_id) != (m.room, m.message_id) for m in self.stored
                            ):
                                self.stored.append(body)
                            self._send(Receipt(body.channel, body.room, body.message_id))
                    case Delivered(outbox_id):
                        self.undelivered.remove(next(m for m in self.undelivered if m.outbox_id == outbox_id))
                        self._flush()

    # The rest is the `World` behind the plugin's handle.

    def now(self) -> float:
        return time.time()

    def folder(self, plugin: str) -> Path:
        return self._folder

    def act(self, plugin: str, action: wire.Action) -> None:
        if isinstance(action, wire.Health):
            self.trouble = action.words
        elif isinstance(action, wire.SaveState):
            self._order = replace(self._order, state=action.state)

    async def query(self, name: str, arguments: dict[str, Any]) -> Any:
        raise OwnerError(f"The stand-in for core knows no query '{name}'.")

    async def connect_chat(self, channel: str) -> Bus:
        ours, theirs = socket.socketpair()
        self.spawn(channel, self._serve(ours))
        return await Bus.attach(theirs, Actor.CHAT_TRANSPORT)

    def spawn(self, plugin: str, work: Coroutine[Any, Any, None]) -> None:
        def ended(task: asyncio.Task[None]) -> None:
            self._tasks.discard(task)
            if not task.cancelled() and (failure := task.exception()):
                self.failures.append(failure)

        self._tasks.add(task := self._loop.create_task(work))
        task.add_done_callback(ended)
