"""What the owner has the pet forget goes from the ledgers too. An event keeps its place, without its text."""

from collections.abc import Sequence

from shelldon_contracts.memory.words import terms

from ..daemon.core import Core
from ..memory.traces import Trace
from .director import Director
from .ledger import Ledger
from .observer import replay


def forget(core: Core, director: Director, traces: Sequence[Trace]) -> None:
    """In the erasure's transaction."""
    words = [
        word for trace in traces for word in terms(trace.fact) if word in trace.words or not word.isalpha()
    ]
    for ledger in director.ledgers() if words else ():
        if found := [e for e in ledger.mentioning(words) if _repeats(e.text, traces)]:
            core.db.after_rollback(director.rolled_back)
            with ledger.db.transaction():
                ledger.blank(found)
                _project_anew(director, ledger)


def _repeats(text: str, traces: Sequence[Trace]) -> bool:
    return any(trace.is_in(text) or trace.codes_given_by(text, even_alone=True) for trace in traces)


def _project_anew(director: Director, ledger: Ledger) -> None:
    projection = replay(ledger.everything())
    ledger.put("snapshot", projection)
    if (scene := director.scene) and (scene.ledger.db, scene.name) == (ledger.db, ledger.name):
        scene.projection = projection
        ledger.db.after_commit(director.changed)
