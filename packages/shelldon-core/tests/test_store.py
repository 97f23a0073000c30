import sqlite3
from datetime import UTC, datetime, timedelta

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from shelldon_contracts import OwnerError
from shelldon_contracts.bodies.brain import Cause, Reserve, Settle
from shelldon_core.config.settings import BrainSettings
from shelldon_core.spend.meter import Meter
from shelldon_core.store.database import Database
from shelldon_core.store.schema import MIGRATIONS

NOON = datetime(2027, 3, 1, 12, tzinfo=UTC)


def test_migrations_keep_the_data_and_a_failed_one_changes_nothing(tmp_path):
    path = tmp_path / "db"
    Database(path).execute("INSERT INTO windows VALUES ('', 7)")
    step = "ALTER TABLE windows ADD COLUMN note TEXT DEFAULT 'new'"
    with pytest.raises(OwnerError):
        Database(path, [*MIGRATIONS, f"{step}; SELECT nonsense"])
    db = Database(path, [*MIGRATIONS, step])
    assert db.execute("SELECT * FROM windows").fetchall() == [("", 7, "new")]
    assert db.value("PRAGMA journal_mode") == "wal"


def test_a_full_disk_rolls_back_and_runs_no_commit_hook(tmp_path):
    db, hooks = Database(tmp_path / "db"), []
    db.execute("PRAGMA max_page_count = 1")
    with pytest.raises(OwnerError, match="disk is full") as raised, db.transaction():
        db.after_commit(lambda: hooks.append("commit"))
        db.after_rollback(lambda: hooks.append("rollback"))
        db.execute("INSERT INTO windows VALUES (?, 1)", "x" * 100_000)
    assert isinstance(raised.value.__cause__, sqlite3.OperationalError)
    assert hooks == ["rollback"]


@settings(derandomize=True, deadline=None, database=None, max_examples=200)
@given(
    st.lists(st.tuples(st.sampled_from(["reserve", "settle", "expect", "save", "crash"]), st.integers(1, 30)))
)
def test_no_crash_lets_spend_pass_the_cap(steps):
    db = Database(":memory:")

    def boot():
        return Meter(db, lambda: NOON, BrainSettings)

    meter, in_flight, billed = boot(), [], 0.0
    for number, (step, cents) in enumerate(steps):
        if step == "reserve" and meter.reserve(Reserve(str(number), "den", cents / 100)) is None:
            in_flight.append((str(number), cents / 100))
        elif step == "settle" and in_flight:
            call_id, reserved = in_flight.pop(0)
            billed += (cost := min(reserved, cents / 100))
            meter.settle(Settle(call_id, 1, 1, cost))
        elif step == "expect":
            meter.expect_call()
        elif step == "save":
            meter.save()
        elif step == "crash":
            billed += sum(reserved for _, reserved in in_flight)
            meter, in_flight = boot(), []
        assert billed <= sum(tally.cost for tally in meter.today().values()) + 1e-9
        assert billed <= 1 + 1e-9


def test_caps_spare_free_providers_count_tokens_and_end_at_midnight():
    now = NOON
    meter = Meter(Database(":memory:"), lambda: now, lambda: BrainSettings(daily_cap_tokens=100))
    assert meter.reserve(Reserve("1", "paid", 1.5)).cause is Cause.CAPPED
    assert meter.reserve(Reserve("2", "free", 0)) is None
    meter.settle(Settle("2", 90, 10))
    assert "100 tokens" in meter.reserve(Reserve("3", "free", 0)).message
    now += timedelta(hours=12)
    assert meter.reserve(Reserve("4", "paid", 0.5)) is None
