"""The one scene that is on stage: starting and stopping it, and running the ticks that it is owed."""

import asyncio
from collections.abc import Callable
from functools import partial
from pathlib import Path

from shelldon_contracts.bodies.scenes import Happening, SceneEvent
from shelldon_contracts.errors import OwnerError

from ..daemon.core import Core
from ..store.database import Database, StorageError
from . import AWAKE
from .feature import ON_STAGE
from .ledger import Ledger, ledgers_in
from .limits import MAX_TICKS, check_ticks, checked_words
from .playing import play_out
from .scene import Scene
from .script import SPOKE, VISITOR, Script, Tuning
from .troupe import Troupe

JOB = "scene"


class Director:
    def __init__(self, core: Core) -> None:
        self.now = core.now
        self.on_event: list[Callable[[Scene, SceneEvent], None]] = []
        """Each is called within the event's transaction."""
        self.on_change: list[Callable[[], None]] = []
        self.on_pause: Callable[[Scene], None] = lambda _: None
        self.trouble = ""
        """Why the last ticks were given up."""
        self.troupe = Troupe(core, self.changed, self._as_it_stands)
        self._core = core
        self._task: asyncio.Task[None] | None = None
        self._fleeting: Database | None = None
        self._awake = core.state.get(AWAKE, bool, False)
        self.scene = self._reopen()
        core.on_stop.append(self._cancel)

    @property
    def busy(self) -> bool:
        return bool(self.scene and self.scene.progress.owed and not self.trouble)

    def on_stage(self) -> Scene:
        if self.scene is None or self.scene.progress.state == "ended":
            raise OwnerError("No scene is playing. `/scene` lists them, and `/scene start NAME` starts one.")
        return self.scene

    def ledger_of(self, name: str, kind: str) -> Ledger:
        if kind != "memory":
            return Ledger(self._core.db, name)
        self._fleeting = self._fleeting or Database(Path(":memory:"))
        return Ledger(self._fleeting, name)

    def ledgers(self) -> list[Ledger]:
        return [*ledgers_in(self._core.db), *(ledgers_in(self._fleeting) if self._fleeting else ())]

    def ledgers_called(self, name: str) -> list[Ledger]:
        if found := [ledger for ledger in self.ledgers() if ledger.name == name]:
            return found
        raise OwnerError(
            f"No scene '{name[:40]}' has a ledger. `shelldon scene list` shows which have played."
        )

    def start(
        self, script: Script, words: str = "", ticks: int | None = None, *, fresh: bool, background: bool
    ) -> Scene:
        """An unfinished scene goes on from where it was, unless it is given a new question."""
        words, ledger = checked_words(words) if words else "", self.ledger_of(script.name, script.ledger)
        check_ticks(ticks or 1)
        with self._core.db.transaction(), ledger.db.transaction():
            self._core.db.after_rollback(self.rolled_back)
            if old := self.scene:
                background |= old.name == script.name and old.progress.state == "running"
                self._set_aside(old)
            if is_new := not ledger.exists():
                ledger.start_afresh()
            if fresh:
                ledger.put("tuning", Tuning())
            self.scene = scene = Scene(ledger, script, self)
            scene.progress.told = scene.projection.seq
            asks_anew = words and script.asks and not scene.awaits_answer
            if is_new or fresh or asks_anew or scene.progress.state == "ended":
                scene.begin_run()
            with scene.changing() as progress:
                ledger.put("script", script)
                progress.state = "running" if background else "paused"
                if words:
                    scene.record(VISITOR, Happening(SPOKE, words, 4))
                usual = 0 if scene.awaits_answer else script.opening_ticks
                self._owe(scene, usual if ticks is None else ticks)
            self._core.state.put(ON_STAGE, (script.name, script.ledger))
            self._core.scheduler.mark_run(JOB)
        return scene

    def step(self, ticks: int, *, unasked: bool = False) -> None:
        check_ticks(ticks)
        scene = self.on_stage()
        with scene.changing(synced=not unasked) as progress:
            progress.told = progress.told if self.busy else scene.projection.seq
            self._owe(scene, ticks, unasked=unasked)

    def say(self, words: str, ticks: int | None = None) -> None:
        scene, words = self.on_stage(), checked_words(words)
        check_ticks(ticks or 1)
        usual = scene.script.opening_ticks if scene.awaits_answer else 1
        usual += scene.progress.due is not None and not self.busy  # The cast hears it only in a new tick.
        with scene.changing(synced=True) as progress:
            scene.record(VISITOR, Happening(SPOKE, words, 4))
            progress.told = progress.told if self.busy else scene.projection.seq
            self._owe(scene, usual if ticks is None else ticks)

    def halt(self, *, for_good: bool) -> None:
        scene = self.on_stage()
        with scene.changing(synced=True):
            self._cancel()
            scene.halt("ended" if for_good else "paused", "You stopped it." if for_good else "")
            self._note_wakefulness()

    def erase(self, name: str) -> None:
        is_on_stage = self.scene and self.scene.name == name
        if self.scene and is_on_stage and (self.busy or self.scene.progress.state == "running"):
            raise OwnerError(f"{name} is playing. Stop it first, with `shelldon scene stop`.")
        with self._core.db.transaction():
            for ledger in self.ledgers_called(name):
                with ledger.db.transaction():
                    ledger.erase()
        self._core.db.truncate_log()
        if is_on_stage:
            self.scene, self.trouble = None, ""
            self.changed()

    def tune(self, tuning: Tuning) -> None:
        scene = self.on_stage()
        with scene.changing(synced=True):
            scene.ledger.put("tuning", tuning)
            scene.tuning = tuning
            if not self.busy:
                scene.take_up_tuning()
        self._core.scheduler.replan()

    def carry_on(self) -> None:
        if self.scene and self.busy and self._task is None:
            self._task = asyncio.create_task(self._run(self.scene))
        self._core.scheduler.replan()

    def appended(self, event: SceneEvent) -> None:
        for listener in self.on_event if self.scene else ():
            listener(self.scene, event)  # type: ignore[arg-type]

    def changed(self) -> None:
        for listener in self.on_change:
            listener()

    def rolled_back(self) -> None:
        self._cancel()
        self._awake = self._core.state.get(AWAKE, bool, False)
        self.scene = self._reopen()
        self.trouble = "It could not be stored. Check the disk, and step it again."
        asyncio.get_running_loop().call_soon(self.changed)

    def _reopen(self) -> Scene | None:
        name, kind = self._core.state.get(ON_STAGE, tuple[str, str], ("", ""))
        scene = Scene.open(self.ledger_of(name, kind), self) if name else None
        if scene and kind == "sqlite" and not self._awake and scene.progress.state != "ended":
            # As after a restore: the owner may have stopped it since the backup.
            scene.halt("paused", scene.progress.reason, scene.progress.cap)
        return scene

    def _as_it_stands(self, scene: Scene) -> Scene | None:
        """The same run, of which `scene` may be an outdated object."""
        is_on_stage = self.scene and (self.scene.name, self.scene.ledger.db) == (scene.name, scene.ledger.db)
        found = self.scene if is_on_stage else Scene.open(scene.ledger, self)
        return found if found and found.projection.earlier == scene.projection.earlier else None

    def _set_aside(self, scene: Scene) -> None:
        self._cancel()
        if scene.progress.state != "ended":
            with scene.changing():
                scene.halt("paused", "")

    def _owe(self, scene: Scene, ticks: int, *, unasked: bool = False) -> None:
        progress = scene.progress
        if progress.state != "ended":
            if not self.busy:
                scene.take_up_tuning()
            progress.owed = min(progress.owed * self.busy + ticks, MAX_TICKS)
            progress.unasked, progress.reason, progress.cap, self.trouble = unasked, "", "", ""
        self._note_wakefulness()
        self._core.db.after_commit(self.carry_on)

    def _note_wakefulness(self) -> None:
        scene = self.scene
        awake = bool(
            scene and scene.script.ledger == "sqlite" and (self.busy or scene.progress.state == "running")
        )
        if awake != self._awake:
            self._core.state.put(AWAKE, awake, synced=False)
            self._awake = awake

    def _cancel(self) -> None:
        task, self._task = self._task, None
        if task and task is not asyncio.current_task():
            task.cancel()

    async def _run(self, scene: Scene) -> None:
        try:
            await play_out(scene, self.troupe, self.on_pause, partial(setattr, self, "trouble"))
            self._note_wakefulness()
        except StorageError as error:
            self.trouble = str(error)
        self._task = None
        self.changed()
