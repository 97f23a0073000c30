"""Spotting a stated secret, and its value."""

import re
from collections.abc import Iterator
from itertools import takewhile

from shelldon_contracts.memory.words import content_terms, is_chatter, terms
from shelldon_contracts.runtime.logs import redact

_IN_WORDS = (
    r"pass ?(?:word|code|phrase)|passwd|pwd?|(?:api|wi-?fi|secret) key|seed phrase|recovery (?:code|key)"
)
_IN_DIGITS = (
    r"pin(?: code| number)?|cv[vc]|ssn|(?:social security|card|account) number|combination"
    r"|(?:door|gate|alarm|safe|lock|garage|access|entry|security) code|code(?= (?:for|to) )"
)
NAME = re.compile(rf"(?i)\b(?:({_IN_WORDS})|{_IN_DIGITS})\b")
# "Password for the wifi is", but not "password manager is".
_THEN_ITS_VALUE = re.compile(
    r"(?i)(?: (?:for|of|to|on|at|in) [^.\n]{1,80}?)?"
    r"(?:(?:['’]s| (?:is|was)(?: now| still)?\b:?| (?:\w+ )?(?:changed|set) to\b)|\s*[:=])\s*(\S.*)"
    r"| to (\S+)\s*$| (\S*\d\S*\d\S*\d.*)"
)
_VALUE_FIRST = re.compile(r"(?i)(\S+) is (?:my|the|our) (?:[\w-]+ ){0,2}$")
_ENDS_THE_VALUE = re.compile(r"[,;.]\s|\s\(")
_LAST_WORD = re.compile(r"(?i)(?:\b(?:is|with|use)\s|[:=])\s*(\S+)\s*$")
_DESCRIBES_ONE = frozenset(
    "stored kept saved written weak strong long short wrong expired expiring different changed hard easy "  # noqa: SIM905
    "safe secure simple required needed missing incorrect invalid forgotten lost old reset what it".split()
)

Code = tuple[str, ...]
"""The terms of a secret's value, in order."""


def looks_sensitive(text: str) -> bool:
    """A backstop, for when neither the owner nor the model has said so."""
    return any(stated_codes(text)) or redact(text) != text


def stated_codes(text: str) -> Iterator[Code]:
    """The values that the text gives for a password, a PIN or the like."""
    for name in NAME.finditer(text):
        after = _THEN_ITS_VALUE.match(text, name.end())
        ends_here = re.match(r"\W*$|[,.;]| (?:for|of|to|on|at|now)\b", text[name.end() :])
        given = after or (ends_here and _VALUE_FIRST.search(text, max(name.start() - 200, 0), name.start()))
        words = _ENDS_THE_VALUE.split(given[given.lastindex or 0])[0].split() if given else []
        if not name[1]:
            words = list(takewhile(lambda word: re.search(r"\d", word), words))
        code = _code(words)
        if code and (name[1] or len("".join(code)) > 2):
            yield code


def codes_in(text: str, *, secret: bool) -> set[Code]:
    """What gives the text away even among other words. In an ordinary fact, a time or a price does not."""
    codes = set(stated_codes(text))
    for word in terms(text):
        is_measure = re.fullmatch(r"\d+[a-z]{1,3}|\d*00|(?:19|20)\d\d", word)
        if not is_measure and re.search(r"(?=.{4}).*\d" if secret else r"\d{7}", word):
            codes.add((word,))
    codes.update(tuple(terms(word)) for word in text.split() if redact(word) != word)
    if secret and not codes and (last := _LAST_WORD.search(text)):
        codes.add(_code([last[1]]))
    return codes - {()}


def _code(words: list[str]) -> Code:
    def may_be_secret(word: str) -> bool:
        return any(not is_chatter(term) and term not in _DESCRIBES_ONE for term in content_terms(word))

    return tuple(terms(" ".join(takewhile(may_be_secret, words))))
