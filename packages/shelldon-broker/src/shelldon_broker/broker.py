"""The broker's link to core, on which features register their handlers and run each turn's work."""

import asyncio
import logging
from collections.abc import Awaitable, Callable, Coroutine
from typing import Any, TypeVar

from shelldon_contracts.bodies.brain import Job
from shelldon_contracts.bodies.turns import CancelJob
from shelldon_contracts.bus.client import Bus
from shelldon_contracts.bus.envelope import Actor, AnyBody
from shelldon_contracts.bus.framing import ProtocolError
from shelldon_contracts.bus.sockets import redial_delays
from shelldon_contracts.home import Home

log = logging.getLogger("shelldon")

B = TypeVar("B", bound=AnyBody)

_AFTER_REFUSAL_SECONDS = 2.0


class Broker:
    def __init__(self, home: Home) -> None:
        self.home = home
        self.on_stop: list[Callable[[], Awaitable[None]]] = []
        self.job_steps: list[Callable[[Job, str | None], Awaitable[Job]]] = []
        """Each may change a job before a model sees it."""
        self._handlers: dict[type, Callable[[Any, str | None], None]] = {}
        self._work: dict[asyncio.Task[None], str | None] = {}
        self._bus: Bus | None = None
        self.on(CancelJob, self._cancel)

    def on(self, kind: type[B], handler: Callable[[B, str | None], None]) -> None:
        """Have `handler` called with each body of this kind, and its turn's id. It must not block."""
        self._handlers[kind] = handler

    def send(self, body: AnyBody, turn_id: str | None = None) -> None:
        if self._bus:
            self._bus.send(body, turn_id)

    def start(self, work: Coroutine[Any, Any, None], turn_id: str | None) -> None:
        """Run `work` until it ends, its turn is cancelled, or core goes."""
        task = asyncio.create_task(work)
        self._work[task] = turn_id
        task.add_done_callback(self._work.pop)

    def _cancel(self, _: CancelJob, turn_id: str | None) -> None:
        for task, owner in self._work.items():
            if owner == turn_id and not task.cancelling():
                task.cancel()

    async def run(self) -> None:
        """Serve each core that comes, until cancelled."""
        delays, last_refusal = redial_delays(), ""
        try:
            while True:
                try:
                    if await self._serve(await Bus.connect(self.home, Actor.BROKER)):
                        delays, last_refusal = redial_delays(), ""
                    await asyncio.sleep(next(delays))
                except ProtocolError as error:
                    if str(error) != last_refusal:
                        log.error("the broker cannot talk to core, and will keep trying: %s", error)
                    last_refusal = str(error)
                    await asyncio.sleep(_AFTER_REFUSAL_SECONDS)
        finally:
            for action in self.on_stop:
                await action()

    async def _serve(self, bus: Bus) -> bool:
        """Whether core said anything before it went."""
        self._bus, heard = bus, False
        try:
            async for envelope in bus:
                heard = True
                if handler := self._handlers.get(type(envelope.body)):
                    handler(envelope.body, envelope.turn_id)
        finally:
            for task in self._work:
                task.cancel()
            await asyncio.gather(*self._work, return_exceptions=True)
            self._bus = None
            bus.close()
        return heard
