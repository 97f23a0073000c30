"""A strict, scripted stand-in for a model provider, in both wire formats."""

import json
import select
import socket
import threading
import time
from collections import deque
from collections.abc import Callable
from contextlib import suppress
from email import message_from_bytes
from functools import partial
from http.server import BaseHTTPRequestHandler
from typing import Self, TypeAlias

from .model_request import Api, ModelRequest
from .model_rules import Refusal, Rules
from .model_script import Reply
from .model_streams import error_body, event, keep_alive, stream

Scripted: TypeAlias = str | Reply | Callable[[ModelRequest], str | Reply]

_PATHS: dict[str, Api] = {"/v1/chat/completions": "openai", "/v1/messages": "anthropic"}
_OVERFLOWS = {
    "openai": {"message": "The input exceeds the context window.", "code": "context_length_exceeded"},
    "anthropic": {"message": "prompt is too long"},
}
_POLL_SECONDS = 0.01
_AUDIO_ENDINGS = (".ogg", ".mp3", ".m4a", ".wav", ".webm", ".flac")


class ModelServer:
    """Serves on loopback inside a `with` block, which fails at its end if `rejected` is not empty.

    With a `key`, no other is taken. A prompt of more than `context_limit` characters is answered as too
    long, which counts in `overflows` and not as a rejection.
    """

    def __init__(self, key: str | None = None, *, context_limit: int | None = None) -> None:
        self.key = key
        self.context_limit = context_limit
        self.default: Scripted = "Hello!"
        self.requests: list[ModelRequest] = []
        self.transcripts: dict[bytes, str] = {}
        """The words in each recording that it can make out."""
        self.rejected: list[str] = []
        self.overflows = 0
        self.connections = 0
        self.disconnects = 0
        """Clients that hung up before their reply had ended."""
        self._script: deque[Scripted] = deque()
        self._rules = Rules()
        self._changed = threading.Condition()
        self._open: set[socket.socket] = set()
        self._closing = False

    def __enter__(self) -> Self:
        self._listener = socket.create_server(("127.0.0.1", 0))
        self._port = self._listener.getsockname()[1]
        self._acceptor = threading.Thread(target=self._accept, daemon=True)
        self._acceptor.start()
        return self

    def __exit__(self, failure: type[BaseException] | None, *_: object) -> None:
        self._closing = True
        self._listener.shutdown(socket.SHUT_RDWR)
        self._acceptor.join()
        self._listener.close()
        for connection in self._open.copy():
            with suppress(OSError):
                connection.shutdown(socket.SHUT_RDWR)
        if self.rejected and failure is None:
            raise AssertionError(f"the model server rejected requests: {self.rejected}")

    def base_url(self, api: Api = "openai") -> str:
        return f"http://127.0.0.1:{self._port}" + {"openai": "/v1", "anthropic": ""}[api]

    def script(self, *replies: Scripted) -> None:
        """Queue replies, one for each accepted request. When they run out, `default` answers."""
        self._script.extend(replies)

    def wait_for_requests(self, count: int, timeout: float = 45) -> None:
        self._wait_for(lambda: len(self.requests), count, "requests", timeout)

    def wait_for_disconnects(self, count: int, timeout: float = 45) -> None:
        self._wait_for(lambda: self.disconnects, count, "disconnects", timeout)

    def _wait_for(self, seen: Callable[[], int], count: int, what: str, timeout: float) -> None:
        with self._changed:
            if not self._changed.wait_for(lambda: seen() >= count, timeout):
                raise AssertionError(f"saw {seen()} of {count} {what}; rejected: {self.rejected}")

    def _accept(self) -> None:
        with suppress(OSError):  # The listener was shut down.
            while True:
                connection, _ = self._listener.accept()
                self.connections += 1
                self._open.add(connection)
                threading.Thread(target=self._converse, args=(connection,), daemon=True).start()

    def _converse(self, connection: socket.socket) -> None:
        with connection, suppress(OSError):
            _Exchange(connection, self)
        self._open.discard(connection)

    def _reject(self, status: int, reason: str) -> Reply:
        self.rejected.append(reason)
        return Reply(status=status, error=reason)

    def _choose_reply(self, path: str, request: ModelRequest) -> Reply:
        if path not in _PATHS:
            return self._reject(404, f"there is nothing at {path}")
        offered = request.headers.get("x-api-key") or request.headers.get("authorization", "")
        if self.key is not None and offered.removeprefix("Bearer ") != self.key:
            return self._reject(401, "the API key is wrong")
        try:
            self._rules.check(request)
        except Refusal as refusal:
            return self._reject(400, str(refusal))
        with self._changed:
            if self.context_limit is not None and len(request.text) > self.context_limit:
                self.overflows += 1
                return Reply(status=400, error=_OVERFLOWS[request.api])
            scripted = self._script.popleft() if self._script else self.default
            self.requests.append(request)
            self._changed.notify_all()
        try:
            reply = scripted(request) if callable(scripted) else scripted
        except Exception as error:  # noqa: BLE001 - on this thread it would not fail the test
            return self._reject(500, f"the script raised {error!r}")
        return Reply(reply) if isinstance(reply, str) else reply

    def _count_disconnect(self) -> None:
        with self._changed:
            self.disconnects += not self._closing
            self._changed.notify_all()


