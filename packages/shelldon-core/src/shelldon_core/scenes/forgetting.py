"""What the owner has the pet forget goes from the ledgers too. An event keeps its place, without its text."""

from collections.abc import Iterator, Sequence
from functools import partial

from shelldon_contracts.bodies.scenes import SceneEvent
from shelldon_contracts.memory.ranking import any_of
from shelldon_contracts.memory.words import terms, word_forms

from ..daemon.core import Core
from ..memory.secrets import looks_sensitive
from ..memory.traces import Trace
from .director import Director
from .ledger import Ledger
from .observer import Projection, replay


def mentions(director: Director, words: Trace) -> list[str]:
    return [
        f"scene {ledger.name}: {each.text}"
        for ledger, found in _repeating(director, [words])
        for each in found
    ]


def forget(core: Core, director: Director, traces: Sequence[Trace]) -> None:
    """In the erasure's transaction, which may be a rehearsal. So what is in RAM waits for its commit."""
    # A secret that was only ever told to a scene is known by the events that state it.
    stated = {event.text for _, found in _repeating(director, traces) for event in found}
    secrets = [Trace(text, secret=True) for text in stated if looks_sensitive(text)]
    for ledger, found in _repeating(director, [*traces, *secrets]):
        if ledger.db is core.db:
            _blank(director, ledger, found)
        else:
            core.db.after_commit(partial(_blank, director, ledger, found))


def _repeating(director: Director, traces: Sequence[Trace]) -> Iterator[tuple[Ledger, list[SceneEvent]]]:
    query = " OR ".join(clause for trace in traces for clause in _clauses(trace))
    for ledger in director.ledgers() if query else ():
        if found := [event for event in ledger.matching(query) if _repeats(event.text, traces)]:
            yield ledger, found


def _clauses(trace: Trace) -> Iterator[str]:
    """All of its words, or any that may give it away alone. The index stems only English."""
    if english := [any_of(word_forms(word)) for word in trace.words if word.isascii()]:
        yield f"({' AND '.join(english)})"
    alone = {word for word in trace.words if not word.isascii()}
    alone.update(word for word in terms(trace.fact) if not word.isalpha())
    if alone := alone.union(*trace.codes):
        yield any_of(alone)


def _repeats(text: str, traces: Sequence[Trace]) -> bool:
    return any(trace.is_in(text) or trace.codes_given_by(text, even_alone=True) for trace in traces)


def _blank(director: Director, ledger: Ledger, events: list[SceneEvent]) -> None:
    def show(projection: Projection) -> None:
        if (scene := director.scene) and (scene.ledger.db, scene.name) == (ledger.db, ledger.name):
            scene.projection = projection
            director.changed()

    with ledger.db.transaction():
        ledger.blank(events)
        ledger.put("snapshot", projection := replay(ledger.everything()))
        ledger.db.after_commit(partial(show, projection))
