"""The real broker, between a stand-in for core and scripted model servers."""

import asyncio
import os
import threading
from contextlib import ExitStack, suppress

import pytest

from shelldon_broker.models import chain
from shelldon_broker.wiring import assemble
from shelldon_contracts import Actor, Completion, Home, Job
from shelldon_contracts.bodies.brain import (
    BrainHealth,
    BrokerSettings,
    Grant,
    ModelMessage,
    Provider,
    Reserve,
)
from shelldon_contracts.bus.envelope import new_id
from shelldon_contracts.bus.framing import FrameDecoder, encode_frame
from shelldon_contracts.bus.routing import seal
from shelldon_contracts.bus.sockets import listen, socket_folder
from shelldon_contracts.runtime.environment import harmless_environment
from shelldon_contracts.testing import ModelServer

PATIENCE = 45


class StandInCore:
    def __init__(self, home):
        self.home = home
        self.seen = []
        self.refusal = lambda reserve: None
        self.connection = None
        self.listener = listen(socket_folder(home, Actor.BROKER))
        self.listener.settimeout(PATIENCE)

    def accept(self):
        self.hang_up()
        self.connection, _ = self.listener.accept()
        self.connection.settimeout(PATIENCE)
        self._decoder = FrameDecoder(Actor.CORE)

    def hang_up(self):
        if self.connection:
            self.connection.close()

    def send(self, body, turn_id=None):
        self.connection.sendall(encode_frame(seal(Actor.CORE, body, turn_id)))

    def expect(self, kind, turn_id=None):
        while True:
            while (envelope := self._decoder.next_envelope()) is None:
                data = self.connection.recv(65536)
                assert data, "the broker hung up"
                self._decoder.feed(data)
            body = envelope.body
            self.seen.append(body)
            if isinstance(body, Reserve):
                self.send(Grant(body.call_id, self.refusal(body)), envelope.turn_id)
            if isinstance(body, kind) and turn_id in (None, envelope.turn_id):
                return body

    def all(self, kind):
        return [body for body in self.seen if isinstance(body, kind)]

    def use(self, *providers):
        self.send(BrokerSettings(providers))
        return self.expect(BrainHealth)

    def troubles(self):
        return [state.trouble for state in self.all(BrainHealth)[-1].providers]

    def begin(self, *messages, **options):
        """Send a job, and return its turn's id. A string is a user's message."""
        said = tuple(ModelMessage("user", m) if isinstance(m, str) else m for m in messages or ["hi"])
        turn_id = new_id()
        self.send(Job(**{"system": "Be a pet.", "messages": said, "stream": True} | options), turn_id)
        return turn_id

    def ask(self, *messages, **options):
        return self.expect(Completion, self.begin(*messages, **options))


@pytest.fixture(params=["openai", "anthropic"])
def api(request):
    return request.param


@pytest.fixture
def serve():
    """Starts a model server, and returns it with a provider that points to it."""
    with ExitStack() as servers:

        def start(api="openai", name="den", key=None, **settings):
            server = servers.enter_context(ModelServer(key))
            defaults = {"base_url": server.base_url(api), "model": f"{name}-1", "local": True}
            return server, Provider(name, api, **defaults | settings)

        yield start


@pytest.fixture
def lone_core(tmp_path):
    home = Home(tmp_path / "home")
    home.create()
    core = StandInCore(home)
    yield core
    core.hang_up()
    core.listener.close()


@pytest.fixture
def skip_ahead(monkeypatch):
    """Holds the clock of the rests still, and moves it on when called."""
    now = [1000.0]
    monkeypatch.setattr(chain, "monotonic", lambda: now[0])
    return lambda seconds: now.append(now.pop() + seconds)


@pytest.fixture
def core(lone_core, skip_ahead, monkeypatch):
    """With the broker on a thread of this process, in a clean environment."""
    for name in os.environ.keys() - harmless_environment().keys() - {"PYTEST_CURRENT_TEST"}:
        monkeypatch.delenv(name)
    monkeypatch.setattr(chain, "RETRY_PAUSES", (0, 0))
    loop = asyncio.new_event_loop()
    task = loop.create_task(assemble(lone_core.home).run())

    def run():
        with asyncio.Runner(loop_factory=lambda: loop), suppress(asyncio.CancelledError):
            loop.run_until_complete(task)

    thread = threading.Thread(target=run, daemon=True)
    thread.start()
    lone_core.accept()
    yield lone_core
    loop.call_soon_threadsafe(task.cancel)
    thread.join(PATIENCE)
    assert task.cancelled()
