"""Putting an unpacked backup in place. Every step is a rename, so one that was cut short can be resumed."""

import json
import logging
import sqlite3
import time
from contextlib import closing, suppress
from pathlib import Path
from typing import Any

from shelldon_contracts.home import Home

from ..life.leaps import FIRED_AFTER_A_LEAP
from ..scenes import AWAKE

log = logging.getLogger("shelldon")

PARTS = (
    "db",
    "memory",
    "vault",
    "plugins",
    "scenarios",
    "faces",
    "fonts",
    "workspace",
    "config.toml",
    "secrets.env",
)
_PROMISES = ("inbox", "attachments", "outbox", "spend", "approvals", "call_journal")
REMINDERS_BROUGHT_BACK = "reminders-restored"


def staged_restore(home: Home) -> Path:
    return home.root / "restoring"


def complete_restore(home: Home) -> None:
    """What was there is kept in `before-restore-…`. The caller holds the core lock."""
    staged = Home(staged_restore(home))
    if not staged.root.exists():
        return
    aside = staged.root / "before"
    aside.mkdir(exist_ok=True)
    if staged.database.exists() and not (aside / "db").exists():
        _merge_reminders(_reminders_in(home.database), staged.database)
        _pause_scene(staged.database)
        if home.database.exists():
            _carry_promises(home.database, staged.database)
    for part in PARTS:
        if (staged.root / part).exists():
            with suppress(FileNotFoundError):
                if not (aside / part).exists():
                    (home.root / part).rename(aside / part)
            (staged.root / part).replace(home.root / part)
    aside.rename(home.root / f"before-restore-{time.strftime('%Y%m%d-%H%M%S')}-{time.time_ns() % 1000}")
    staged.root.rmdir()


def _reminders_in(database: Path) -> list[tuple[Any, ...]]:
    with (
        suppress(sqlite3.DatabaseError),
        closing(sqlite3.connect(f"{database.as_uri()}?mode=rw", uri=True)) as db,
    ):
        return db.execute("SELECT id, text, due, cron, every_seconds, zone FROM reminders").fetchall()
    return []


def _merge_reminders(current: list[tuple[Any, ...]], restored: Path) -> None:
    """The present ones stay as they are. Those that only the backup has are marked, for core to settle."""

    def identity(row: tuple[Any, ...]) -> tuple[Any, ...]:
        _, text, due, cron, every_seconds, _ = row
        return text, cron, every_seconds, 0 if cron or every_seconds else due

    known, taken = set(map(identity, current)), {row[0] for row in current}
    older = [row for row in _reminders_in(restored) if identity(row) not in known]
    insert = "INSERT INTO reminders (id, text, due, cron, every_seconds, zone) VALUES (?, ?, ?, ?, ?, ?)"
    with closing(sqlite3.connect(restored)) as db, db:
        db.execute("DELETE FROM reminders")
        db.executemany(insert, current)
        ids = [db.execute(insert, (None if row[0] in taken else row[0], *row[1:])).lastrowid for row in older]
        db.execute("DELETE FROM state WHERE key = ?", (FIRED_AFTER_A_LEAP,))
        db.execute("INSERT OR REPLACE INTO state VALUES (?, ?)", (REMINDERS_BROUGHT_BACK, json.dumps(ids)))


def _pause_scene(restored: Path) -> None:
    with closing(sqlite3.connect(restored)) as db, db:
        db.execute("DELETE FROM state WHERE key = ?", (AWAKE,))


def _carry_promises(current: Path, restored: Path) -> None:
    """Messages accepted and money spent since the backup still count.

    The present database may be damaged, or of a later format. So each table goes alone, by column name.
    """
    with suppress(sqlite3.DatabaseError), closing(sqlite3.connect(restored)) as db:
        db.execute("ATTACH ? AS current", (str(current),))
        for table in _PROMISES:
            try:
                with db:
                    names = "SELECT name FROM pragma_table_info(?, 'main')"
                    columns = ", ".join(name for (name,) in db.execute(names, (table,)))
                    if db.execute(f"SELECT 1 FROM current.{table}").fetchone() or table != "spend":
                        db.execute(f"DELETE FROM main.{table}")
                        db.execute(f"INSERT INTO main.{table} SELECT {columns} FROM current.{table}")
            except sqlite3.DatabaseError as error:
                log.warning("the restore could not carry over the table %s: %s", table, error)
