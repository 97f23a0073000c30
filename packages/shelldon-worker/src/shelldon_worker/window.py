"""Which recent messages a prompt shows.

The window grows until it is full and then drops a block at once, so that between those moves each prompt
starts with the last one and the provider's cache hits.
"""

import sqlite3

from msgspec import Struct

from shelldon_contracts.memory.history import Remark, latest_remarks, window_start

MAX_REMARK_CHARS = 12_000
_FULL_BYTES, _FULL_COUNT = 2800, 28
_ALWAYS_KEPT = 6


class Window(Struct, frozen=True):
    remarks: list[Remark]
    moved_to: int | None


def choose_window(db: sqlite3.Connection, scope: str) -> Window:
    remarks = latest_remarks(db, scope, _FULL_COUNT + 4, window_start(db, scope))
    sizes = [len(remark.text.encode()) for remark in remarks]
    if len(remarks) <= _FULL_COUNT and sum(sizes) <= _FULL_BYTES:
        return Window(remarks, None)
    first = max(len(remarks) - _FULL_COUNT // 2, 0)
    while len(remarks) - first > _ALWAYS_KEPT and sum(sizes[first:]) > _FULL_BYTES // 2:
        first += 1
    # Core indexes messages when the window moves, so those that leave it are shown one last time.
    barely_over = len(remarks) <= _FULL_COUNT + 3 and sum(sizes[:-2]) <= _FULL_BYTES
    return Window(remarks if barely_over else remarks[first:], remarks[first].id if first else None)
