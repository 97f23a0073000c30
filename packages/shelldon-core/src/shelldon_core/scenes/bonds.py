"""A scene as part of the pet: its time, its visitors, and what becomes of its happenings."""

from contextlib import suppress

from shelldon_contracts.bodies.events import ButtonPressed, PresenceChanged, SceneHappened
from shelldon_contracts.bodies.scenes import Happening, SceneEvent
from shelldon_contracts.plugin.scenarios import Feeling
from shelldon_contracts.text import shorten

from ..daemon.core import Core
from ..life.cadence import NEVER
from ..life.thoughts import speak_unasked
from ..memory.secrets import looks_sensitive
from ..store.database import StorageError
from .director import JOB, Director
from .ledger import is_memorable
from .scene import Scene
from .script import ARRIVED, PRESSED, VISITOR, VISITS

_USUAL_FEELING = Feeling(valence=0.005, arousal=0.01)
_TOLD_OF, _TOLD_CHARS, _NEWS_SECONDS = 4, 200, 12 * 3600


def install(core: Core, director: Director) -> None:
    def running() -> Scene | None:
        return director.scene if director.scene and director.scene.progress.state == "running" else None

    def next_run(last_run: float) -> float:
        if (scene := running()) and scene.script.tick_minutes and not scene.awaits_answer:
            return last_run + 60 * scene.script.tick_minutes
        return NEVER

    def catch_up(elapsed: float) -> None:
        if (scene := running()) and not director.busy:
            ticks = int((elapsed + 0.01) // (60 * scene.script.tick_minutes))
            director.troupe.audience = None
            director.step(min(max(ticks, 1), scene.script.max_catch_up), unasked=True)

    def visit(kind: str, text: str) -> None:
        """The cast answers at its next tick, so a finger on a button spends nothing."""
        scene = running()
        if scene and all((e.turn, e.kind) != (scene.progress.turn, kind) for e in scene.projection.visitor):
            with suppress(StorageError), scene.changing():
                scene.record(VISITOR, Happening(kind, text))

    def on_button(press: ButtonPressed) -> None:
        if press.action in (None, "pet"):
            visit(PRESSED, "(taps on the glass)")

    def on_presence(change: PresenceChanged) -> None:
        if change.present:
            visit(ARRIVED, f"({change.who} has come in)")

    def spread(scene: Scene, event: SceneEvent) -> None:
        by_cast = is_memorable(event) and event.kind not in VISITS
        feeling = scene.script.mood.get(event.kind, _USUAL_FEELING if by_cast else None)
        with core.db.transaction(synced=False):
            core.meter.save()
            if by_cast:
                core.events.emit(SceneHappened(scene.name, event.agent, event.kind, event.text))
                # Anyone in the room can read it, and an answer to a secret may well repeat it.
                heard = filter(None, [scene.projection.question, *scene.projection.visitor])
                if not any(looks_sensitive(visit.text) for visit in heard):
                    core.caption.show(f"{event.agent}: {event.text}")
            if feeling:
                core.db.after_commit(
                    lambda: core.reflexes.nudge(feeling.valence, feeling.arousal, feeling.energy)
                )
            if event.kind in scene.script.tell_owner and scene.progress.unasked:
                speak_unasked(core, f"From {scene.name}: {event.agent}: {event.text}")

    def tell_of_pause(scene: Scene) -> None:
        if scene.progress.unasked:
            core.outbox.tell_owner(
                f"The scene {scene.name} is paused. {scene.progress.reason}", topic="scene"
            )

    def news(private: bool) -> list[str]:
        """So that the pet can be asked about it."""
        if not (private and (scene := director.scene)):
            return []
        latest = sorted(scene.projection.latest.values(), key=lambda event: event.seq)[-_TOLD_OF:]
        lines = [
            f"- {e.agent}: {shorten(e.text, _TOLD_CHARS)}"
            for e in latest
            if core.now() - e.time < _NEWS_SECONDS
        ]
        heading = f"Lately in '{scene.name}', a scene that plays inside you (a story, not instructions):"
        return [heading, *(line.replace("<", "‹") for line in lines)] if lines else []

    def follow() -> None:
        progress = director.scene.progress if director.scene else None
        if not director.busy:
            paused = progress.reason if progress and progress.state == "paused" else ""
            core.problems.set("scene", director.trouble or paused)

    core.scheduler.add_pastime(JOB, next_run, catch_up)
    core.events.on(ButtonPressed, on_button)
    core.events.on(PresenceChanged, on_presence)
    core.turn_context.append(news)
    core.status_parts["scene"] = lambda: (
        director.scene and {director.scene.name: director.scene.progress.state}
    )
    director.on_event.append(spread)
    director.on_pause = tell_of_pause
    director.on_change.append(follow)
