"""The pages that are open, and delivering to them."""

import asyncio
import os
from collections.abc import Callable
from contextlib import suppress
from typing import Any, Protocol

from shelldon_contracts import Outgoing, RoomClosed, ServiceTrouble

ROOM = "dashboard"
RETURN_SECONDS = 20.0
"""A reply waits this long for a page that is reloading or reconnecting, before it goes elsewhere."""
_MOMENT_SECONDS, _SHOW_SECONDS = 1.0, 10.0


class Listener(Protocol):
    def tell(self, kind: str, **news: Any) -> None: ...

    def drop(self) -> None: ...


class Audience:
    def __init__(self) -> None:
        self._pages: set[Listener] = set()
        self._last_left = asyncio.get_running_loop().time()
        self._stirred = asyncio.Event()
        self._sending: tuple[Outgoing, str] | None = None

    def join(self, page: Listener) -> None:
        self._pages.add(page)
        self._offer(page)
        self._stirred.set()

    def leave(self, page: Listener) -> None:
        if page in self._pages:
            self._pages.remove(page)
            self._last_left = asyncio.get_running_loop().time()
            self._stirred.set()

    def tell(self, kind: str, **news: Any) -> None:
        for page in self._pages:
            page.tell(kind, **news)

    def shown(self, message_id: str) -> None:
        if self._sending and self._sending[1] == message_id:
            self._sending = None
            self._stirred.set()

    async def deliver(self, message: Outgoing) -> None:
        """Returns once a page has shown it. A second try keeps the id, so that no page shows it twice."""
        if not (self._sending and self._sending[0] == message):
            self._sending = message, os.urandom(8).hex()
            for page in self._pages:
                self._offer(page)
        if not message.unasked:
            await self._until(lambda: self._pages or not self._sending, _MOMENT_SECONDS)
        await self._until(lambda: not (self._pages and self._sending), _SHOW_SECONDS)
        if not self._sending:
            return
        for page in list(self._pages):  # A sleeping phone keeps its socket, and shows nothing.
            page.drop()
            self.leave(page)
        if message.unasked or asyncio.get_running_loop().time() - self._last_left > RETURN_SECONDS:
            self._sending = None
            raise RoomClosed
        raise ServiceTrouble("No page is open, so a reply waits.")

    def _offer(self, page: Listener) -> None:
        if self._sending:
            message, message_id = self._sending
            page.tell(
                "message",
                id=message_id,
                text=message.text,
                verbatim=message.verbatim,
                choices=message.choices,
            )

    async def _until(self, condition: Callable[[], object], seconds: float) -> None:
        with suppress(TimeoutError):
            async with asyncio.timeout(seconds):
                while not condition():
                    self._stirred.clear()
                    await self._stirred.wait()
