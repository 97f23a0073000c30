"""One scene's state. Its progress is stored with every event, so it can be killed at any point."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Literal, Protocol

from msgspec import Struct, field

from shelldon_contracts.bodies.scenes import Happening, SceneEvent
from shelldon_contracts.text import printable

from .governor import Governor, Spent
from .ledger import Ledger
from .observer import Observer, Projection, replay
from .script import NARRATOR, OPENED, Script, Tuning


class Progress(Struct, omit_defaults=True):
    state: Literal["running", "paused", "ended"] = "paused"
    """Time moves only a running scene, but a paused one can be stepped."""
    reason: str = ""
    cap: str = ""
    turn: int = 0
    due: list[str] | None = None
    """Who has yet to act in this tick. None between ticks."""
    held: list[str] = []
    """Those for whom this tick had no call left. They go first in the next."""
    queued: list[str] = []
    owed: int = 0
    """Ticks that were asked for, and have not ended."""
    unasked: bool = False
    """They are the scheduler's, and nobody is waiting for them."""
    told: int = 0
    """The last event that a reply to the owner need not repeat."""
    acts_since_reflection: dict[str, int] = {}
    times_held: int = 0
    spent: Spent = field(default_factory=Spent)


class Witness(Protocol):
    def now(self) -> float: ...

    def appended(self, event: SceneEvent) -> None:
        """Within the transaction."""

    def changed(self) -> None: ...

    def rolled_back(self) -> None:
        """The scene's object is now ahead of its ledger, and must be dropped."""


class Scene:
    def __init__(self, ledger: Ledger, written: Script, witness: Witness) -> None:
        """Resumes from the snapshot and the events after it."""
        self.ledger = ledger
        self.name = ledger.name
        self.written = written
        self.tuning = ledger.get("tuning", Tuning, Tuning())
        self.script = self.tuning.applied_to(written)
        """As it holds for this tick."""
        self.progress = ledger.get("progress", Progress, Progress())
        snapshot = ledger.get("snapshot", Projection, Projection())
        self.projection = replay(ledger.after(snapshot.seq), snapshot)
        self.progress.turn = max(self.progress.turn, self.projection.turn)
        self._tuned_by = self.tuning
        self._observer = Observer()
        self._witness = witness

    @classmethod
    def open(cls, ledger: Ledger, witness: Witness) -> "Scene | None":
        written: Script | None = ledger.get("script", Script, None)
        return cls(ledger, written, witness) if written and ledger.exists() else None

    @property
    def governor(self) -> Governor:
        return Governor(self.script.caps, self.progress.spent)

    @property
    def awaits_answer(self) -> bool:
        return bool(self.script.asks) and self.projection.question is None

    def take_up_tuning(self) -> None:
        if self._tuned_by is not self.tuning:
            self.script, self._tuned_by = self.tuning.applied_to(self.written), self.tuning

    @contextmanager
    def changing(self, *, synced: bool = False) -> Iterator[Progress]:
        """Unsynced, a power cut takes the last acts whole, and they are played again."""
        db = self.ledger.db
        with db.transaction(synced=synced):
            db.after_rollback(self._witness.rolled_back)
            yield self.progress
            self.ledger.put("progress", self.progress)
            db.after_commit(self._witness.changed)

    def begin_run(self) -> None:
        """Within a transaction. Earlier runs stay in the ledger, out of the cast's sight."""
        self.progress = Progress(told=self.projection.seq)
        with self.changing():
            self.record(NARRATOR, Happening(OPENED, self.script.opening))
            self.take_snapshot()

    def record(self, agent: str, happening: Happening) -> None:
        """Within `changing`. Subscribers are queued for the next tick, never this one."""
        progress = self.progress
        event = SceneEvent(
            seq=self.projection.seq + 1,
            turn=progress.turn,
            agent=agent,
            kind=happening.kind,
            text=printable(" ".join(happening.text.split())),
            importance=min(max(happening.importance, 1), 5),
            time=round(self._witness.now(), 3),
            fault=happening.fault,
        )
        if not self.ledger.append(event):
            return
        self.projection.apply(self._observer.consume(event))
        listeners = [each.name for each in self.script.agents if event.kind in each.subscribes_to]
        progress.queued = list(dict.fromkeys([*progress.queued, *listeners]))
        if event.kind in self.script.ends_on:
            self.halt("ended", "It has come to its end.")
        self._witness.appended(event)

    def halt(self, state: Literal["paused", "ended"], reason: str, cap: str = "") -> None:
        """Within `changing`."""
        progress = self.progress
        progress.state, progress.reason, progress.cap, progress.owed = state, reason, cap, 0
        if state == "ended":
            progress.due, progress.held, progress.queued = None, [], []
            self.take_snapshot()

    def take_snapshot(self) -> None:
        self.ledger.put("snapshot", self.projection)
