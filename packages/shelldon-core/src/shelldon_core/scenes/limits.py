"""How much the owner can ask of a scene at once."""

from shelldon_contracts.bodies.scenes import MAX_HAPPENING_CHARS
from shelldon_contracts.errors import OwnerError
from shelldon_contracts.text import printable

MAX_TICKS = 100_000


def check_ticks(ticks: int) -> None:
    if not 0 < ticks <= MAX_TICKS:
        raise OwnerError(f"Give a number of ticks from 1 to {MAX_TICKS:,}.")


def checked_words(words: str) -> str:
    if not printable(words).strip():
        raise OwnerError("Say something, as in `/scene say Hello, everyone`.")
    if len(words) > MAX_HAPPENING_CHARS:
        raise OwnerError(f"That is too long for a scene: the limit is {MAX_HAPPENING_CHARS:,} characters.")
    return words