class _Exchange(BaseHTTPRequestHandler):
    """Serves one connection until it closes."""

    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def __init__(self, connection: socket.socket, model: ModelServer) -> None:
        self._model = model
        super().__init__(connection, ("127.0.0.1", 0), None)  # type: ignore[arg-type]

    def log_message(self, format: str, *args: object) -> None:
        """Keep the tests' output clean."""

    def do_POST(self) -> None:
        length = int(self.headers.get("content-length", 0))
        raw = self.rfile.read(length)
        if len(raw) < length:
            raise ConnectionResetError
        # A client that takes this server for its proxy sends the whole URL.
        path = "/" + self.path.split("/", 3)[-1] if "://" in self.path else self.path
        headers = {name.lower(): value for name, value in self.headers.items()}
        if path == "/v1/audio/transcriptions":
            self._transcribe(headers["content-type"], raw)
            return
        request = ModelRequest(_PATHS.get(path, "openai"), headers, raw)
        reply = self._model._choose_reply(path, request)
        try:
            self._wait(reply.gate)
            if reply.status == 200 and reply.body is None:
                self._stream(request, reply)
            else:
                body = (
                    json.dumps(error_body(request.api, reply)) if reply.body is None else reply.body
                ).encode()
                self._begin(reply, {"content-type": "application/json", "content-length": str(len(body))})
                self.wfile.write(body)
        except OSError:
            self._model._count_disconnect()
            raise

    def _transcribe(self, content_type: str, raw: bytes) -> None:
        form = message_from_bytes(f"content-type: {content_type}\n\n".encode() + raw)
        files = [part for part in form.walk() if part.get_filename("").endswith(_AUDIO_ENDINGS)]
        text = self._model.transcripts.get(files[0].get_payload(decode=True)) if files else None  # type: ignore[arg-type]
        body = json.dumps({"text": text} if text else {"error": {"message": "Invalid file format."}}).encode()
        self._begin(Reply(status=200 if text else 400), {"content-length": str(len(body))})
        self.wfile.write(body)

    def _begin(self, reply: Reply, headers: dict[str, str]) -> None:
        self.send_response(reply.status)
        for name, value in (headers | {name.lower(): v for name, v in reply.headers.items()}).items():
            self.send_header(name, value)
        self.end_headers()

    def _stream(self, request: ModelRequest, reply: Reply) -> None:
        pieces = stream(request, reply, partial(self._model._rules.sign, request))
        holds = [piece.holds for piece in pieces]
        first = next((holds.index(kind) for kind in ("text", "other") if kind in holds), 0)
        self._begin(reply, {"content-type": "text/event-stream", "transfer-encoding": "chunked"})
        for number, piece in enumerate(pieces):
            if reply.delay and number > first:
                time.sleep(reply.delay)
            self._send(piece.data)
            if number == first:
                self._wait(reply.pause, keep_alive(request.api) if reply.keep_alive else b"")
                if reply.cut:
                    break
        if reply.cut == "error":
            self._send(event(request.api, error_body(request.api, reply)))
        if reply.cut == "drop":
            self.close_connection = True
        else:
            self._send(b"")

    def _send(self, chunk: bytes) -> None:
        self.wfile.write(b"%x\r\n%s\r\n" % (len(chunk), chunk))

    def _wait(self, signal: threading.Event | None, filler: bytes = b"") -> None:
        while signal and not signal.wait(_POLL_SECONDS):
            # A client that awaits its reply sends nothing, so a readable socket is a closed one.
            if select.select([self.connection], [], [], 0)[0]:
                raise ConnectionResetError
            if filler:
                self._send(filler)
