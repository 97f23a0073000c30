"""The tick. Between two awaits it leaves the scene whole, so it can be cancelled at any of them."""

from typing import Protocol

from msgspec.structs import replace

from shelldon_contracts.bodies.scenes import FALLBACK, REFLECTED, Act, Happening
from shelldon_contracts.plugin.scenarios import Agent, Stage
from shelldon_contracts.text import printable

from .governor import TurnFull
from .recollection import recollect
from .scene import Scene

_EVENTS_FOR_CODE = 20


class Cast(Protocol):
    async def play(self, scene: Scene, act: Act) -> Happening: ...

    async def schedule(self, scene: Scene, stage: Stage) -> list[str]: ...

    async def run_code(self, scene: Scene, agent: str, stage: Stage) -> Happening | None: ...


class Conductor:
    def __init__(self, scene: Scene, cast: Cast) -> None:
        self._scene = scene
        self._cast = cast

    async def step(self, n_ticks: int = 1) -> None:
        """A tick that was cut short is finished first, and counts. Raises `CapTripped`."""
        progress = self._scene.progress
        for _ in range(n_ticks):
            if progress.state == "ended":
                return
            if progress.due is None:
                await self._begin_tick()
            while progress.due:
                await self._give_turn_to(progress.due[0])
            self._end_tick()

    async def _begin_tick(self) -> None:
        scene, progress = self._scene, self._scene.progress
        scene.take_up_tuning()
        script, turn = scene.script, progress.turn + 1
        scene.governor.begin_turn(turn)
        scene.governor.check()
        on_time = [
            a.name for a in script.agents if a.schedule.tick_every and turn % a.schedule.tick_every == 0
        ]
        coded = await self._cast.schedule(scene, self._stage(turn)) if script.coded else []
        progress.due = list(dict.fromkeys([*progress.held, *progress.queued, *on_time, *coded]))
        progress.turn, progress.held, progress.queued = turn, [], []

    async def _give_turn_to(self, name: str) -> None:
        scene, progress = self._scene, self._scene.progress
        agent, happening = scene.script.manifest(name), None
        acts = name in scene.script.cast and name not in scene.script.off
        try:
            if acts:
                scene.governor.check()
        except TurnFull:
            if agent:
                progress.held.append(name)
                progress.times_held += 1
                acts = False
        if acts and agent:
            happening = await self._play(agent)
        elif acts:
            happening = await self._cast.run_code(scene, name, self._stage(progress.turn))
            happening = happening and self._vetted(happening, name, tuple(scene.script.coded_emits))
        with scene.changing():
            progress.due = (progress.due or [])[1:]
            if happening and progress.state != "ended":  # The visitor may have ended it meanwhile.
                scene.record(name, happening)

    async def _play(self, agent: Agent) -> Happening:
        counts = self._scene.progress.acts_since_reflection
        reflects = 0 < agent.reflection_threshold <= counts.get(agent.name, 0)
        kinds = (REFLECTED,) if reflects else tuple(agent.may_emit)
        happening = await self._cast.play(self._scene, self._act(agent, kinds))
        if agent.reflection_threshold:  # A reflection that fails also counts, or the agent might never act.
            counts[agent.name] = 0 if reflects else counts.get(agent.name, 0) + 1
        return self._vetted(happening, agent.name, kinds, agent.fallback)

    def _vetted(
        self, happening: Happening, name: str, kinds: tuple[str, ...], instead: str = ""
    ) -> Happening:
        if happening.kind in kinds and printable(happening.text).strip():
            return replace(happening, fault="")
        fault = happening.fault or ("empty" if happening.kind in kinds else "wrong-kind")
        return Happening(FALLBACK, instead or f"{name} is lost for words.", 1, fault)

    def _act(self, agent: Agent, kinds: tuple[str, ...]) -> Act:
        scene, view = self._scene, self._scene.projection
        latest = sorted(view.latest.values(), key=lambda event: event.seq)
        question = [view.question] if scene.script.asks and view.question else []
        visitor = tuple(dict.fromkeys([*question, *view.visitor]))
        belief, calls_left = view.beliefs.get(agent.name), scene.governor.calls_left()
        return Act(
            agent=agent.name,
            identity=agent.identity,
            goal=scene.script.goal,
            opening=view.opening,
            turn=scene.progress.turn,
            may_emit=kinds,
            max_chars=agent.max_chars,
            scene=tuple(latest),
            belief=belief.text if belief else "",
            memory=tuple(recollect(scene.ledger, agent.memory, [*latest, *visitor], view.earlier)),
            visitor=visitor,
            extra=agent.extra,
            tools=tuple(agent.tools) if calls_left > 1 and kinds != (REFLECTED,) else (),
            profile=agent.model_profile,
            max_calls=calls_left,
        )

    def _stage(self, turn: int) -> Stage:
        view = self._scene.projection
        return Stage(turn, self._scene.ledger.tail(_EVENTS_FOR_CODE, view.earlier), view.counts)

    def _end_tick(self) -> None:
        scene = self._scene
        snapshot_due = scene.progress.turn % scene.script.snapshot_every == 0
        with scene.changing(synced=snapshot_due or scene.progress.state == "ended") as progress:
            progress.due, progress.owed = None, max(progress.owed - 1, 0)
            if snapshot_due:
                scene.take_snapshot()
