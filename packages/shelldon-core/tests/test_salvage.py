"""Damage to any page of a database, or any byte of its header."""

import errno
import os
import random
import shutil
import sqlite3
from contextlib import closing

import pytest

from shelldon_contracts import Home
from shelldon_contracts.bodies.scenes import SceneEvent
from shelldon_core.memory.index import index_new_messages
from shelldon_core.scenes.ledger import Ledger
from shelldon_core.store import opening
from shelldon_core.store.damage import find_damage, mark_if_damaged
from shelldon_core.store.database import PAGE_BYTES
from shelldon_core.store.opening import open_database, report_damage

TABLES = {"messages": "history", "inbox": "not have answered", "reminders": "reminders", "state": "mood"}


def contents(db):
    return {table: set(db.execute(f"SELECT * FROM {table}")) for table in TABLES}


@pytest.fixture
def home(tmp_path):
    home = Home(tmp_path)
    home.create()
    with closing(open_database(home)) as db, db.transaction():
        for number in range(60):
            row = (1_800_000_000_000 + number**4, f"word{number} " * 8, 1_800_000_000 + number**4 / 1000)
            db.execute("INSERT INTO messages VALUES (?, '', 0, ?, ?, '', 'terminal', 'den')", *row)
            db.execute("INSERT INTO state VALUES (?, ?)", f"key{number}", b'"%030d"' % number)
        db.execute("INSERT INTO inbox VALUES (1, 'terminal', 'den', '', 'm', 0, '', 0, '', 'waiting')")
        db.execute("INSERT INTO reminders VALUES (4, 'tea', 1.5, '', 0, 'UTC')")
        db.execute("INSERT INTO approvals VALUES (7, 0, 1, json_quote(?))", "long " * 600)
        index_new_messages(db)
    return home


def recover(home, damaged):
    """What is left, and what the owner is told."""
    for folder in home.root.glob("db*"):
        shutil.rmtree(folder)
    home.create()
    home.database.write_bytes(damaged)
    with closing(open_database(home)):
        mark_if_damaged(home)
    told = []
    with closing(open_database(home)) as db:
        report_damage(db, told.append)
        assert not find_damage(home)
        kept = [path.read_bytes() for path in home.root.glob("db-damaged-*/pet.sqlite3")]
        assert [data[100:] for data in kept] == [damaged[100:]] * len(told)
        with db.transaction():
            db.execute("DELETE FROM outbox WHERE id = 1")
        return contents(db), "".join(told)


def test_a_bad_page_costs_its_own_rows_at_most_and_the_owner_hears_which(home):
    whole, chance = home.database.read_bytes(), random.Random(1)
    before, _ = recover(home, whole)
    with closing(sqlite3.connect(home.database)) as db:
        roots = dict(db.execute("SELECT rootpage, name FROM sqlite_master"))
    losses = set()
    for page, start in enumerate(range(0, len(whole), PAGE_BYTES), 1):
        rubbish = chance.choice([bytes(PAGE_BYTES), chance.randbytes(PAGE_BYTES)])
        after, told = recover(home, whole[:start] + rubbish + whole[start + PAGE_BYTES :])
        assert told, page
        for table, words in TABLES.items():
            assert after[table] <= before[table]
            if lost := before[table] - after[table]:
                losses.add(table)
                assert words in told
                on_that_page = whole[start : start + PAGE_BYTES].count(b"key" if table == "state" else b"den")
                assert roots.get(page) == table or len(lost) <= on_that_page + 1, page
    assert losses == set(TABLES)


def test_a_bad_byte_in_the_header_costs_nothing(home):
    whole = home.database.read_bytes()
    before, _ = recover(home, whole)
    for place in [0, *range(16, 24), *range(27, 64, 4), 60, 100]:
        value = 0 if place == 63 else 0xEE
        assert recover(home, whole[:place] + bytes([value]) + whole[place + 1 :])[0] == before, place


def test_a_sector_that_cannot_be_read_is_skipped(home, monkeypatch):
    def worn(descriptor, size, offset, read=os.pread):
        if (size, offset) == (4096, 0):
            raise OSError(errno.EIO, "Input/output error")
        return read(descriptor, size, offset)

    whole = home.database.read_bytes()
    monkeypatch.setattr(os, "pread", worn)
    assert recover(home, bytes(16) + whole[16:])[0]["reminders"]


def test_search_scenes_and_numbers_go_on_and_a_crash_midway_loses_nothing(home, monkeypatch):
    with closing(open_database(home)) as db, db.transaction():
        db.execute("DELETE FROM approvals")
        (ledger := Ledger(db, "tide-pool")).start_afresh()
        ledger.put("script", {})
        ledger.append(event := SceneEvent(1, 1, "Pinch", "crab.found", "a button", 3, 0.0))
    home.database.write_bytes(bytes(16) + home.database.read_bytes()[16:])

    def die_between_the_renames(home):
        if (home.root / "db-salvaged").exists():
            home.database.parent.rename(home.root / "db-damaged-1")
            raise SystemExit

    with monkeypatch.context() as patch, pytest.raises(SystemExit):
        patch.setattr(opening, "_put_salvaged_in_place", die_between_the_renames)
        open_database(home)
    home.create()
    with closing(open_database(home)) as db:
        told = []
        report_damage(db, told.append)
        report_damage(db, told.append)
        assert len(told) == 1 and "all that matters" in told[0]
        assert db.value("SELECT count(*) FROM message_index WHERE message_index MATCH 'word7'") == 1
        assert Ledger(db, "tide-pool").matching("button") == [event]
        assert db.value("INSERT INTO approvals VALUES (NULL, 0, NULL, '1') RETURNING id") == 8
