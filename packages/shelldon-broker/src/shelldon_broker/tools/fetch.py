"""`fetch_url`: public addresses only, checked at each redirect and then connected to by number."""

import asyncio
import ipaddress
import socket
import zlib
from collections.abc import Awaitable, Callable, Sequence

import httpx2

from ..tls import tls_context
from .charsets import decode_page
from .readable import readable_text
from .tool import ToolError

Resolver = Callable[[str, int], Awaitable[list[str]]]

MAX_REDIRECTS, MAX_PAGE_BYTES, TIME_LIMIT_SECONDS = 5, 2 * 1024 * 1024, 30
_PART_CHARS = 15_000
_GLOBAL_UNICAST, _NAT64 = ipaddress.ip_network("2000::/3"), ipaddress.ip_network("64:ff9b::/96")
_HEADERS = {
    "User-Agent": "shelldon",
    "Accept": "text/html, text/*, application/json",
    "Accept-Encoding": "gzip",
}


async def resolve(host: str, port: int) -> list[str]:
    found = await asyncio.get_running_loop().getaddrinfo(host, port, type=socket.SOCK_STREAM)
    return list(dict.fromkeys(str(entry[4][0]) for entry in found))


def is_public(written: str) -> bool:
    address = ipaddress.ip_address(written)
    if isinstance(address, ipaddress.IPv6Address):
        if address in _NAT64:
            return is_public(str(ipaddress.IPv4Address(address.packed[-4:])))
        if address not in _GLOBAL_UNICAST or address.sixtofour or address.teredo:
            return False
    return address.is_global and not address.is_multicast and not written.startswith("192.0.0.")


async def fetch(
    written: str, allowed_hosts: Sequence[str], resolver: Resolver = resolve, *, offset: int = 0
) -> str:
    try:
        url = httpx2.URL(written.strip() if "://" in written else f"https://{written.strip()}")
        async with asyncio.timeout(TIME_LIMIT_SECONDS):
            for _ in range(MAX_REDIRECTS + 1):
                answer = await _get(url, await _addresses(url, allowed_hosts, resolver))
                if isinstance(answer, str):
                    return _part(answer, max(offset, 0))
                url = answer
    except TimeoutError:
        raise ToolError(f"The page took more than {TIME_LIMIT_SECONDS} s.") from None
    except (httpx2.HTTPError, httpx2.InvalidURL, OSError, ValueError, OverflowError, zlib.error) as error:
        raise ToolError(f"The page could not be fetched: {str(error) or type(error).__name__}") from None
    raise ToolError(f"The page redirects more than {MAX_REDIRECTS} times.")


def _part(text: str, offset: int) -> str:
    if offset and offset >= len(text):
        raise ToolError(f"The page has only {len(text):,} characters.")
    end = offset + _PART_CHARS
    return text[offset:end] + f"\n[{len(text):,} characters in all. Go on with offset={end}.]" * (
        end < len(text)
    )


async def _addresses(url: httpx2.URL, allowed_hosts: Sequence[str], resolver: Resolver) -> list[str]:
    if url.scheme not in ("http", "https") or not url.host:
        raise ToolError("Only http and https addresses can be fetched.")
    port = url.port or (443 if url.scheme == "https" else 80)
    addresses = await resolver(url.raw_host.decode(), port)
    listed = not {url.host, f"{url.host}:{port}"}.isdisjoint(host.lower() for host in allowed_hosts)
    if not listed and not all(map(is_public, addresses)):
        raise ToolError(
            f"{url.host} is not a public address. The owner may list it in allowed_hosts under [tools]."
        )
    return addresses


async def _get(url: httpx2.URL, addresses: list[str]) -> str | httpx2.URL:
    """The page's text, or where it has moved to."""
    tls = await asyncio.to_thread(tls_context, needed=url.scheme == "https")
    async with httpx2.AsyncClient(
        verify=tls, trust_env=False, timeout=httpx2.Timeout(None, connect=8)
    ) as client:
        for address in addresses:
            request = client.build_request(
                "GET",
                url.copy_with(host=address),
                headers=_HEADERS | {"Host": url.netloc.decode()},
                extensions={"sni_hostname": url.raw_host.decode()},
            )
            try:
                response = await client.send(request, stream=True)
            except (httpx2.ConnectError, httpx2.ConnectTimeout):
                if address == addresses[-1]:
                    raise
                continue
            if response.has_redirect_location:
                return url.join(response.headers["location"])
            return await _text_of(response, url)
    raise ToolError(f"{url.host} has no address.")


async def _text_of(response: httpx2.Response, url: httpx2.URL) -> str:
    kind = response.headers.get("content-type", "text/plain").partition(";")[0].strip().lower()
    if not kind.startswith("text/") and not kind.endswith(("json", "xml")):
        raise ToolError(f"That is not text but {kind[:60]} (HTTP {response.status_code}).")
    # Unpacked here, a bounded piece at a time: a small download can unpack to gigabytes.
    unpacker = zlib.decompressobj(31) if response.headers.get("content-encoding") == "gzip" else None
    data = b""
    async for piece in response.aiter_raw():
        data += unpacker.decompress(piece, MAX_PAGE_BYTES) if unpacker else piece
        if len(data) >= MAX_PAGE_BYTES or (unpacker and unpacker.eof):
            break
    text = decode_page(
        data[:MAX_PAGE_BYTES], response.charset_encoding, is_markup=kind.endswith(("html", "xml"))
    )
    if "html" in kind:
        text = await asyncio.to_thread(readable_text, text, str(url))
    if len(data) >= MAX_PAGE_BYTES:
        text += f"\n[Only the first {MAX_PAGE_BYTES >> 20} MB were fetched.]"
    if response.is_error:
        raise ToolError(f"HTTP {response.status_code}: {text[:500]}")
    return text
