"""Scoring an FTS5 index against any text, in time that does not grow with the index."""

import math
import sqlite3
from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence

from .words import word_forms

Index = str
"""The name of an FTS5 table. It goes into queries as it is."""

_MAX_TERMS = 16
_MAX_TERMS_WEIGHED = 64
_POSTINGS = 300
_COMMON_TERMS_CROSSED = 6


def any_of(terms: Iterable[str]) -> str:
    """A term holds only letters and digits, so in quotes it is never syntax."""
    return "(" + " OR ".join(f'"{term}"' for term in terms) + ")"


def all_of(terms: Iterable[str]) -> str:
    return " AND ".join(f'"{term}"' for term in terms)


def matches(db: sqlite3.Connection, index: Index, query: str, limit: int = -1) -> list[int]:
    """Row ids, newest first."""
    rows = db.execute(
        f"SELECT rowid FROM {index} WHERE {index} MATCH ? ORDER BY rowid DESC LIMIT ?", (query, limit)
    )
    return [row[0] for row in rows]


class Ranking:
    """Each row's score is the sum of the rarities of the terms that it holds."""

    def __init__(
        self,
        db: sqlite3.Connection,
        index: Index,
        size: int,
        terms: Sequence[str],
        stress: Callable[[str], float] = lambda _: 1.0,
        depth: int = _POSTINGS,
        crossed: int = _COMMON_TERMS_CROSSED,
    ) -> None:
        half = _MAX_TERMS_WEIGHED // 2
        ends = dict.fromkeys([*terms[:half], *terms[-half:]])
        forms = {term: any_of(word_forms(term)) for term in ends}
        postings = {term: found for term in ends if (found := matches(db, index, forms[term], depth))}
        rarest = sorted(postings, key=lambda term: (len(postings[term]), postings[term][-1]))[:_MAX_TERMS]
        self.weight: dict[str, float] = {}
        self.holders: dict[str, set[int]] = {}
        for place, term in enumerate(rarest):
            holders = set(postings[term])
            count = len(holders)
            if count == depth:
                # Too common to list whole, so also find where it meets the terms that are rarer.
                count = depth * 2
                if 0 < place <= crossed:
                    holders.update(matches(db, index, f"{any_of(rarest[:place])} AND {forms[term]}", depth))
            self.holders[term] = holders
            self.weight[term] = stress(term) * math.log(1 + (max(size, count) - count + 0.5) / (count + 0.5))
        self.scores: dict[int, float] = defaultdict(float)
        for term, holders in self.holders.items():
            for row_id in holders:
                self.scores[row_id] += self.weight[term]

    def best(self, limit: int, among: Iterable[int] | None = None) -> list[int]:
        """Of equals, the newest."""
        rows = self.scores if among is None else among
        return sorted(rows, key=lambda row_id: (self.scores[row_id], row_id), reverse=True)[:limit]
