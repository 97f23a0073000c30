"""What an agent remembers of the ledger, in time that does not grow with it."""

from collections.abc import Sequence

from shelldon_contracts.bodies.scenes import SceneEvent
from shelldon_contracts.memory.ranking import Ranking, any_of, matches
from shelldon_contracts.memory.words import content_terms, is_chatter
from shelldon_contracts.plugin.scenarios import AgentMemory

from .ledger import WEIGHTY, Ledger, is_memorable

_HALF_LIFE_EVENTS = 12
_RECENCY, _IMPORTANCE, _RELEVANCE = 1.0, 1.5, 1.5
_CUES, _TERMS_PER_CUE = 2, 5
_POSTINGS = 24
"""Of a word that more events hold, only the newest count: looking further would slow a long scene."""


def recollect(
    ledger: Ledger, memory: AgentMemory, in_view: Sequence[SceneEvent], earlier: int = 0
) -> list[SceneEvent]:
    """Oldest first, and none of the `earlier` runs' events.

    `in_view` is what the rest of the prompt shows, and so what brings things to mind.
    """
    if not memory.size:
        return []
    recent = list(filter(is_memorable, ledger.tail(3 * memory.size + len(in_view), earlier)))
    if memory.mode == "episodic":
        return recent[-memory.size :]
    length, shown = ledger.length(), {event.seq for event in in_view}
    ranking = Ranking(
        ledger.db.connection, ledger.index, length - earlier, _cue_terms(in_view), depth=_POSTINGS, crossed=0
    )
    relevant = ranking.best(2 * memory.size, (seq for seq in ranking.scores.keys() - shown if seq > earlier))
    heaviest = matches(ledger.db.connection, ledger.index, any_of([WEIGHTY]), memory.size)
    weighty = [seq for seq in heaviest if seq > earlier]
    best_match = ranking.scores[relevant[0]] if relevant else 1.0

    def salience(event: SceneEvent) -> float:
        return float(
            _RECENCY * 0.5 ** ((length - event.seq) / _HALF_LIFE_EVENTS)
            + _IMPORTANCE * (event.importance - 1) / 4
            + _RELEVANCE * ranking.scores.get(event.seq, 0) / best_match
        )

    candidates = {event for event in [*recent, *ledger.at([*relevant, *weighty])] if event.seq not in shown}
    chosen = sorted(candidates, key=lambda event: (salience(event), event.seq))[-memory.size :]
    return sorted(chosen, key=lambda event: event.seq)


def _cue_terms(in_view: Sequence[SceneEvent]) -> list[str]:
    """Of the last things said, the longest words, which are the likeliest to be rare."""
    cues = sorted(in_view, key=lambda event: event.seq)[-_CUES:]
    words = ([term for term in content_terms(cue.text) if not is_chatter(term)] for cue in cues)
    return [term for each in words for term in sorted(each, key=len)[-_TERMS_PER_CUE:]]
