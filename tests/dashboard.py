"""The dashboard from outside: a page without a browser, and a real browser."""

import http.client
import json
import shutil
import threading
from contextlib import closing, contextmanager, suppress
from itertools import count
from urllib.parse import urlsplit

from harness import PATIENCE, require, until
from websockets.exceptions import WebSocketException
from websockets.sync.client import connect

from shelldon_contracts.bus.envelope import new_id


def get(address, method="GET", **headers):
    """The status, the headers and the body."""
    parts = urlsplit(address)
    with closing(http.client.HTTPConnection(parts.netloc, timeout=PATIENCE)) as connection:
        connection.request(method, address.partition(parts.netloc)[2], headers=headers)
        response = connection.getresponse()
        return response.status, response.headers, response.read().decode()


def cookie_for(link):
    return get(link)[1]["Set-Cookie"].partition(";")[0]


def open_socket(link, cookie, origin=None):
    host = urlsplit(link).netloc
    return connect(
        f"ws://{host}/socket",
        origin=origin or f"http://{host}",
        additional_headers={"Cookie": cookie},
        proxy=None,
        max_size=None,
    )


class Refused(Exception):
    pass


class Tab:
    """Does as the page does: it reconnects, sends again until stored, and confirms what it shows."""

    def __init__(self, link):
        self.link = link
        self.heard = []
        self.messages = {}
        self.socket = None
        self._unsent = {}
        self._ids = count(1)
        self._lock = threading.Lock()
        self.open()

    def open(self):
        self._closing = threading.Event()
        self._thread = threading.Thread(target=self._live, daemon=True)
        self._thread.start()

    def close(self):
        self._closing.set()
        if socket := self.socket:
            socket.close()
        self._thread.join()

    def _live(self):
        while not self._closing.wait(0.02):
            with (
                suppress(OSError, EOFError, http.client.HTTPException, WebSocketException),
                open_socket(self.link, cookie_for(self.link)) as socket,
            ):
                with self._lock:
                    self.socket = socket
                    for request in [{"type": "listen"}, *self._unsent.values()]:
                        self.send(**request)
                for text in () if self._closing.is_set() else socket:
                    self._take(json.loads(text))
            self.socket = None

    def _take(self, news):
        if news["type"] == "stored":
            with self._lock:
                self._unsent.pop(news["id"], None)
        elif news["type"] == "message":
            self.messages[news["id"]] = news
            self.send(type="shown", id=news["id"])
        self.heard.append(news)

    def send(self, **request):
        with suppress(WebSocketException):
            if socket := self.socket:
                socket.send(json.dumps(request))

    def say(self, text, **more):
        with self._lock:
            request = {"type": "say", "id": new_id(), "text": text, **more}
            self._unsent[request["id"]] = request
            self.send(**request)

    def texts(self):
        return [message["text"] for message in list(self.messages.values())]

    def chat(self, text):
        before = len(self.messages)
        self.say(text)
        return until(lambda: self.texts()[before:], f"a reply to {text}")[0]

    def expect(self, kind, suits=lambda news: True):
        return until(lambda: next((n for n in self.heard if n["type"] == kind and suits(n)), None), kind)

    def ask(self, query, /, **arguments):
        until(lambda: self.socket, "the dashboard")
        self.send(type="ask", id=(number := next(self._ids)), name=query, arguments=arguments)
        answer = self.expect("answer", lambda answer: answer["id"] == number)
        if "error" in answer:
            raise Refused(answer["error"])
        return answer["data"]


@contextmanager
def chromium():
    """The system's own, which can reach nothing but this machine's loopback address."""
    from playwright.sync_api import sync_playwright

    require(program := shutil.which("chromium"), "chromium")
    alone = ["--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1", "--no-proxy-server"]
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=program, args=alone)
