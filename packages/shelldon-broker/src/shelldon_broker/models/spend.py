"""Asking core before each call, and telling it afterwards what the call used."""

import asyncio
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager

from msgspec import Struct

from shelldon_contracts.bodies.brain import Failure, Grant, Price, Provider, Reserve, Settle
from shelldon_contracts.bus.envelope import new_id

from ..broker import Broker

# Prose takes about four bytes a token. These err on the dear side.
_BYTES_PER_TOKEN_AT_WORST = 2
_BYTES_PER_TOKEN_ESTIMATED = 3
_CACHE_WRITE_SURCHARGE = 0.25


class Usage(Struct):
    input: int = 0
    """The whole prompt. Cache reads count at the full price, as discounts differ between providers."""
    output: int = 0
    cache_writes: int = 0

    def cost(self, price: Price) -> float:
        charged_input = self.input + self.cache_writes * _CACHE_WRITE_SURCHARGE
        return (charged_input * price.input + self.output * price.output) / 1e6


def estimate_tokens(size: int) -> int:
    return -(-size // _BYTES_PER_TOKEN_ESTIMATED)


class SpendRefused(Exception):
    def __init__(self, failure: Failure) -> None:
        self.failure = failure


class Spend:
    def __init__(self, broker: Broker) -> None:
        self._broker = broker
        self._awaited: dict[str, asyncio.Future[Grant]] = {}
        broker.on(Grant, self._on_grant)

    def _on_grant(self, grant: Grant, _: str | None) -> None:
        if (answer := self._awaited.get(grant.call_id)) and not answer.done():
            answer.set_result(grant)

    @asynccontextmanager
    async def reserved(self, turn_id: str | None, provider: Provider, size: int) -> AsyncIterator[Usage]:
        """Hold the worst cost of a request of `size` bytes, and settle for the usage that is filled in."""
        call_id, used, refusal = new_id(), Usage(), None
        tokens = size // _BYTES_PER_TOKEN_AT_WORST
        worst = Usage(tokens, provider.max_tokens, cache_writes=tokens).cost(provider.price)
        self._awaited[call_id] = asyncio.get_running_loop().create_future()
        self._broker.send(Reserve(call_id, provider.name, worst), turn_id)
        try:
            if refusal := (await self._awaited[call_id]).refusal:
                raise SpendRefused(refusal)
            yield used
        finally:
            del self._awaited[call_id]
            # Also when cancelled before the answer: core may have granted it meanwhile.
            if not refusal:
                self._broker.send(
                    Settle(call_id, used.input, used.output, used.cost(provider.price)), turn_id
                )
