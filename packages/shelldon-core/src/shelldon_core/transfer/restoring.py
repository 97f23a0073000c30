"""Putting an unpacked backup in place. Every step is a rename, so one that was cut short can be resumed."""

import sqlite3
import time
from contextlib import closing, suppress
from pathlib import Path

from shelldon_contracts.home import Home

PARTS = ("db", "memory", "vault", "plugins", "scenarios", "workspace", "config.toml", "secrets.env")
_PROMISES = ("inbox", "outbox", "spend", "approvals", "call_journal")


def staged_restore(home: Home) -> Path:
    return home.root / "restoring"


def complete_restore(home: Home) -> None:
    """What was there is kept in `before-restore-…`. The caller holds the core lock."""
    staged = Home(staged_restore(home))
    if not staged.root.exists():
        return
    aside = staged.root / "before"
    aside.mkdir(exist_ok=True)
    if staged.database.exists() and home.database.exists():
        _carry_promises(home.database, staged.database)
    for part in PARTS:
        if (staged.root / part).exists():
            with suppress(FileNotFoundError):
                if not (aside / part).exists():
                    (home.root / part).rename(aside / part)
            (staged.root / part).replace(home.root / part)
    aside.rename(home.root / f"before-restore-{time.strftime('%Y%m%d-%H%M%S')}-{time.time_ns() % 1000}")
    staged.root.rmdir()


def _carry_promises(current: Path, restored: Path) -> None:
    """Messages accepted and money spent since the backup still count."""
    # A damaged database is a common reason to restore, and then there is nothing to carry.
    with suppress(sqlite3.DatabaseError), closing(sqlite3.connect(restored)) as db:
        db.execute("ATTACH ? AS current", (str(current),))
        with db:
            for table in _PROMISES:
                if db.execute(f"SELECT 1 FROM current.{table}").fetchone() or table != "spend":
                    db.execute(f"DELETE FROM main.{table}")
                    db.execute(f"INSERT INTO main.{table} SELECT * FROM current.{table}")
