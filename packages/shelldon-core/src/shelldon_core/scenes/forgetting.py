"""What the owner has the pet forget goes from the ledgers too. An event keeps its place, without its text."""

from collections.abc import Sequence

from ..daemon.core import Core
from ..memory.erasure import Trace
from .director import Director
from .ledger import Ledger
from .observer import replay


def forget(core: Core, director: Director, traces: Sequence[Trace]) -> None:
    """In the erasure's transaction."""
    words = [word for trace in traces for word in trace.words]
    for ledger in director.ledgers() if words else ():
        if found := [e for e in ledger.mentioning(words) if any(trace.is_in(e.text) for trace in traces)]:
            core.db.after_rollback(director.rolled_back)
            with ledger.db.transaction():
                ledger.blank(found)
                _project_anew(director, ledger)


def _project_anew(director: Director, ledger: Ledger) -> None:
    projection = replay(ledger.everything())
    ledger.put("snapshot", projection)
    if (scene := director.scene) and (scene.ledger.db, scene.name) == (ledger.db, ledger.name):
        scene.projection = projection
        ledger.db.after_commit(director.changed)
