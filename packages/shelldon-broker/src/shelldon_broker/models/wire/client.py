"""One provider's SDK client. Bodies go in and come out as bytes: the SDKs' typed models cost RAM and time."""

import time
from collections.abc import AsyncIterator, Mapping
from contextlib import aclosing, asynccontextmanager, suppress
from email.utils import parsedate_to_datetime
from typing import Any

import httpx2

from shelldon_contracts.bodies.brain import Provider

from ...tls import tls_context
from ..faults import Fault, Kind, classify
from ..keys import Access
from .sdk import sdk_name

_CONNECT_SECONDS = 10.0
_KEEP_ALIVE_SECONDS = 90.0
_MAX_ERROR_BYTES = 64 * 1024
_NO_KEY = "none"  # Given no key, an SDK would look for one of its own.


class Client:
    def __init__(self, provider: Provider, base_url: str, access: Access) -> None:
        """Blocks, so call it in a thread."""
        self._http = httpx2.AsyncClient(
            verify=tls_context(needed=base_url.lower().startswith("https:")),
            proxy=access.proxy or None,
            trust_env=False,
            follow_redirects=False,
            limits=httpx2.Limits(max_keepalive_connections=1, keepalive_expiry=_KEEP_ALIVE_SECONDS),
            event_hooks={"response": [_bound_error_body]},
        )
        options: dict[str, Any] = {
            "api_key": access.key or _NO_KEY,
            "base_url": base_url,
            "default_headers": provider.headers,
            "http_client": self._http,
            "max_retries": 0,
            "timeout": httpx2.Timeout(None, connect=_CONNECT_SECONDS),
        }
        self._sdk: Any
        if sdk_name(provider) == "anthropic":
            from anthropic._client import AsyncAnthropic

            self._sdk = AsyncAnthropic(open_telemetry=False, **options)
        else:
            from openai._client import AsyncOpenAI

            self._sdk = AsyncOpenAI(**options)

    @asynccontextmanager
    async def post(self, path: str, **request: Any) -> AsyncIterator[AsyncIterator[bytes]]:
        """The reply's bytes. Leaving before their end closes the connection, which stops the model."""
        try:
            response = await self._sdk.post(path, cast_to=httpx2.Response, stream=True, **request)
        except Exception as error:  # noqa: BLE001 - whatever an SDK raises moves the chain on
            raise _fault_of(error) from None
        async with aclosing(response), aclosing(response.aiter_bytes()) as data:
            yield data

    async def close(self) -> None:
        await self._http.aclose()


class _Bounded(httpx2.AsyncByteStream):
    def __init__(self, stream: httpx2.AsyncByteStream) -> None:
        self._stream = stream

    async def __aiter__(self) -> AsyncIterator[bytes]:
        size = 0
        async for data in self._stream:
            yield data
            if (size := size + len(data)) > _MAX_ERROR_BYTES:
                return

    async def aclose(self) -> None:
        await self._stream.aclose()


async def _bound_error_body(response: httpx2.Response) -> None:
    """The SDKs read an error to its end, however long it is."""
    if not response.is_success and isinstance(response.stream, httpx2.AsyncByteStream):
        response.stream = _Bounded(response.stream)


def _fault_of(error: Exception) -> Fault:
    response = getattr(error, "response", None)
    if isinstance(response, httpx2.Response):
        status, text = response.status_code, response.text
        return Fault(
            classify(status, text), f"HTTP {status}: {text}", _retry_after(response.headers), free=True
        )
    cause = error.__cause__ or error
    if isinstance(cause, httpx2.ConnectError | httpx2.ConnectTimeout | httpx2.ProxyError):
        kind = Kind.UNTRUSTED if "CERTIFICATE_VERIFY_FAILED" in str(cause) else Kind.UNREACHABLE
        return Fault(kind, repr(cause), free=True)
    if isinstance(cause, httpx2.LocalProtocolError | UnicodeError):
        return Fault(Kind.REQUEST, f"its headers cannot be sent ({type(cause).__name__})", free=True)
    return Fault(Kind.BROKEN, repr(cause))


def _retry_after(headers: Mapping[str, str]) -> float | None:
    value = headers.get("retry-after", "")
    with suppress(ValueError):
        return max(0.0, float(value))
    with suppress(ValueError, OverflowError):
        return max(0.0, parsedate_to_datetime(value).timestamp() - time.time())
    return None
