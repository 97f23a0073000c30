"""Opening the pet's database. A damaged one is salvaged and kept aside, never overwritten."""

import sqlite3
import time
from collections.abc import Callable
from contextlib import closing, suppress
from pathlib import Path

from shelldon_contracts.home import Home

from .damage import UNREADABLE, damage_mark
from .database import Damaged, Database, StorageError, storage_error
from .state import State

_NOTICE = "damage-notice"


def open_database(home: Home, keep_alive: Callable[[], None] = lambda: None) -> Database:
    _put_salvaged_in_place(home)
    try:
        if damage_mark(home).exists():
            raise Damaged(damage_mark(home).read_text(errors="replace") or UNREADABLE)
        # SQLite would take a file that was cut to nothing for a new database.
        if home.database.exists() and home.database.stat().st_size < 512 and home.persona.exists():
            raise Damaged("it was cut short")
        if home.database.exists() and _claims_to_be_read_only(home):
            raise Damaged("its header is garbled")
        return Database(home.database)
    except Damaged as damage:
        try:
            _salvage(home, str(damage), keep_alive)
        except (OSError, sqlite3.OperationalError) as error:
            raise StorageError(f"{home.database} is damaged. {storage_error(error)}") from None
        finally:
            _remove(home.root / "db-salvaging")
    _put_salvaged_in_place(home)
    return Database(home.database)


def report_damage(db: Database, *listeners: Callable[[str], None]) -> None:
    """The notice waits in the new database, so that no crash can keep it from the owner."""
    if notice := State(db).get(_NOTICE, str, ""):
        with suppress(StorageError), db.transaction():
            db.execute("DELETE FROM state WHERE key = ?", _NOTICE)
            for listener in listeners:
                listener(notice)


def _claims_to_be_read_only(home: Home) -> bool:
    """SQLite would blame the disk for this byte. Closing a file drops its locks, so no connection is open."""
    with suppress(OSError), home.database.open("rb") as file:
        return file.read(19)[18:] > b"\x02"
    return False


def _salvage(home: Home, damage: str, keep_alive: Callable[[], None]) -> None:
    from .salvage import salvage
    from .wreck import Wreck

    scratch = Home(home.root / "db-salvaging")
    _remove(scratch.root)
    scratch.database.parent.mkdir(mode=0o700, parents=True)
    with (
        closing(Wreck(home.database, scratch.root)) as wreck,
        closing(Database(scratch.database)) as db,
        db.transaction(),
    ):
        missed = salvage(wreck, db, keep_alive)
        outcome = (
            f"My notes in memory/ are safe, but some of this is missing: {'; '.join(missed)}. "
            "`shelldon restore` can bring back a backup."
            if missed
            else "I could read all that matters."
        )
        untold = State(db).get(_NOTICE, str, "")
        State(db).put(
            _NOTICE,
            f"{untold}\nMy database was damaged ({damage}), so I have kept it in a db-damaged-… folder in "
            f"{home.root} and copied what I could to a new one. {outcome}".strip(),
        )
    scratch.database.parent.rename(home.root / "db-salvaged")


def _put_salvaged_in_place(home: Home) -> None:
    """Two renames, which the next start completes if need be."""
    if (salvaged := home.root / "db-salvaged").exists():
        try:
            if home.database.exists():
                stamp = f"{time.strftime('%Y%m%d-%H%M%S')}-{time.time_ns() % 1_000_000}"
                home.database.parent.rename(home.root / f"db-damaged-{stamp}")
            salvaged.rename(home.database.parent)
        except OSError as error:
            raise storage_error(error) from None


def _remove(folder: Path) -> None:
    import shutil  # With its compressors it would cost every pet half a megabyte.

    shutil.rmtree(folder, ignore_errors=True)
