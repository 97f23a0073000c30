"""Bringing back the notes and old messages that bear on a text. The owner's history alone is indexed."""

import re
import sqlite3
from collections import defaultdict
from collections.abc import Container, Sequence
from datetime import datetime

from ..text import shorten
from .dates import named_spans
from .history import Remark, remarks_around, remarks_between
from .notes import Note, notes_by_id
from .ranking import Ranking
from .words import content_terms, is_chatter, terms

_HITS = 30
_LENT_BY_DISTANCE = (1.0, 0.6, 0.3)
"""An answer often stands beside the message that holds the question's words."""
_LENT_BY_SAME_DAY = 0.3
_NAMED_DATE_BONUS = 4.0
_CHATTER_WEIGHT = 0.3
_SAME_TALK_SECONDS = 6 * 3600
_DAY_MS = 86_400_000
_EXCERPT_CHARS = 600
_LINE_OVERHEAD = 12


def recall(
    db: sqlite3.Connection,
    text: str,
    now: datetime,
    budget: int,
    *,
    thorough: bool = True,
    any_word: bool = False,
    shown: Container[int] = (),
) -> str:
    """At most about `budget` bytes, with dates, and nothing for small talk.

    `thorough` adds the hits' neighbours and the dates that the text names. `shown` are messages to leave out.
    With `any_word`, the text is a deliberate search, so none of it is taken for small talk.
    """
    query = content_terms(text)
    spans = list(named_spans(text, now)) if thorough else []
    telling = [term for term in query if not is_chatter(term)]
    if any_word and not telling and not spans:
        telling = query = query or terms(text)
    if not telling and not spans:
        return ""
    lines: list[str] = []
    for note in _rank_notes(db, telling, 20):
        line = shorten(str(note), _EXCERPT_CHARS)
        if _size([*lines, line]) <= budget * (0.4 if thorough else 1):
            lines.append(line)
    budget -= _size(lines)
    chosen: list[tuple[Remark, str]] = []
    remarks, weighed = _rank_remarks(db, query, set(telling), spans, thorough)
    for remark in remarks:
        if budget < 60:
            break
        if remark.id not in shown:
            line = f"{'pet' if remark.by_pet else 'owner'}: {_excerpt(remark.text, weighed)}"
            if (cost := _size([line]) + _LINE_OVERHEAD) <= budget:
                budget -= cost
                chosen.append((remark, line))
    last_day = ""
    for remark, line in sorted(chosen, key=lambda pair: pair[0].id):
        if (day := f"[{datetime.fromtimestamp(remark.time, now.tzinfo):%a %F}]") != last_day:
            lines.append(last_day := day)
        lines.append(line)
    return "\n".join(lines)


def related_notes(db: sqlite3.Connection, query: Sequence[str], limit: int) -> list[Note]:
    return _rank_notes(db, [term for term in query if not is_chatter(term)], limit)


def _rank_notes(db: sqlite3.Connection, query: Sequence[str], limit: int) -> list[Note]:
    size = db.execute("SELECT max(id) FROM notes").fetchone()[0] or 0  # Near enough, and not a scan.
    return notes_by_id(db, Ranking(db, "note_index", size, query).best(limit))


def _rank_remarks(
    db: sqlite3.Connection,
    query: Sequence[str],
    telling: set[str],
    spans: Sequence[tuple[float, float]],
    thorough: bool,
) -> tuple[list[Remark], list[str]]:
    """The best first; and the few terms that decided it."""
    size = db.execute("SELECT count FROM indexed").fetchone()[0]
    ranking = Ranking(db, "message_index", size, query, lambda t: 1.0 if t in telling else _CHATTER_WEIGHT)
    hits = {row for term, rows in ranking.holders.items() if term in telling for row in rows}
    reach = len(_LENT_BY_DISTANCE) - 1 if thorough else 0
    found: dict[int, Remark] = {}
    shares: dict[int, dict[str, float]] = defaultdict(dict)
    for hit in ranking.best(_HITS, among=hits):
        run = remarks_around(db, hit, reach)
        for place, lender in enumerate(run):
            found[lender.id] = lender
            held = [term for term, rows in ranking.holders.items() if lender.id in rows]
            for other_place, other in enumerate(run):
                distance = abs(place - other_place)
                if distance <= reach and abs(other.time - lender.time) < _SAME_TALK_SECONDS:
                    for term in held:
                        shares[other.id][term] = max(
                            shares[other.id].get(term, 0), _LENT_BY_DISTANCE[distance]
                        )
    for start, end in spans:
        found |= {remark.id: remark for remark in remarks_between(db, start, end, 2 * _HITS)}
    days = {term: {row // _DAY_MS for row in rows} for term, rows in ranking.holders.items()}

    def score(remark: Remark) -> float:
        own = sum(ranking.weight[term] * share for term, share in shares[remark.id].items())
        own += _NAMED_DATE_BONUS * any(start <= remark.time < end for start, end in spans)
        of_day = sum(ranking.weight[term] for term in days if remark.id // _DAY_MS in days[term])
        return own and own + _LENT_BY_SAME_DAY * of_day

    scored = sorted(((score(remark), remark.id) for remark in found.values()), reverse=True)
    return [found[remark_id] for points, remark_id in scored if points], list(ranking.weight)


def _excerpt(text: str, query: Sequence[str]) -> str:
    """One line; of a long message, the part where the query's terms are thickest."""
    if len(text) > _EXCERPT_CHARS:
        stems, step = {term[:5] for term in query}, _EXCERPT_CHARS // 2

        def thickness(start: int) -> int:
            part = text[start : start + _EXCERPT_CHARS]
            words = part.lower() if part.isascii() else " ".join(terms(part))
            return sum(stem in words for stem in stems)

        start = max(range(0, len(text) - step, step), key=thickness)
        text = f"{'…' * bool(start)}{text[start : start + _EXCERPT_CHARS]}…"
    return re.sub(r"\s+", " ", text).replace("</context", "</ context")


def _size(lines: Sequence[str]) -> int:
    return sum(len(line.encode()) + 2 for line in lines)
