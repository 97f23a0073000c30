"""Core's side of an import: the command has checked the file, and left a clean copy in `run/`."""

from collections import Counter
from pathlib import Path

import msgspec

from shelldon_contracts.runtime.process import release_free_memory

from ..daemon.core import Core
from ..memory.index import index_new_messages, index_text


def install(core: Core) -> None:
    def import_history(name: str) -> dict[str, int]:
        with core.db.transaction():
            counts = _import(core, core.home.run / Path(name).name)
        core.db.truncate_log()
        release_free_memory()
        return counts

    core.queries.add("import-history", import_history)


def _import(core: Core, path: Path) -> dict[str, int]:
    db, added, skipped = core.db, 0, 0
    index_new_messages(db)
    # Counted, since "ok" twice in one minute is two messages.
    known = Counter(
        hash((bool(by_pet), text, round(time, 3)))
        for by_pet, text, time in db.execute("SELECT by_pet, text, time FROM messages WHERE scope = ''")
    )
    now, last_time, row_id = core.now(), 0.0, 0
    with path.open("rb") as file:
        for by_pet, text, time in map(msgspec.json.Decoder(tuple[bool, str, float]).decode, file):
            core.keep_alive()
            if known[key := hash((by_pet, text, round(time, 3)))]:
                known[key] -= 1
                skipped += 1
                continue
            # An id from the future would put all later talk out of its place in time.
            placed = min(time, now)
            row_id = row_id + 1 if placed == last_time else int(placed * 1000)
            last_time = placed
            insert = "INSERT OR IGNORE INTO messages VALUES (?, '', ?, ?, ?, '', '', '')"
            while not db.execute(insert, row_id, by_pet, text, time).rowcount:
                row_id += 1
            index_text(db, "message_index", row_id, text)
            added += 1
    db.execute(
        "UPDATE indexed SET up_to = max(up_to, coalesce((SELECT max(id) FROM messages), 0)), count = "
        "count + ?",
        added,
    )
    return {"added": added, "skipped": skipped}
