"""The owner's queries and changes, as the command line makes them."""

import asyncio
import inspect
import logging
from collections.abc import Callable
from typing import Any

import msgspec

from shelldon_contracts.bodies.link import Answer, Query
from shelldon_contracts.bus.envelope import Envelope
from shelldon_contracts.errors import OwnerError

from .hub import Hub, Peer

log = logging.getLogger("shelldon")


class Queries:
    def __init__(self, hub: Hub) -> None:
        self.loaders: dict[str, Callable[[], object]] = {}
        """By the first word of a query's name, what adds it on first use."""
        self._handlers: dict[str, Callable[..., Any]] = {}
        self._running: set[asyncio.Task[None]] = set()
        hub.on(Query, self._on_query)

    def add(self, name: str, handler: Callable[..., Any]) -> None:
        """The handler may be async. Arguments are checked against its annotations."""
        self._handlers[name] = handler

    def _on_query(self, peer: Peer, query: Query, envelope: Envelope) -> None:
        task = asyncio.create_task(self._answer(peer, query, envelope.id))
        self._running.add(task)
        task.add_done_callback(self._running.discard)

    async def _answer(self, peer: Peer, query: Query, query_id: str) -> None:
        try:
            peer.send(Answer(query_id, await self.run(query)))
        except OwnerError as error:
            peer.send(Answer(query_id, error=str(error)))
        except Exception as error:
            log.exception("the query '%s' failed", query.name)
            peer.send(Answer(query_id, error=f"That failed in core ({error!r}). See `shelldon logs`."))

    async def run(self, query: Query) -> Any:
        if load := self.loaders.get(query.name.partition("-")[0]):
            load()
        if (handler := self._handlers.get(query.name)) is None:
            raise OwnerError(
                f"Core knows no query '{query.name}'. Restart the pet, or upgrade shelldon-core."
            )
        signature = inspect.signature(handler)
        try:
            arguments = {
                name: msgspec.convert(value, signature.parameters[name].annotation)
                for name, value in signature.bind(**query.arguments).arguments.items()
            }
        except (TypeError, msgspec.ValidationError) as error:
            raise OwnerError(f"The query '{query.name}' has wrong arguments: {error}.") from None
        data = handler(**arguments)
        return await data if inspect.isawaitable(data) else data
