"""The address policy, with an injected resolver and a server on loopback."""

import asyncio
import gzip
import re
import threading
from contextlib import suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest

from shelldon_broker.tools.fetch import fetch, is_public
from shelldon_broker.tools.tool import ToolError

PAGE = "<title>T</title><script>x()</script><p>Caf&eacute; <b>au</b>\nlait</p><li>one<li>two"
LONG = "".join(f"é{n}\n" for n in range(8000))


class Site(BaseHTTPRequestHandler):
    def do_GET(self):
        self.server.hosts.append(self.headers["Host"])
        port = self.server.server_port
        status, headers, body = {
            "/docs/page": (200, {"Content-Type": self.server.kind}, self.server.page),
            "/": (200, {"Content-Type": "text/html"}, PAGE.encode()),
            "/latin": (200, {"Content-Type": "text/plain; charset=latin-1"}, b"caf\xe9"),
            "/image": (200, {"Content-Type": "image/png"}, b"..."),
            "/bomb": (
                200,
                {"Content-Encoding": "gzip"},
                gzip.compress(b"a" * 30_000_000, 1) if "bomb" in self.path else b"",
            ),
            "/away": (302, {"Location": f"http://inner.test:{port}/"}, b""),
            "/file": (302, {"Location": "file:///nothing"}, b""),
            "/loop": (302, {"Location": "/loop"}, b""),
        }[self.path]
        self.send_response(status)
        for name, value in headers.items():
            self.send_header(name, value)
        self.end_headers()
        with suppress(ConnectionError):
            self.wfile.write(body)


@pytest.fixture
def site():
    with ThreadingHTTPServer(("127.0.0.1", 0), Site) as server:
        server.hosts, server.lookups, server.kind, server.page = [], [], "", b""

        async def resolver(host, port):
            server.lookups.append(host)
            return ["127.0.0.1"]

        server.get = lambda path, allowed=("site.test",), **options: asyncio.run(
            fetch(f"http://site.test:{server.server_port}{path}", allowed, resolver, **options)
        )

        def show(page, kind="text/html", **options):
            server.page, server.kind = page, kind
            return server.get("/docs/page", **options)

        server.show = show
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        yield server
        server.shutdown()


def test_it_connects_to_the_address_that_it_checked(site):
    assert site.get("/") == "T\nCafé au lait\none\ntwo"
    assert (site.lookups, site.hosts) == (["site.test"], [f"site.test:{site.server_port}"])
    assert site.get("/latin") == "café"
    assert len(site.get("/bomb")) < 16_000


@pytest.mark.parametrize(
    ("head", "text", "encoding", "kind"),
    [
        ('<meta charset="windows-1251">', "Привет", "cp1251", "text/html"),
        (
            "<META http-equiv=Content-Type content='text/html; charset=Shift_JIS'>",
            "日本①",
            "cp932",
            "text/html",
        ),
        ('<?xml version="1.0" encoding="koi8-r"?>', "Привет", "koi8-r", "application/xhtml+xml"),
        ("<meta charset=iso-8859-1>", "“café”", "cp1252", "text/html"),
        ("<meta charset=koi8-r>", "café", "utf-8", "text/html; charset=utf-8"),
        ("<meta charset=utf-16>", "café", "utf-8", "text/html"),
        ("<meta charset=punycode>", "café", "utf-8", "text/html; charset=hex"),
        ("", "café", "utf-16", "text/html; charset=latin-1"),
        ("", "café", "utf-8-sig", "text/plain"),
        ("", "café noir", "cp1252", "text/plain"),
    ],
)
def test_a_page_is_read_in_its_own_encoding(site, head, text, encoding, kind):
    assert site.show(f"{head}{text}".encode(encoding), kind) == text


def test_code_keeps_its_shape_and_links_their_addresses(site):
    page = b"""<p>See  <a href="../a?b=1&amp;c">the <b>guide</b></a>, <a href="#top">top</a>
    <a href="javascript:x()">go</a> <a href="http://[">bad</a><a href="/logo"><img></a>
    <pre>\r\ndef f():\r\n    <span>return</span>  1<br>\n\tf()</pre><p>The   end"""
    assert site.show(page) == (
        f"See [the guide](http://site.test:{site.server_port}/a?b=1&c), top go bad\n"
        "def f():\n    return  1\n\n\tf()\nThe end"
    )
    assert site.show(b"<base href='https://b.test/c/'><a href=d>e</a>") == "[e](https://b.test/c/d)"


def test_a_long_page_is_read_in_parts(site):
    read, offset = "", 0
    while note := re.search(
        r"\n\[.*offset=(\d+).\]$", part := site.show(LONG.encode(), "text/plain", offset=offset)
    ):
        read, offset = read + part[: note.start()], int(note[1])
    assert offset and read + part == LONG
    with pytest.raises(ToolError, match="only"):
        site.show(b"short", offset=99)


@pytest.mark.parametrize(
    ("path", "allowed", "complaint", "requests"),
    [
        ("/", (), "site.test is not a public", 0),
        ("/", ("site.test:1",), "not a public", 0),
        ("/away", ("site.test",), "inner.test is not a public", 1),
        ("/file", ("site.test",), "Only http", 1),
        ("/loop", ("site.test",), "redirects", 6),
        ("/image", ("site.test",), "not text", 1),
    ],
)
def test_refusals(site, path, allowed, complaint, requests):
    with pytest.raises(ToolError, match=complaint):
        site.get(path, allowed)
    assert len(site.hosts) == requests


def test_which_addresses_are_public():
    """Pure arithmetic: nothing is connected to."""
    private = (
        "0.0.0.0 10.1.1.1 100.64.0.1 127.0.0.2 169.254.1.1 172.16.0.1 192.168.0.1 224.0.0.1 :: ::1 fe80::1"
    )
    private += " fd00::1 ff02::1 ::ffff:10.0.0.1 64:ff9b::a00:1 2002:a00:1:: fec0::1"
    assert not any(map(is_public, private.split()))
    assert all(map(is_public, ["11.0.0.1", "2600::1", "64:ff9b::b00:1"]))
