"""Opening the pet's database. A damaged one is kept aside, never overwritten."""

import time

from shelldon_contracts.home import Home

from .database import Damaged, Database


def open_database(home: Home) -> tuple[Database, str]:
    """The database, and what the owner must be told, if anything."""
    try:
        # SQLite would take a file that was cut to nothing for a new database.
        if home.database.exists() and home.database.stat().st_size < 512 and home.persona.exists():
            raise Damaged("it was cut short")
        return Database(home.database), ""
    except Damaged as damage:
        aside = home.root / f"db-damaged-{time.strftime('%Y%m%d-%H%M%S')}-{time.time_ns() % 1000}"
        home.database.parent.rename(aside)
        home.create()
        notice = (
            f"My database was damaged ({damage}), so I have kept it in {aside} and started a new one. "
            "My notes "
            "in memory/ are safe, but history and reminders are missing. `shelldon restore` can "
            "bring back a backup."
        )
        return Database(home.database), notice
