"""Getting acts done: a manifest's by an ordinary turn through the arbiter, and code's by its plugin."""

import asyncio
from collections.abc import Callable
from contextlib import suppress
from typing import Any, TypeVar, cast

import msgspec
from msgspec.structs import replace

from shelldon_contracts.bodies.brain import Failure, Job, Progress, Reach, Reserve, Settle
from shelldon_contracts.bodies.plugins import CallAnswer, PluginCall
from shelldon_contracts.bodies.scenes import FALLBACK, Act, Happening
from shelldon_contracts.bodies.turns import Identity, Purpose, Result, Turn
from shelldon_contracts.bus.envelope import Envelope, new_id
from shelldon_contracts.errors import OwnerError
from shelldon_contracts.plugin.scenarios import Stage

from ..daemon.core import Core
from ..daemon.hub import Peer
from ..store.database import StorageError
from ..store.inbox import Conversation
from ..turns.runner import OpenTurn
from ..turns.source import Next, TurnSource
from .scene import Scene

_CRASHED = Happening(FALLBACK, "", fault="crashed")

Value = TypeVar("Value")


class NoModel(Exception):
    def __init__(self, failure: Failure) -> None:
        self.failure = failure


class Interrupted(Exception):
    """The act gave way to a person, a restart or a cap, and must pass the governor anew."""


class _ActTurn(TurnSource):
    by_person = False

    def __init__(self, core: Core, scene: Scene, act: Act, audience: Conversation | None) -> None:
        self.audience = audience
        self.scene = scene
        self.result: asyncio.Future[Result | None] = asyncio.get_running_loop().create_future()
        self.call_is_counted = False
        self._core = core
        self._act = act
        self._begun = False

    def begin(self) -> Turn | None:
        if self._begun or self.result.done():
            self._end(None)
            return None
        self._begun, pet = True, self._core.settings.pet
        return Turn(
            Identity(pet.name, pet.language, pet.timezone, persona=""),
            scope="scene",
            now=self._core.now(),
            purpose=Purpose.ACT,
            reach=Reach.FREE if self._act.tools else Reach.NONE,
            act=self._act,
        )

    def complete(self, result: Result) -> Next:
        return self._end(result)

    def worker_died(self) -> Next:
        return self._end(Result())

    def _end(self, result: Result | None) -> Next:
        if not self.result.done():
            self.result.set_result(result)
        return Next.DONE


class Troupe:
    def __init__(
        self, core: Core, on_change: Callable[[], None], as_it_stands: Callable[[Scene], Scene | None]
    ) -> None:
        self.audience: Conversation | None = None
        self.acting = ""
        self.slow_work = Progress("")
        self._core = core
        self._on_change = on_change
        self._as_it_stands = as_it_stands
        self._reserved: dict[str, _ActTurn] = {}
        core.turns.on_fenced(Job, self._on_job)
        core.turns.on_fenced(Reserve, self._on_reserve)
        core.turns.on_fenced(Progress, self._on_progress)
        core.hub.on(Settle, self._on_settle)

    async def play(self, scene: Scene, act: Act) -> Happening:
        turn = _ActTurn(self._core, scene, act, self.audience)
        self.acting = act.agent
        self._on_change()
        self._core.turns.request(turn)
        try:
            result = await turn.result
        finally:
            self.acting, self.slow_work = "", Progress("")
            self._core.turns.cancel(turn)
        if result is None:
            raise Interrupted
        if result.failure:
            raise NoModel(result.failure)
        return _decoded(result.payload, Happening, _CRASHED)

    async def schedule(self, scene: Scene, stage: Stage) -> list[str]:
        """With no schedule, the scene would quietly be another, so this raises."""
        answer = await self._call(scene, scene.name, stage)
        if answer.is_error:
            raise OwnerError(answer.text)
        return [name for name in _decoded(answer.text, list[str], list[str]()) if name in scene.script.coded]

    async def run_code(self, scene: Scene, agent: str, stage: Stage) -> Happening | None:
        answer = await self._call(scene, f"{scene.name}/{agent}", stage)
        given = _CRASHED if answer.is_error else _decoded(answer.text, Happening | None, _CRASHED)
        # Faults are the pet's to name, or the projection would grow with each new one.
        return given if given is None or given is _CRASHED else replace(given, fault="")

    async def _call(self, scene: Scene, name: str, stage: Stage) -> CallAnswer:
        plugins = self._core.plugins
        if not plugins.registry.surveyed:
            await asyncio.shield(plugins.listing())
        answer: asyncio.Future[CallAnswer] = asyncio.get_running_loop().create_future()
        call = PluginCall(scene.script.plugin, new_id(), "act", name, msgspec.json.encode(stage).decode())
        plugins.calling.call(call, lambda given: None if answer.done() else answer.set_result(given))
        return await answer

    def _on_job(self, turn: OpenTurn, *_: object) -> None:
        if isinstance(turn.source, _ActTurn):
            turn.source.call_is_counted = False
            if not turn.source.scene.governor.can_afford_a_call():  # Its tools have led to one too many.
                self._core.turns.restart_own_turn()

    def _on_reserve(self, turn: OpenTurn, request: Reserve, _: Envelope) -> None:
        if isinstance(turn.source, _ActTurn):
            # A refused reservation is never settled, so only the last few are kept.
            self._reserved = dict([*self._reserved.items()][-8:]) | {request.call_id: turn.source}

    def _on_settle(self, _: Peer, used: Settle, __: Envelope) -> None:
        """Not fenced: a call that was cut short is paid for all the same."""
        turn, tokens = self._reserved.pop(used.call_id, None), used.input_tokens + used.output_tokens
        if turn and (tokens or used.cost) and (scene := self._as_it_stands(turn.scene)):
            scene.governor.record_call(tokens, used.cost, is_retry=turn.call_is_counted)
            turn.call_is_counted = True
            if turn.result.done():  # No event follows to store it with.
                with suppress(StorageError), scene.changing():
                    pass

    def _on_progress(self, turn: OpenTurn, progress: Progress, _: Envelope) -> None:
        if isinstance(turn.source, _ActTurn):
            self.slow_work = progress
            self._on_change()


def _decoded(text: str, kind: Any, otherwise: Value) -> Value:
    try:
        return cast(Value, msgspec.json.decode(text, type=kind))
    except msgspec.DecodeError:
        return otherwise
