"""Telling whether a text holds a fact, and whether it holds anything else."""

import re
from functools import lru_cache

from shelldon_contracts.memory.words import content_terms, is_chatter, terms

from .secrets import NAME, Code, codes_in, stated_codes

BLANK = "…"
_ENDING = re.compile(r"(?<=\w{3})(?:ies|ied|ing|ic|ed|es|e|y|(?<!s)s)$")


@lru_cache(4096)
def _stem(word: str) -> str:
    if not word.isalpha():
        return word
    return re.sub(r"(?<=\w\w)(\w)\1$", r"\1", _ENDING.sub("", word)) if word.isascii() else word[:5]


def _stems(text: str) -> set[str]:
    return set(map(_stem, terms(text)))


def telling_words(text: str) -> list[str]:
    return [
        term
        for term in content_terms(text)
        if not is_chatter(term.removesuffix("s")) and not is_chatter(term)
    ]


def _has(text: str, code: Code) -> bool:
    return f" {' '.join(code)} " in f" {' '.join(terms(text))} "


class Trace:
    def __init__(self, fact: str, *, secret: bool = False) -> None:
        self.fact = fact
        self.secret = secret
        self.words = telling_words(fact)
        self.codes = codes_in(fact, secret=secret)
        self._stems = _stems(fact)
        # By "tea" alone, "Likes tea" would be found in "Runs a tea shop".
        marks = self.words if len(self.words) > 1 else content_terms(fact) or terms(fact)
        self.marks = set(map(_stem, marks))

    def share_in(self, text: str) -> float:
        """How much of the fact's wording the text has."""
        return len(self.marks & _stems(text)) / max(len(self.marks), 1)

    def is_in(self, text: str) -> bool:
        if text.isascii() and not all(map(text.lower().__contains__, self.marks)):  # Far quicker.
            return False
        return self.share_in(text) == 1

    def covers(self, text: str) -> bool:
        """The text says nothing that the fact does not."""
        return self._stems.issuperset(map(_stem, telling_words(text)))

    def codes_given_by(self, text: str, *, even_alone: bool = False) -> set[Code]:
        """A short number or a plain word may be there by chance, so it needs more of the fact with it."""
        found = {code for code in self.codes if _has(text, code)}
        if self.secret:
            found.update(code for code in stated_codes(text) if _has(self.fact, code))
        if not found:
            return found
        others = (self.marks & _stems(text)).difference(_stem(term) for code in found for term in code)
        return {
            code
            for code in found
            for joined in ["".join(code)]
            if others
            or NAME.search(text)
            or (len(joined) > 6 and not joined.isalpha())
            or (even_alone and len(joined) > 3 and not joined.endswith("00"))
        }

    def without_codes(self, text: str) -> str:
        for code in self.codes_given_by(text):
            words = list(re.finditer(r"\S+", text))
            placed = [(term, word) for word in words for term in terms(word[0])]
            for start in reversed(range(len(placed) - len(code) + 1)):
                run = placed[start : start + len(code)]
                if tuple(term for term, _ in run) == code:
                    end = run[-1][1].start() + len(run[-1][1][0].rstrip(".,;"))
                    text = text[: run[0][1].start()] + BLANK + text[end:]
        return text

    def masked(self, text: str) -> str:
        """With the fact's own words left out."""
        hidden = self.marks.union(_stem(term) for code in self.codes for term in code)
        return re.sub(r"\S+", lambda word: BLANK if hidden & _stems(word[0]) else word[0], text)


def sources_among(exchanges: dict[tuple[int, int], str], fact: str) -> list[tuple[int, int]]:
    """The exchanges that a fact most likely came from: those with over half of its words, or else those
    with the most of its rare ones.
    """
    trace = Trace(fact)
    held = {ids: trace.marks & _stems(text) for ids, text in exchanges.items()}
    if plain := [ids for ids, marks in held.items() if len(marks) > max(len(trace.marks) / 2, 1)]:
        return plain
    words = {_stem(word) for word in trace.words if word.isalpha()}
    rare = {word for word in words if sum(word in marks for marks in held.values()) <= 2}
    counts = {ids: len(marks & rare) for ids, marks in held.items()}
    most = max(counts.values(), default=0)
    return [ids for ids, count in counts.items() if count == most > 0]
