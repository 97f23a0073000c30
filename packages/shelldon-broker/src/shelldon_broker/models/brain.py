"""One provider of the chain: how to reach it, and what has been learnt about it."""

import asyncio
from collections.abc import AsyncIterator, Callable
from contextlib import AsyncExitStack, asynccontextmanager
from typing import TYPE_CHECKING

from shelldon_contracts.bodies.brain import EMBEDDED, Progress, Provider
from shelldon_contracts.errors import OwnerError
from shelldon_contracts.home import Home

from .faults import Fault, Kind
from .keys import Access
from .rest import Rest
from .wire.sdk import load_sdk, sdk_name

if TYPE_CHECKING:
    from ..embedded import EmbeddedBrain
    from .wire.client import Client


class Brain:
    def __init__(self, home: Home, provider: Provider, access: Access) -> None:
        self.provider = provider
        self.access = access
        self.begins_in_thought = False
        """Its text has begun with reasoning that only a closing tag gave away."""
        self._home = home
        self._embedded: EmbeddedBrain | None = None
        self._client: Client | None = None
        self._client_for: tuple[str, Access] | None = None
        self._users = 0
        self._retired = False
        self.forget()

    def forget(self) -> None:
        self.room: int | None = None
        """The size of prompt that fitted after a longer one had not."""
        self.takes_schemas = True
        self.recover()

    def recover(self) -> None:
        self.rest = Rest()
        self.fault: Fault | None = None

    @property
    def trouble(self) -> str:
        return self.access.problem or (self.describe(self.fault) if self.fault else "")

    def describe(self, fault: Fault) -> str:
        provider = self.provider
        kind = Kind.NO_KEY if fault.kind is Kind.KEY and not provider.key_names else fault.kind
        key = " or ".join(provider.key_names)
        words = kind.value.words.format(
            name=provider.name, model=provider.model, key=key, detail=fault.detail
        )
        return f"{provider.name} {words}"

    @asynccontextmanager
    async def connected(self, on_progress: Callable[[Progress], None]) -> AsyncIterator["Client"]:
        self._users += 1
        try:
            async with AsyncExitStack() as stack:
                base_url, access = self.provider.base_url, self.access
                try:
                    if self.provider.api == EMBEDDED:
                        endpoint = await stack.enter_async_context(self._engine().serving(on_progress))
                        base_url, access = endpoint.base_url, Access(endpoint.key)
                    client = await self._client_at(base_url, access)
                except Exception as error:  # noqa: BLE001 - such as a bad proxy; the next provider may do
                    words = str(error) if isinstance(error, OwnerError) else repr(error)
                    raise Fault(Kind.CANNOT_START, words) from None
                yield client
        finally:
            self._users -= 1
            if self._retired:
                await self.retire()

    async def retire(self) -> None:
        """Let go of its connection and child, once no call is using them."""
        self._retired = True
        if self._users:
            return
        embedded, client = self._embedded, self._client
        self._embedded = self._client = None
        if embedded:
            embedded.close()
        if client:
            await client.close()

    def _engine(self) -> "EmbeddedBrain":
        if self._embedded is None:
            from ..embedded import EmbeddedBrain

            self._embedded = EmbeddedBrain(self._home, self.provider)
        return self._embedded

    async def _client_at(self, base_url: str, access: Access) -> "Client":
        if self._client and self._client_for == (base_url, access):
            return self._client
        stale = self._client
        client = await asyncio.to_thread(self._new_client, base_url, access)
        self._client, self._client_for = client, (base_url, access)
        if stale:
            await stale.close()
        return client

    def _new_client(self, base_url: str, access: Access) -> "Client":
        load_sdk(sdk_name(self.provider))
        from .wire.client import Client

        return Client(self.provider, base_url, access)
