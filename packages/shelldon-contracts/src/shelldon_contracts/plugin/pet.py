"""The handle through which a plugin does everything."""

import asyncio
import logging
import threading
from collections.abc import AsyncIterator, Awaitable, Callable, Coroutine, Mapping
from datetime import datetime
from pathlib import Path
from typing import Any, ParamSpec, Protocol, TypeVar
from zoneinfo import ZoneInfo

import msgspec

from ..bodies import plugins as wire
from ..bodies.display import MAX_PICTURE_SIDE, MAX_TEXT_CHARS, Content, Picture, Region
from ..bodies.events import Event, EventData, EventKind, Signal
from ..bodies.ops import Reaction
from ..bus.client import Bus
from .allowance import Allowance
from .backlog import MAX_QUEUED_EVENTS, Backlog
from .manifest import Manifest, NeedsSetup

Value = TypeVar("Value")
Data = TypeVar("Data", bound=EventData)
Parameters = ParamSpec("Parameters")

ACTIONS_AT_ONCE, ACTIONS_A_SECOND = 600, 50
TELLS_AT_ONCE, SECONDS_A_TELL = 20, 30


class Flood(BaseException):
    """Not an `Exception`, so that a plugin's own `except` does not keep it going."""


class World(Protocol):
    """What is behind a handle: a real host, or the test kit."""

    pet_name: str
    timezone: str

    def now(self) -> float: ...

    def folder(self, plugin: str) -> Path: ...

    def act(self, plugin: str, action: wire.Action) -> None: ...

    async def query(self, name: str, arguments: dict[str, Any]) -> Any: ...

    async def connect_chat(self, channel: str) -> Bus: ...

    def spawn(self, plugin: str, work: Coroutine[Any, Any, None]) -> None:
        """Run something as the plugin's, so that its failure is the plugin's too."""


