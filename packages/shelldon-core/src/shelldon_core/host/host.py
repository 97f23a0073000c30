"""Running the plugins that core names, for as long as that core lives."""

import asyncio
import gc
import importlib
import logging
import site
import time
from collections.abc import Coroutine
from contextlib import closing
from functools import partial
from pathlib import Path
from typing import Any

from msgspec.structs import replace

from shelldon_contracts.bodies.events import Event
from shelldon_contracts.bodies.link import Answer, Query
from shelldon_contracts.bodies.plugins import Action, Health, HostPlan, PluginAction, PluginCall, PluginOrder
from shelldon_contracts.bus.client import Bus
from shelldon_contracts.bus.envelope import Actor
from shelldon_contracts.errors import OwnerError
from shelldon_contracts.plugin.loading import Plugin, import_plugin
from shelldon_contracts.plugin.manifest import NeedsSetup
from shelldon_contracts.plugin.running import Running
from shelldon_contracts.runtime.environment import drop_stash
from shelldon_contracts.runtime.logs import redact, without_secrets
from shelldon_contracts.runtime.process import Launch, release_free_memory, run_actor
from shelldon_contracts.runtime.secrets import fetch_secrets
from shelldon_contracts.text import encodable

from ..display import DISPLAY
from ..plugins import SHARED_HOST, channel_of
from ..plugins.failures import describe_failure, lacks_secret
from .bookmarks import Bookmarks
from .output import capture_output
from .watch import Watch

log = logging.getLogger("shelldon")

_WIND_DOWN_SECONDS, _THREADS_GRACE_SECONDS = 3.5, 0.8
_WORDS = ("text", "line", "reason", "content")


