"""Recording the messages that a line came from, so that they can go when it does."""

from collections.abc import Iterable, Sequence

from shelldon_contracts.memory.history import exchange_of

from ..store.database import Database
from ..turns.ops import Occasion
from .traces import sources_among


def record_origins(db: Database, line: str, stretches: Iterable[tuple[int, int]], *, is_digest: bool) -> None:
    for ids in stretches:
        db.execute("INSERT OR IGNORE INTO origins VALUES (?, ?, ?, ?)", line, *ids, is_digest)


def find_sources(db: Database, occasion: Occasion, news: str, cited: Sequence[int]) -> list[tuple[int, int]]:
    """A chat knows its exchange. A dream reads many: it cites them, or they are found by their words."""
    if not occasion.digest_of:
        return [occasion.messages] if occasion.messages else []
    read = "SELECT id FROM messages WHERE id BETWEEN ? AND ? AND scope = ''"
    exchanges = {
        (min(exchange), max(exchange)): " ".join(exchange.values())
        for (message_id,) in db.execute(read, *occasion.digest_of).fetchall()
        for exchange in [exchange_of(db.connection, message_id)]
    }
    return [ids for ids in exchanges if not set(ids).isdisjoint(cited)] or sources_among(exchanges, news)
