"""Which recent messages a prompt shows.

The window grows until it is full and then drops a block at once, so that between those moves each prompt
starts with the last one and the provider's cache hits.
"""

import sqlite3

from msgspec import Struct

from shelldon_contracts.memory.history import Remark, latest_remarks, window_start

MAX_REMARK_CHARS = 12_000
_FULL_BYTES, _FULL_COUNT = 3600, 32
_ALWAYS_KEPT = 6


class Window(Struct, frozen=True):
    remarks: list[Remark]
    moved_to: int | None


def choose_window(db: sqlite3.Connection, scope: str) -> Window:
    remarks = latest_remarks(db, scope, _FULL_COUNT + 1, window_start(db, scope))
    sizes = [len(remark.text.encode()) for remark in remarks]
    if len(remarks) <= _FULL_COUNT and sum(sizes) <= _FULL_BYTES:
        return Window(remarks, None)
    first = max(len(remarks) - _FULL_COUNT // 2, 0)
    while len(remarks) - first > _ALWAYS_KEPT and sum(sizes[first:]) > _FULL_BYTES // 2:
        first += 1
    return Window(remarks[first:], remarks[first].id if first else None)
