"""What a scene looks like: a fold over its ledger, with no model call, and of a bounded size."""

from collections.abc import Iterable

from msgspec import Struct

from shelldon_contracts.bodies.scenes import FALLBACK, REFLECTED, SceneEvent

from .script import OPENED, SPOKE, VISITS

_VISITS_IN_VIEW = 3


class ViewDiff(Struct, frozen=True):
    """Each field is what one event changes of the projection's field of that name."""

    seq: int
    turn: int
    counts: dict[str, int]
    faults: dict[str, int] = {}
    opening: str | None = None
    """An opening clears the stage."""
    latest: dict[str, SceneEvent] = {}
    beliefs: dict[str, SceneEvent] = {}
    visitor: tuple[SceneEvent, ...] = ()


class Projection(Struct):
    seq: int = 0
    earlier: int = 0
    """How many of the ledger's events belong to earlier runs."""
    turn: int = 0
    opening: str = ""
    latest: dict[str, SceneEvent] = {}
    """What each of the cast last did."""
    beliefs: dict[str, SceneEvent] = {}
    visitor: list[SceneEvent] = []
    question: SceneEvent | None = None
    """The visitor's first words."""
    counts: dict[str, int] = {}
    faults: dict[str, int] = {}

    def apply(self, diff: ViewDiff) -> None:
        if diff.seq <= self.seq:
            return
        if diff.opening is not None:
            blank = Projection(earlier=diff.seq - 1, opening=diff.opening)
            for name in self.__struct_fields__:
                setattr(self, name, getattr(blank, name))
        self.seq, self.turn = diff.seq, diff.turn
        self.latest |= diff.latest
        self.beliefs |= diff.beliefs
        self.visitor = [*self.visitor, *diff.visitor][-_VISITS_IN_VIEW:]
        self.question = self.question or next((each for each in diff.visitor if each.kind == SPOKE), None)
        for totals, more in ((self.counts, diff.counts), (self.faults, diff.faults)):
            for key, count in more.items():
                totals[key] = totals.get(key, 0) + count


class Observer:
    def consume(self, event: SceneEvent) -> ViewDiff:
        always = event.seq, event.turn, {event.kind: 1}
        if event.kind == OPENED:
            return ViewDiff(*always, opening=event.text)
        if event.kind == FALLBACK:
            return ViewDiff(*always, faults={event.fault: 1})
        if event.kind == REFLECTED:
            return ViewDiff(*always, beliefs={event.agent: event})
        if event.kind in VISITS:
            return ViewDiff(*always, visitor=(event,))
        return ViewDiff(*always, latest={event.agent: event})


def replay(events: Iterable[SceneEvent], snapshot: Projection | None = None) -> Projection:
    observer, projection = Observer(), snapshot or Projection()
    for event in events:
        projection.apply(observer.consume(event))
    return projection
