"""The dashboard as a transport: every open page is the owner's one room."""

import os
import socket
import sys
from collections.abc import Sequence
from contextlib import suppress
from importlib import import_module
from types import ModuleType

from shelldon_contracts import Capabilities, CommandInfo, Inbox, Outgoing, Pet, ServiceTrouble, Transport

from .audience import Audience
from .settings import Settings


class Dashboard(Transport):
    capabilities = Capabilities(
        streaming=True, draft_seconds=0.06, buttons=True, attachments=True, vault=False
    )

    def __init__(self, pet: Pet) -> None:
        super().__init__(pet)
        self._audience = Audience()
        self._commands: Sequence[CommandInfo] = ()

    async def receive(self, inbox: Inbox) -> None:
        settings = self.pet.settings(Settings)
        with _listen(settings) as listener:
            # Late, since a probe imports this module only for the manifest.
            _import_websockets_lightly()
            from websockets.asyncio.server import ServerConnection

            from .feeds import Feeds
            from .gate import Gate
            from .link import token_in
            from .page import Page
            from .server import serve_pages

            def open_page(connection: ServerConnection) -> Page:
                page = Page(connection, self.pet, inbox, self._audience, feeds)
                page.tell("commands", commands=self._commands)
                return page

            gate, feeds = Gate(settings, token_in(self.pet.folder)), Feeds(self.pet)
            inbox.connected()
            await serve_pages(listener, gate, open_page, self.pet.log)

    async def send(self, message: Outgoing) -> None:
        await self._audience.deliver(message)

    async def draft(self, room: str, text: str) -> None:
        self._audience.tell("draft", text=text)

    async def typing(self, room: str) -> None:
        self._audience.tell("typing")

    async def show_commands(self, commands: Sequence[CommandInfo]) -> None:
        self._commands = commands
        self._audience.tell("commands", commands=commands)


def _import_websockets_lightly() -> None:
    """It imports `importlib.metadata`, which holds over 1 MB, and its releases never use it."""
    if (unused := "importlib.metadata") not in sys.modules:
        sys.modules[unused] = ModuleType(unused)
        try:
            with suppress(AttributeError, ImportError):  # This one does, so it gets the real one later.
                import_module("websockets")
        finally:
            del sys.modules[unused]


def _listen(settings: Settings) -> socket.socket:
    family = socket.AF_INET6 if ":" in settings.address else socket.AF_INET
    try:
        return socket.create_server(
            (settings.address, settings.port), family=family, dualstack_ipv6=settings.address == "::"
        )
    except OSError as error:
        raise ServiceTrouble(
            f"It cannot listen on {settings.host}, port {settings.port}: {os.strerror(error.errno or 0)}. "
            "Choose another with: shelldon plugins configure web"
        ) from None