class Host:
    """It is the `World` behind each plugin's handle."""

    def __init__(self, launch: Launch, role: str) -> None:
        self.pet_name, self.timezone = "", "UTC"
        self._home = launch.home
        self._role = role
        self._core_died = False
        self._keepsake = launch.keepsake
        self._watch = Watch(launch, self._on_failure)
        self._secrets: dict[str, str] | None = None
        self._loaded: dict[str, Plugin] = {}
        self._running: dict[str, Running] = {}
        self._runs: dict[str, int] = {}
        self._tasks: set[asyncio.Task[None]] = set()

    async def serve(self) -> None:
        self._bus = await Bus.connect(self._home, Actor.PLUGIN_HOST, channel_of(self._role))
        try:
            async for envelope in self._bus:
                match body := envelope.body:
                    case HostPlan(ending=True):
                        await asyncio.sleep(0.02)  # For the handlers of the last events.
                        break
                    case HostPlan():
                        self._follow(body)
                        await asyncio.sleep(0)
                    case Event():
                        for name, running in self._running.items():
                            if self._bookmarks.is_new(name, body):
                                running.hear(body)
                    case PluginCall() if body.plugin in self._running:
                        self.spawn(body.plugin, self._running[body.plugin].answer(body))
            else:
                self._core_died = True
        finally:
            if tasks := [task for name in self._running for task in self._watch.tasks_of(name)]:
                for task in tasks:
                    task.cancel()
                await asyncio.wait(tasks, timeout=_WIND_DOWN_SECONDS)
            self._watch.end_blameless()  # Not waiting for whatever a plugin has left running.

    def _follow(self, plan: HostPlan) -> None:
        self.pet_name, self.timezone = plan.pet_name, plan.timezone
        # Alone in its process, a plugin that blocks holds up nobody else.
        self._watch.stall_seconds = plan.stall_seconds * (1 if self._role == SHARED_HOST else 6)
        self._watch.most_cpu = 0.5 if self._role == SHARED_HOST else 0.95
        self._watch.memory_mb = plan.memory_mb
        if self._secrets is None:
            self._bookmarks = Bookmarks(self._keepsake, (order.name for order in plan.plugins))
            self._secrets = self._fetch_secrets([name for order in plan.plugins for name in order.secrets])
        for order in plan.plugins:
            if self._runs.get(order.name, 0) != order.run:
                self._runs[order.name] = order.run
                self._stop(order.name)
                if order.run:
                    self._start(order, {name: self._secrets.get(name, "") for name in order.secrets})
        # By then, plugins have made their late imports.
        asyncio.get_running_loop().call_later(2, _settle)

    def _fetch_secrets(self, names: list[str]) -> dict[str, str]:
        """Once, before any plugin's code has run."""
        try:
            return fetch_secrets(self._home, names) if names else {}
        except OwnerError as error:
            log.error("%s", error)
            return {}
        finally:
            drop_stash()

    def _start(self, order: PluginOrder, secrets: dict[str, str]) -> None:
        name = order.name
        try:
            if missing := [secret for secret, value in secrets.items() if not value]:
                raise NeedsSetup(lacks_secret(name, missing[0]))
            if name not in self._loaded:
                importlib.invalidate_caches()
                with self._watch.importing(name):
                    self._loaded[name] = Plugin(import_plugin(order.source))
            self._running[name] = Running(self._loaded[name], order, secrets, self)
            self._running[name].on_taken(partial(self._bookmarks.move, name))
            if self._loaded[name].transport:
                self._watch.leave_to(name)
        except BaseException as error:  # noqa: BLE001 - whatever it raises is its own fault
            self._report(name, error)
        else:
            self.act(name, Health("running"))

    def _stop(self, name: str) -> None:
        if running := self._running.pop(name, None):
            running.retire()
            for task in self._watch.tasks_of(name):
                task.cancel()
            asyncio.get_running_loop().call_later(
                _THREADS_GRACE_SECONDS, self._shed_threads, name, context=self._watch.context_of("")
            )

    def _shed_threads(self, name: str) -> None:
        """Only the end of the process stops them."""
        if name not in self._running and self._watch.has_threads(name):
            self._watch.end_blameless()

    def _on_failure(self, name: str, error: BaseException) -> None:
        if name in self._running:
            self._stop(name)
            self._report(name, error)

    def _report(self, name: str, error: BaseException) -> None:
        while isinstance(error, BaseExceptionGroup):
            error = error.exceptions[0]
        if isinstance(error, NeedsSetup):
            self.act(name, Health("needs-setup", str(error)))
        elif isinstance(error, ModuleNotFoundError):
            self.act(
                name,
                Health(
                    "needs-setup",
                    f"It needs the library '{error.name}'. `shelldon plugins install` can add it.",
                ),
            )
        else:
            self.act(name, Health("crashed", describe_failure(error)))

    def now(self) -> float:
        return time.time()

    def folder(self, plugin: str) -> Path:
        return self._home.plugin_folder(plugin)

    def act(self, plugin: str, action: Action) -> None:
        if isinstance(action, Health):
            action = replace(action, words=encodable(redact(action.words)))
        for field in _WORDS:  # An error that quotes an address often has a key in it.
            if (
                isinstance(words := getattr(action, field, None), str)
                and (clean := without_secrets(words)) != words
            ):
                action = replace(action, **{field: clean[: len(words)]})
        self._bus.send(PluginAction(plugin, action))

    async def query(self, name: str, arguments: dict[str, Any]) -> Any:
        with closing(await Bus.connect(self._home, Actor.CONTROL)) as bus:
            bus.send(Query(name, arguments))
            async for envelope in bus:
                if isinstance(answer := envelope.body, Answer):
                    if answer.error:
                        raise OwnerError(answer.error)
                    return answer.data
        raise OwnerError("The pet's core went before it answered.")

    async def connect_chat(self, channel: str) -> Bus:
        return await Bus.connect(self._home, Actor.CHAT_TRANSPORT, channel)

    def spawn(self, plugin: str, work: Coroutine[Any, Any, None]) -> None:
        async def guarded() -> None:
            try:
                await work
            except asyncio.CancelledError:
                raise
            except BaseException as error:  # noqa: BLE001 - whatever it raises is its own fault
                self._on_failure(plugin, error)

        self._tasks.add(task := asyncio.create_task(guarded(), context=self._watch.context_of(plugin)))
        task.add_done_callback(self._tasks.discard, context=self._watch.context_of(""))
        task.add_done_callback(lambda _: work.close(), context=self._watch.context_of(""))


def serve_host(launch: Launch, role: str) -> None:
    capture_output()
    for folder in site.getsitepackages():  # What was installed since the supervisor started.
        site.addsitedir(folder)
    kind = Host
    if role == DISPLAY:
        from ..display.drawing.host import DisplayHost

        kind = DisplayHost
    run_actor(launch, lambda: kind(launch, role).serve())


def _settle() -> None:
    gc.collect()
    release_free_memory()
