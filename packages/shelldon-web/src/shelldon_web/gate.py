"""Who may come in. Every request passes here, and all but the socket's are answered here."""

import hmac
import time
import zlib
from http import HTTPStatus
from ipaddress import ip_address
from pathlib import Path
from urllib.parse import parse_qs, urlsplit

from websockets.datastructures import Headers
from websockets.http11 import Request, Response

from shelldon_contracts import Allowance

from .link import own_names
from .settings import Settings

_STATIC = Path(__file__).with_name("static")
_TYPES = {".html": "text/html", ".css": "text/css", ".js": "text/javascript", ".svg": "image/svg+xml"}
_COOKIE_SECONDS = 365 * 86_400
_ALWAYS = {
    "Connection": "close",
    "Content-Security-Policy": (
        "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self' data:; connect-src 'self'; "
        "base-uri 'none'; form-action 'none'; frame-ancestors 'none'; require-trusted-types-for 'script'"
    ),
    "Cross-Origin-Opener-Policy": "same-origin",
    "Cross-Origin-Resource-Policy": "same-origin",
    "Referrer-Policy": "no-referrer",
    "X-Content-Type-Options": "nosniff",
}


class Gate:
    def __init__(self, settings: Settings, token: str) -> None:
        self._token = token
        # A browser gives all ports of a host the same cookies, and two pets must not sign each other out.
        self._cookie = f"shelldon-{settings.port}"
        self._session = hmac.new(token.encode(), b"cookie", "sha256").hexdigest()
        self._names = {"localhost", *own_names(), *(name.lower() for name in settings.names)}
        self._files = {f"/{path.name}": path for path in _STATIC.iterdir() if path.suffix in _TYPES}
        self._files["/"] = self._files.pop("/index.html")
        # Apart, so that strangers cannot lock the owner out.
        self._strangers, self._owner = Allowance(20, 1), Allowance(400, 40)

    def answer(self, request: Request) -> Response | None:
        """None lets it open a socket."""
        path, _, query = request.path.partition("?")
        by_link = path == "/" and _same(parse_qs(query).get("token", [""])[0], self._token)
        refusal = self._refusal(request, by_link)
        if not (self._strangers if refusal else self._owner).take(time.monotonic()):
            return _response(HTTPStatus.TOO_MANY_REQUESTS, "Too many requests. Wait.", {"Retry-After": "1"})
        if refusal:
            return refusal
        if request.method != "GET":
            return _response(HTTPStatus.METHOD_NOT_ALLOWED, "Only GET is served.", {"Allow": "GET"})
        if by_link:
            cookie = (
                f"{self._cookie}={self._session}; Max-Age={_COOKIE_SECONDS}; Path=/; HttpOnly; SameSite=Lax"
            )
            return _response(HTTPStatus.SEE_OTHER, "", {"Location": "/", "Set-Cookie": cookie})
        if path == "/socket":
            return None
        if path not in self._files:
            return _response(HTTPStatus.NOT_FOUND, "There is no such page.")
        return _file(self._files[path], request)

    def _refusal(self, request: Request, by_link: bool) -> Response | None:
        hosts, origins = (request.headers.get_all(name) for name in ("Host", "Origin"))
        if len(hosts) != 1 or not self._is_ours(hosts[0]):
            words = (
                "I do not answer to that host name. If it is yours, add it to `names` under [plugins.web]."
            )
            return _response(HTTPStatus.FORBIDDEN, words)
        if (origins or request.path.startswith("/socket")) and origins not in (
            [f"http://{hosts[0]}"],
            [f"https://{hosts[0]}"],
        ):
            return _response(HTTPStatus.FORBIDDEN, "Only the dashboard's own page may ask that.")
        cookies = (each.strip() for line in request.headers.get_all("Cookie") for each in line.split(";"))
        if not (by_link or any(_same(each, f"{self._cookie}={self._session}") for each in cookies)):
            return _response(HTTPStatus.UNAUTHORIZED, "Open the link that `shelldon web` prints.")
        return None

    def _is_ours(self, host: str) -> bool:
        """Another site can point a name of its own at this machine, but it cannot own an address here."""
        try:
            name = urlsplit(f"//{host}").hostname or ""
            return name in self._names or bool(ip_address(name))
        except ValueError:
            return False


def _same(given: str, wanted: str) -> bool:
    return hmac.compare_digest(given.encode(errors="replace"), wanted.encode())


def _file(path: Path, request: Request) -> Response:
    text = path.read_text(encoding="utf-8")
    tag = f'"{zlib.crc32(text.encode()):x}"'
    headers = {"Content-Type": f"{_TYPES[path.suffix]}; charset=utf-8", "Cache-Control": "private, no-cache"}
    if tag in request.headers.get_all("If-None-Match"):
        return _response(HTTPStatus.NOT_MODIFIED, "", headers | {"ETag": tag})
    return _response(HTTPStatus.OK, text, headers | {"ETag": tag})


def _response(status: HTTPStatus, text: str, headers: dict[str, str] | None = None) -> Response:
    body = text.encode()
    usual = {"Content-Type": "text/plain; charset=utf-8", "Cache-Control": "no-store"}
    length = {} if status is HTTPStatus.NOT_MODIFIED else {"Content-Length": str(len(body))}
    return Response(status, status.phrase, Headers(_ALWAYS | usual | length | (headers or {})), body)