class Pet:
    def __init__(
        self, manifest: Manifest, order: wire.PluginOrder, secrets: Mapping[str, str], world: World
    ) -> None:
        self.manifest = manifest
        self.log = logging.getLogger(f"shelldon.plugin.{manifest.name}")
        """Goes to `shelldon logs --plugin NAME`, as `print` does."""
        self._settings = order.settings
        self._state = order.state
        self._secrets = dict(secrets)
        self._world = world
        self._loop = asyncio.get_running_loop()
        self._backlog = Backlog()
        self._actions = Allowance(ACTIONS_AT_ONCE, ACTIONS_A_SECOND)
        self._emissions = Allowance(ACTIONS_AT_ONCE, ACTIONS_A_SECOND)
        self._tells = Allowance(TELLS_AT_ONCE, 1 / SECONDS_A_TELL)
        self._callbacks = threading.BoundedSemaphore(MAX_QUEUED_EVENTS)
        self._trouble = ""
        self._context: str | None = None
        self._retired = False

    @property
    def name(self) -> str:
        """The pet's own name."""
        return self._world.pet_name

    @property
    def folder(self) -> Path:
        """A folder for this plugin alone."""
        folder = self._world.folder(self.manifest.name)
        folder.mkdir(mode=0o700, parents=True, exist_ok=True)
        return folder

    def now(self) -> datetime:
        """In the owner's time zone. Tests can move this clock, unlike `datetime.now`."""
        return datetime.fromtimestamp(self._world.now(), ZoneInfo(self._world.timezone))

    def settings(self, kind: type[Value]) -> Value:
        """The plugin's table, as the dataclass that its manifest names."""
        return msgspec.convert(self._settings, kind)

    def secret(self, name: str) -> str:
        """One that the manifest declares."""
        if name not in self._secrets:
            raise LookupError(f"add {name!r} to `secrets` in the manifest")
        return self._secrets[name]

    def load(self, kind: type[Value]) -> Value:
        """What was last saved, or else `kind()`."""
        try:
            return msgspec.json.decode(self._state, type=kind) if self._state else kind()
        except msgspec.ValidationError as error:
            fix = f"Give new fields defaults, or run: shelldon plugins reset {self.manifest.name}"
            raise NeedsSetup(f"What it saved is not a {kind.__name__} ({error}). {fix}") from None

    async def save(self, state: object) -> None:
        """Keep a dataclass, or anything else that JSON can hold, of up to 64 KB."""
        if (encoded := msgspec.json.encode(state)) != self._state:
            self._act(wire.SaveState(encoded))
            self._state = encoded

    def events(self) -> AsyncIterator[Event]:
        """Each event that the manifest subscribes to."""
        return self._backlog.follow()

    def on(self, kind: type[Data]) -> AsyncIterator[Data]:
        """The data of one kind of event, as in `async for press in pet.on(ButtonPressed)`."""
        tag, declared = str(kind.__struct_config__.tag), self.manifest.subscribes
        if tag not in declared and not (kind is Signal and any("." in each for each in declared)):
            raise ValueError(f"add EventKind.{EventKind(tag).name} to `subscribes` in the manifest")
        return (event.data async for event in self.events() if isinstance(event.data, kind))

    async def every(self, seconds: float) -> AsyncIterator[datetime]:
        """At once, and then at this interval. Beats that were missed are skipped."""
        if seconds <= 0:
            raise ValueError("the interval must be more than 0 seconds")
        due = self._loop.time()
        while True:
            yield self.now()
            due += seconds * (max(self._loop.time() - due, 0) // seconds + 1)
            await asyncio.sleep(due - self._loop.time())

    async def emit(self, data: EventData) -> None:
        """An event whose kind, or a signal whose topic, is in the manifest's `emits`."""
        if (key := Event(data).key) not in self.manifest.emits:
            raise ValueError(f"add {key!r} to `emits` in the manifest")
        if not self._emissions.take(self._loop.time()):
            raise Flood(f"it flooded the pet with more than {ACTIONS_A_SECOND} events a second")
        self._act(wire.Emit(data))

    async def draw(self, region: Region, content: Content | None) -> None:
        """Text, a `Bar` or a `Picture`, in a region that the manifest claims. None clears it."""
        if region not in self.manifest.regions:
            raise ValueError(f"add Region.{Region(region).name} to `regions` in the manifest")
        if isinstance(content, Picture) and max(content.width, content.height) > MAX_PICTURE_SIDE:
            raise ValueError(f"a picture may be at most {MAX_PICTURE_SIDE} pixels wide and high")
        self._act(wire.Draw(region, content[:MAX_TEXT_CHARS] if isinstance(content, str) else content))

    async def nudge(
        self, *, valence: float = 0, arousal: float = 0, energy: float = 0, face: Reaction | None = None
    ) -> None:
        """Move the mood, each by -1 to 1, and perhaps pull a face for a moment."""
        self._act(wire.Nudge(valence, arousal, energy, face))

    async def tell(self, text: str, *, stale_after: float | None = None, casual: bool = False) -> None:
        """Send the owner these words. They wait for delivery, for `stale_after` seconds if that is given.

        Casual ones are dropped in the quiet hours.
        """
        if not self._tells.take(self._loop.time()):
            raise Flood(f"it told the owner more than {TELLS_AT_ONCE} things at once")
        self._act(wire.Tell(text, stale_after, casual))

    async def ask_for_turn(self, reason: str) -> None:
        """Let the model decide whether to say something about this, if the pet's budget allows."""
        self._act(wire.WantTurn(reason))

    async def set_context(self, line: str) -> None:
        """One line of up to 120 characters for each of the owner's prompts. An empty one takes it away."""
        if (line := " ".join(line.split())) != self._context:
            self._act(wire.SetContext(line))
            self._context = line

    async def set_trouble(self, words: str) -> None:
        """Show a passing problem in `status`. Empty words say that it is over."""
        self._show_trouble(words)

    def _show_trouble(self, words: str) -> None:
        if words != self._trouble:
            self._trouble = words
            self._act(wire.Health("troubled" if words else "running", words[:1000]))

    async def query(self, name: str, /, **arguments: Any) -> Any:
        """Ask core, as the command line does, with `control` in the manifest. It may raise `OwnerError`."""
        if not self.manifest.control:
            raise ValueError("set `control=True` in the manifest")
        return await self._world.query(name, arguments)

    def threadsafe(self, handler: Callable[Parameters, Awaitable[None]]) -> Callable[Parameters, None]:
        """A plain callback for a library's thread, which runs the async `handler` on the plugin's loop."""

        async def run(*args: Any, **kwargs: Any) -> None:
            try:
                await handler(*args, **kwargs)
            finally:
                self._callbacks.release()

        def callback(*args: Any, **kwargs: Any) -> None:
            if not self._retired and self._callbacks.acquire(blocking=False):
                self._loop.call_soon_threadsafe(
                    lambda: self._world.spawn(self.manifest.name, run(*args, **kwargs))
                )

        return callback

    def _act(self, action: wire.Action) -> None:
        if self._retired:
            raise asyncio.CancelledError
        if not self._actions.take(self._loop.time()):
            raise Flood(f"it flooded the pet with more than {ACTIONS_A_SECOND} actions a second")
        # Checked here, the fault is the caller's, rather than cutting off its whole host.
        encoded = msgspec.msgpack.encode(action)
        self._world.act(self.manifest.name, msgspec.msgpack.decode(encoded, type=type(action)))
