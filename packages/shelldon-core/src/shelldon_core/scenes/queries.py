"""Scenes for the command line and the dashboard."""

import asyncio
import time
from typing import Annotated, Any

from msgspec import Meta

from shelldon_contracts.bodies.scenes import FALLBACK, SceneEvent

from ..daemon.core import Core
from .director import Director
from .library import find_scenarios, load_script
from .live_config import change_config, describe_config
from .scene import Progress, Scene
from .script import AgentTuning, Tuning

_Count = Annotated[int, Meta(ge=0, le=500)]
_Seq = Annotated[int, Meta(ge=0, le=2**62)]
_Seconds = Annotated[float, Meta(ge=0, le=300)]


def list_scenarios(core: Core, director: Director) -> list[dict[str, Any]]:
    listing = []
    for entry in find_scenarios(core):
        script, state = entry.script, "broken" if entry.problems else "ready"
        if (
            script
            and not entry.problems
            and (ledger := director.ledger_of(script.name, script.ledger)).exists()
        ):
            scene = director.scene
            stored = ledger.get("progress", Progress, Progress())
            state = (scene.progress if scene and scene.name == script.name else stored).state
        listing.append(
            {
                "name": entry.name,
                "state": state,
                "description": script.description if script else "",
                "source": entry.source,
                "cast": script.cast if script else [],
                "asks": script.asks if script else "",
                "problems": entry.problems,
            }
        )
    return listing


def describe_stats(scene: Scene) -> dict[str, Any]:
    progress, view = scene.progress, scene.projection
    return {
        "turn": progress.turn,
        "events": view.seq - view.earlier,
        "calls": progress.spent.calls,
        "tokens": progress.spent.tokens,
        "cost": progress.spent.cost,
        "fallbacks": view.counts.get(FALLBACK, 0),
        "held_over": progress.times_held,
    }


def install(core: Core, director: Director) -> None:
    version = time.time_ns() // 1000  # From the clock, so that it differs after a restart.
    watchers: set[asyncio.Future[None]] = set()

    def on_change() -> None:
        nonlocal version
        version += 1
        for watcher in watchers:
            watcher.cancel()

    async def view(since: int = 0, wait: _Seconds = 0, after: _Seq | None = None, limit: _Count = 20) -> Any:
        if wait and since == version:
            watchers.add(watcher := asyncio.get_running_loop().create_future())
            await asyncio.wait([watcher], timeout=wait)
            watchers.remove(watcher)
        if (scene := director.scene) is None:
            return {"version": version, "name": None}
        progress, earlier = scene.progress, scene.projection.earlier
        return {
            "version": version,
            "name": scene.name,
            "state": progress.state,
            "reason": director.trouble or progress.reason,
            "cap": progress.cap,
            "asks": scene.script.asks if scene.awaits_answer else "",
            "ticks_left": progress.owed * director.busy,
            "acting": director.troupe.acting,
            "slow_work": director.troupe.slow_work,
            "queued": list(dict.fromkeys([*(progress.due or ()), *progress.held, *progress.queued])),
            "projection": scene.projection,
            "ledger": scene.ledger.tail(limit, earlier)
            if after is None
            else scene.ledger.after(after, limit),
            "stats": describe_stats(scene),
        }

    async def listing() -> list[dict[str, Any]]:
        await core.plugins.listing()  # Which waits until they are known.
        return list_scenarios(core, director)

    async def start(
        name: str, words: str = "", ticks: int | None = None, fresh: bool = False, background: bool = True
    ) -> Any:
        if all(entry.name != name for entry in find_scenarios(core)):
            await core.plugins.listing()
        director.troupe.audience = None
        scene = director.start(load_script(core, name), words, ticks, fresh=fresh, background=background)
        return await view(after=scene.progress.told)

    async def step(ticks: int = 1) -> Any:
        director.step(ticks)
        return await view(limit=0)

    async def say(words: str, ticks: int | None = None) -> Any:
        director.say(words, ticks)
        return await view(limit=1)

    async def pause() -> Any:
        director.halt(for_good=False)
        return await view()

    async def stop() -> Any:
        director.halt(for_good=True)
        return await view()

    def config(
        caps: dict[str, int | float] | None = None,
        tick_minutes: float | None = None,
        agents: dict[str, AgentTuning] | None = None,
    ) -> dict[str, Any]:
        if (change := Tuning(caps or {}, tick_minutes, agents or {})) != Tuning():
            change_config(core, director, change)
        return describe_config(core, director.scene or director.on_stage())

    def ledger(name: str, after: _Seq = 0, limit: _Count = 500) -> list[SceneEvent]:
        scene, name = director.scene, name.lower()
        found = scene.ledger if scene and scene.name == name else director.ledgers_called(name)[-1]
        return found.after(after, limit)

    def erase(name: str) -> None:
        director.erase(name.lower())

    director.on_change.append(on_change)
    core.queries.add("scene-list", listing)
    for handler in (view, start, step, say, pause, stop, config, ledger, erase):
        core.queries.add(f"scene-{handler.__name__}", handler)
