"""The HTTP and WebSocket server, and its bounds."""

import asyncio
import socket
from collections.abc import Callable
from http import HTTPStatus
from logging import CRITICAL, Logger

from websockets.asyncio.server import ServerConnection, serve
from websockets.http11 import Request, Response

from .gate import Gate
from .page import Page
from .requests import MAX_REQUEST_BYTES

MAX_PAGES = 16
_MAX_VISITS = 64
_MAX_HEAD_BYTES = 64 * 1024


class _Connection(ServerConnection):
    """Until it has passed the gate, it can hold little memory, and makes way for newer ones."""

    _received = 0

    def connection_made(self, transport: asyncio.BaseTransport) -> None:
        super().connection_made(transport)
        _visits[self] = None
        if len(_visits) > _MAX_VISITS:
            del _visits[oldest := next(iter(_visits))]
            oldest.transport.abort()

    def data_received(self, data: bytes) -> None:
        self._received += len(data)
        if self in _visits and self._received > _MAX_HEAD_BYTES:
            self.transport.abort()
        else:
            super().data_received(data)

    def connection_lost(self, exc: Exception | None) -> None:
        _visits.pop(self, None)
        super().connection_lost(exc)


_visits: dict[ServerConnection, None] = {}
"""The connections that are not pages, oldest first."""


async def serve_pages(
    listener: socket.socket, gate: Gate, open_page: Callable[[ServerConnection], Page], log: Logger
) -> None:
    def screen(connection: ServerConnection, request: Request) -> Response | None:
        if response := gate.answer(request):
            return response
        if len(server.connections) >= MAX_PAGES:
            return connection.respond(
                HTTPStatus.SERVICE_UNAVAILABLE, f"{MAX_PAGES} pages are open. Close one."
            )
        return None

    async def handle(connection: ServerConnection) -> None:
        _visits.pop(connection, None)
        try:
            await open_page(connection).serve()
        except Exception:
            log.exception("a page's connection failed")

    # The library's own log would quote a bad request, token and all.
    quiet = Logger("websockets", CRITICAL)
    server = await serve(
        handle,
        sock=listener,
        process_request=screen,
        create_connection=_Connection,
        server_header=None,
        compression=None,
        max_size=MAX_REQUEST_BYTES,
        max_queue=1,
        close_timeout=1,
        logger=quiet,
    )
    try:
        await asyncio.Event().wait()
    finally:
        server.server.close()  # At once, since the plugin may be started again on the same port.
        for connection in (*server.connections, *_visits):
            connection.transport.abort()
