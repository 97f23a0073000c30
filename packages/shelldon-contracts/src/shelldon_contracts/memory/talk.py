"""The talk that a turn of the pet's own reads. Core and the worker must agree on where it ends."""

import sqlite3

from msgspec.structs import replace

from ..bodies.turns import OWNER_SCOPE, Purpose
from ..text import shorten
from .history import Remark, first_remarks, latest_remarks

_TALK_BYTES = {Purpose.DREAM: 16_000, Purpose.REFLECTION: 8000, Purpose.THOUGHT: 3000}
_LINE_OVERHEAD = 42
_MAX_REMARKS = 400


def talk_for(db: sqlite3.Connection, purpose: Purpose, since_id: int) -> list[Remark]:
    """Oldest first. A thought reads the latest; the others go on from where they stopped."""
    latest = purpose is Purpose.THOUGHT
    if latest:
        remarks = latest_remarks(db, OWNER_SCOPE, _MAX_REMARKS, since_id)[::-1]
    else:
        remarks = first_remarks(db, since_id, _MAX_REMARKS)
    talk, room = [], _TALK_BYTES[purpose]
    for remark in remarks:
        text = shorten(remark.text, 600 if latest or remark.by_pet else 1900)
        if (room := room - len(text.encode()) - _LINE_OVERHEAD) < 0:
            break
        talk.append(replace(remark, text=text))
    return talk[::-1] if latest else talk
