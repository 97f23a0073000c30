"""A pet for a plugin's tests: the real handle and checks, with no core and a clock that jumps."""

import asyncio
import json
import time
from collections.abc import Callable, Coroutine, Mapping
from datetime import UTC, datetime, timedelta
from pathlib import Path
from typing import Any, TypeVar

import msgspec

from ..bodies import plugins as wire
from ..bodies.display import Content, Region
from ..bodies.events import Event, EventData
from ..bodies.scenes import Happening
from ..bus.client import Bus
from ..plugin.loading import BadPlugin, Plugin
from ..plugin.running import Running
from ..plugin.scenarios import Stage
from ..plugin.validation import manifest_problems
from .jumping_loop import JumpingLoop

Value = TypeVar("Value")
NOON = datetime(2030, 1, 7, 12, tzinfo=UTC)


class FakePet:
    """Each method returns once the plugin has nothing more to do, and raises whatever the plugin raised."""

    def __init__(
        self,
        plugin: object,
        folder: Path,
        *,
        settings: Mapping[str, Any] | None = None,
        secrets: Mapping[str, str] | None = None,
        state: object = None,
        start: datetime = NOON,
        timezone: str = "UTC",
    ) -> None:
        self.pet_name, self.timezone = "Shelldon", timezone
        self.drawn: dict[Region, Content] = {}
        self.told: list[str] = []
        self.emitted: list[EventData] = []
        self.nudges: list[wire.Nudge] = []
        self.turns_asked: list[str] = []
        self.context = self.trouble = ""
        self.queries: dict[str, Callable[..., Any]] = {}
        """What answers `Pet.query`."""
        self._plugin = Plugin(plugin)
        if problems := [*self._plugin.problems, *manifest_problems(self._plugin.manifest)]:
            raise BadPlugin(problems)
        self._folder, self._epoch = folder, start.timestamp()
        self._settings, self._secrets = dict(settings or {}), dict(secrets or {})
        self._state = b"" if state is None else msgspec.json.encode(state)
        self._answers: list[wire.CallAnswer] = []
        self._tasks: set[asyncio.Task[None]] = set()
        self._failures: list[BaseException] = []
        self._loop = JumpingLoop()
        self._begin()

    def send(self, *events: EventData) -> None:
        """As the real pet does, it passes on only what the manifest subscribes to."""
        for data in events:
            self._loop.call_soon(self._running.hear, Event(data))
            self.advance()

    def advance(self, seconds: float = 0, *, minutes: float = 0, hours: float = 0, days: float = 0) -> None:
        self._loop.run_for(timedelta(days, seconds, minutes=minutes, hours=hours).total_seconds())
        if self._failures:
            raise self._failures.pop(0)

    def wait_until(self, condition: Callable[[], object], timeout: float = 30) -> None:
        """For what takes real time, such as a socket or a thread. The plugin's clock stands still."""
        deadline = time.monotonic() + timeout
        while not condition():
            if time.monotonic() > deadline:
                raise TimeoutError("the condition never held")
            time.sleep(0.001)
            self.advance()

    def command(self, text: str) -> str:
        name, _, argument = text.removeprefix("/").partition(" ")
        return self._call(wire.PluginCall(self._plugin.manifest.name, "", "command", name, argument))

    def tool(self, name: str, /, **arguments: object) -> str:
        return self._call(
            wire.PluginCall(self._plugin.manifest.name, "", "tool", name, json.dumps(arguments))
        )

    def tick(self, scenario: str, stage: Stage) -> dict[str, Happening | None]:
        """What each coded agent that the scenario's schedule names does on this stage."""

        def ask(name: str) -> str:
            argument = msgspec.json.encode(stage).decode()
            return self._call(wire.PluginCall(self._plugin.manifest.name, "", "act", name, argument))

        decoder = msgspec.json.Decoder(Happening | None)
        return {agent: decoder.decode(ask(f"{scenario}/{agent}")) for agent in json.loads(ask(scenario))}

    def state(self, kind: type[Value]) -> Value:
        return self._running.pet.load(kind)

    def restart(self, *, off_for: timedelta = timedelta()) -> None:
        """Only what the plugin saved is kept."""
        self._end()
        self.drawn.clear()
        self.context = ""
        self._epoch += off_for.total_seconds()
        self._begin()

    def close(self) -> None:
        self._end()
        self._loop.run_until_complete(self._loop.shutdown_asyncgens())
        self._loop.close()

    def _begin(self) -> None:
        async def begin() -> None:
            order = wire.PluginOrder(self._plugin.manifest.name, "", self._settings, state=self._state)
            self._running = Running(self._plugin, order, self._secrets, self)

        self.spawn("", begin())
        self.advance()

    def _end(self) -> None:
        for task in asyncio.all_tasks(self._loop):
            task.cancel()
        self.advance()

    def _call(self, call: wire.PluginCall) -> str:
        self.spawn("", self._running.answer(call))
        self.advance()
        for _ in range(3000):  # The real pet's 30 s, for a call that sleeps or waits for a socket.
            if self._answers:
                return self._answers.pop().text
            time.sleep(0.001)
            self.advance(0.01)
        raise TimeoutError(f"{call.name} did not answer")

    # The rest is the `World` behind the plugin's handle.

    def now(self) -> float:
        return self._epoch + self._loop.time()

    def folder(self, plugin: str) -> Path:
        return self._folder

    async def query(self, name: str, arguments: dict[str, Any]) -> Any:
        return self.queries[name](**arguments)

    async def connect_chat(self, channel: str) -> Bus:
        """It never comes: `TransportSuite` is what tests a transport."""
        return await asyncio.Future[Bus]()

    def spawn(self, plugin: str, work: Coroutine[Any, Any, None]) -> None:
        def ended(task: asyncio.Task[None]) -> None:
            self._tasks.discard(task)
            if not task.cancelled() and (failure := task.exception()):
                self._failures.append(failure)

        self._tasks.add(task := self._loop.create_task(work))
        task.add_done_callback(ended)

    def act(self, plugin: str, action: wire.Action) -> None:
        match action:
            case wire.Draw(region, None):
                self.drawn.pop(region, None)
            case wire.Draw(region, content) if content is not None:
                self.drawn[region] = content
            case wire.Emit(data):
                self.emitted.append(data)
            case wire.Nudge():
                self.nudges.append(action)
            case wire.Tell(text):
                self.told.append(text)
            case wire.WantTurn(reason):
                self.turns_asked.append(reason)
            case wire.SetContext(line):
                self.context = line
            case wire.SaveState(state):
                self._state = state
            case wire.CallAnswer():
                self._answers.append(action)
            case wire.Health(_, words):
                self.trouble = words
