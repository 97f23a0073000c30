"""Reminders, moods and the pet's own turns, over simulated days."""

import re
from datetime import UTC, datetime
from pathlib import Path
from threading import Event

import pytest
from harness import calling, until
from simulation import DAY, HOUR, MINUTE, at

from shelldon_contracts import Face
from shelldon_contracts.bodies.events import BatteryChanged, MoodChanged, ReminderFired
from shelldon_contracts.testing import Reply
from shelldon_core.life.mood import RESTING
from shelldon_core.transfer.backup import make_backup, stage_restore

NO_DREAMS = '[life]\ndream_cron = ""\n'


def firings(sim):
    times = []
    sim.core.events.on(
        ReminderFired, lambda _: times.append(f"{datetime.fromtimestamp(sim.clock.time, UTC):%m-%d %H:%M}")
    )
    return times


def heard_unasked(client):
    client.ask("/help")
    client.ask("/help")  # By now, a backlog of two has come through too.
    return [text for text in client.texts() if not text.startswith(("Just talk", "Reminder #", "Hello!"))]


def own_requests(model, tool):
    return [request for request in model.requests if tool in request.tool_names]


@pytest.mark.parametrize(
    ("zone", "start", "when", "expected"),
    [
        ("Asia/Shanghai", "2027-03-01T12:00Z", "09:00", ["03-02 01:00", "03-03 01:00"]),
        ("America/New_York", "2027-03-13T12:00Z", "02:30", ["03-14 07:00", "03-15 06:30"]),
        ("America/New_York", "2027-11-06T12:00Z", "01:30", ["11-07 05:30", "11-08 06:30"]),
    ],
)
def test_a_daily_reminder_fires_once_a_day_in_the_owners_zone(
    pet, model, simulate, zone, start, when, expected
):
    sim = simulate(start, zone=zone)
    fired = firings(sim)
    pet.client().ask(f"/remind every day at {when} stretch")
    sim.live(2 * DAY)
    assert fired == expected
    assert model.requests == []


def test_a_reminder_missed_while_off_comes_once_marked_late(pet, simulate):
    sim = simulate("2027-03-01T07:55Z")
    owner = pet.client(adopts=True)
    owner.ask("/remind every day at 8:00 take the pill")
    sim.power_off()
    sim.clock.time = at("2027-03-04T13:00Z")
    sim.boot()
    sim.live(HOUR)
    assert heard_unasked(owner) == ["Reminder: take the pill (late: this was due Mon 2027-03-01 08:00)"]
    assert "Fri 2027-03-05 08:00" in owner.ask("/reminders")


def test_booting_with_a_stale_clock_brings_no_burst(pet, model, simulate):
    sim = simulate().with_brain()
    owner = pet.client(adopts=True)
    owner.ask("hello")
    owner.ask("/remind every hour drink water")
    sim.restart()
    sim.jump_to(sim.clock.time + 3 * DAY)
    sim.live(10 * MINUTE)
    assert len(heard_unasked(owner)) == 1
    assert len(model.requests) <= 2


def test_a_clock_set_back_stalls_nothing_and_repeats_nothing(pet, simulate):
    sim = simulate()
    fired = firings(sim)
    pet.client().ask("/remind every day at 13:00 lunch")
    sim.live(2 * HOUR)
    sim.jump_to(sim.clock.time - 3 * DAY)
    assert sim.clock.alarm - sim.clock.time <= 5 * MINUTE
    sim.live(3 * DAY)
    assert fired == ["03-01 13:00"]


@pytest.mark.parametrize("while_off", [False, True])
def test_reminders_outlive_a_clock_that_leaps_ahead_and_comes_back(pet, simulate, while_off):
    sim = simulate()
    owner, start = pet.client(adopts=True), sim.clock.time
    for text in ("tomorrow at 9am dentist", "every day at 13:00 lunch", "every day at 14:00 nap"):
        owner.ask(f"/remind {text}")

    def set_clock(when):
        if while_off:
            sim.power_off()
            sim.clock.time = when
            sim.boot()
        sim.jump_to(when)

    set_clock(start + 3650 * DAY)
    sim.live(DAY)
    owner.ask("/remind cancel 3")
    set_clock(start + MINUTE)
    fired = firings(sim)
    sim.live(DAY)
    assert fired == ["03-01 13:00", "03-02 09:00"]
    until(lambda: any("set again" in text and "dentist" in text for text in heard_unasked(owner)))


def test_two_times_and_every_other_day_keep_their_hours_through_a_clock_change(pet, simulate):
    sim = simulate("2027-03-12T12:00Z", zone="America/New_York")
    fired = firings(sim)
    pet.client().ask("/remind every 2 days at 9am and 9pm pills")
    sim.live(3 * DAY)
    assert fired == ["03-12 14:00", "03-13 02:00", "03-14 13:00", "03-15 01:00"]


def test_a_restore_keeps_newer_reminders_and_refires_no_old_one(pet, simulate, tmp_path):
    sim = simulate()
    owner = pet.client(adopts=True)
    for text in ("in 1 hour kettle", "every day at 14:00 nap", "in 5 days bins"):
        owner.ask(f"/remind {text}")
    make_backup(pet.home, tmp_path / "pet.tar.gz", with_secrets=False)
    sim.live(3 * HOUR)
    owner.ask("/remind cancel 3")
    owner.ask("/remind in 2 days dentist")
    stage_restore(pet.home, tmp_path / "pet.tar.gz")
    sim.restart()
    fired = firings(sim)
    sim.live(HOUR)
    assert fired == []
    assert re.findall(r": (\w+)$", owner.ask("/reminders"), re.MULTILINE) == ["nap", "dentist", "bins"]
    (told,) = [text for text in heard_unasked(owner) if "backup" in text]
    assert "kettle (past, so dropped)" in told and "bins" in told and "nap" not in told


def test_a_reminder_made_in_a_closed_terminal_comes_at_the_next_chat(pet, model):
    model.script(calling("set_reminder", when="in 1 second", text="the kettle"), "Will do.")
    pet.start().command("ask", "remind me about the kettle")
    until(lambda: not pet.sql("SELECT 1 FROM reminders"))
    assert "kettle" not in pet.command("ask", "/status").stdout
    pet.restart()
    assert "Reminder: the kettle" in pet.command(input="/help\n").stdout
    assert len(model.requests) == 2


def test_reminders_are_listed_and_cancelled(pet, model, owner):
    assert "call Ann" in owner.ask("/remind me to call Ann tomorrow at 5pm")
    assert "I need a time" in owner.ask("/remind someday")
    model.script(
        calling("list_reminders"),
        calling("cancel_reminder", id=7),
        calling("cancel_reminder", id="1"),
        "Gone.",
    )
    owner.ask("never mind Ann")
    listed, refused, cancelled = model.requests[-1].tool_results
    assert (
        re.fullmatch(r"#1, .* 17:00: call Ann", listed)
        and "no reminder #7" in refused
        and "Cancelled" in cancelled
    )
    assert "no reminders" in owner.ask("/remind")


def test_own_turns_taper_off_while_the_owner_is_away(pet, model, simulate):
    sim = simulate().with_brain()
    owner = pet.client(adopts=True)
    for _ in range(5):
        owner.ask("hello")
    per_week = []
    for _ in range(3):
        before = len(model.requests)
        sim.live(7 * DAY)
        per_week.append(len(model.requests) - before)
    assert per_week == [5, 1, 0]  # A reflection, a dream, and four thoughts.
    assert heard_unasked(owner) == []


def test_a_thought_is_sent_only_if_the_model_chooses_and_never_in_quiet_hours(pet, model, simulate):
    sim = simulate("2027-03-01T19:00Z", NO_DREAMS).with_brain()
    owner = pet.client(adopts=True)
    owner.ask("big interview tomorrow")
    model.script(calling("say", text="Good luck today!"), "done")
    sim.live(13 * HOUR - MINUTE)
    assert len(model.requests) == 1
    sim.live(2 * MINUTE)
    assert "interview" in model.requests[1].text
    model.script(calling("say", text="Never sent."))
    model.default = Reply(status=500)
    sim.live(2 * DAY)
    assert len(model.requests) > 3
    assert heard_unasked(owner) == ["Good luck today!"]


def test_credits_cooldown_and_battery_hold_back_own_turns_but_never_the_owner(pet, model, simulate):
    sim = simulate(
        config='[life]\ndream_cron = "* * * * *"\ndaily_turns = 3\ncooldown_minutes = 30'
    ).with_brain()
    owner = pet.client()
    owner.ask("hello")
    model.script(calling("capture_learning", text="Hums while thinking"), "Noted.")
    owner.ask("hm hm hm")

    def dreams_in(seconds):
        before = len(own_requests(model, "promote"))
        sim.live(seconds)
        return len(own_requests(model, "promote")) - before

    assert dreams_in(45 * MINUTE) == 2
    sim.restart()
    assert dreams_in(10 * HOUR) == 1
    assert owner.ask("still there?") == "Hello!"
    sim.emit(BatteryChanged(15, plugged_in=False))
    assert dreams_in(3 * HOUR) == 0
    assert owner.ask("and now?") == "Hello!"
    sim.emit(BatteryChanged(40, plugged_in=False))
    assert dreams_in(110 * MINUTE) == 1
    sim.emit(BatteryChanged(40, plugged_in=True))
    assert dreams_in(35 * MINUTE) == 2


def test_the_owner_goes_before_a_dream_that_is_running(pet, model, simulate):
    sim = simulate("2027-03-01T03:00Z").with_brain()
    owner = pet.client()
    owner.ask("good night")
    model.script(Reply("never", gate=Event()))
    sim.clock.time += HOUR
    sim.inside(sim.clock.ring)
    model.wait_for_requests(2)
    assert owner.ask("wake up") == "Hello!"
    sim.live(HOUR)
    assert len(own_requests(model, "promote")) == 2
    assert "Hello!" in pet.memory("diary.md")


def test_spend_stays_within_the_cap_with_chat_and_dreams_mixed(pet, model, simulate):
    config = '[brain]\ndaily_cap_usd = 0.10\n[life]\ndream_cron = "0 * * * *"'
    sim = simulate(config=config, provider="price = {input = 1, output = 1}\nmax_tokens = 100").with_brain()
    model.default = Reply("Four cents.", usage=(39_990, 10))
    owner = pet.client(adopts=True)
    owner.ask("hello")
    sim.live(HOUR + MINUTE)
    sim.restart()
    assert "daily cap" in owner.ask("hello again")
    sim.live(8 * HOUR)
    assert len(model.requests) == 2
    assert sum("daily cap" in text for text in heard_unasked(owner)) == 1


def test_each_resting_expression_occurs_in_a_week(pet, simulate):
    sim = simulate("2027-03-01T09:00Z", "[life]\ndaily_turns = 0").with_brain()
    seen, owner = set(), pet.client()
    sim.core.events.on(MoodChanged, lambda mood: seen.add(mood.expression))
    for _ in range(3):  # A chat in the morning and a word at bedtime; then four days away.
        for _ in range(8):
            owner.ask("hello")
            sim.live(MINUTE)
        sim.live(14 * HOUR)
        owner.ask("good night")
        sim.live(10 * HOUR - 8 * MINUTE)
    sim.live(4 * DAY)
    assert seen == set(RESTING)
    sim.restart()
    assert pet.query("status")["mood"]["expression"] == "sad"


def test_an_idle_day_writes_under_a_megabyte_and_wakes_only_when_due(pet, simulate):
    def written():
        return sim.inside(
            lambda: int(re.search(r"write_bytes: (\d+)", Path("/proc/thread-self/io").read_text())[1])
        )

    sim = simulate().with_brain()
    for _ in range(5):
        pet.client(adopts=True).ask("hello")
    before, log_before = written(), Path(f"{pet.home.database}-wal").stat().st_size
    sim.live(DAY)
    log_growth = Path(f"{pet.home.database}-wal").stat().st_size - log_before
    assert 0 < log_growth < 200_000
    assert written() - before < 1_000_000
    assert sim.wakes <= DAY / (5 * MINUTE) + 10


def test_the_face_keeps_changing_in_a_slow_turn_and_in_an_outage(pet, model):
    owner, gate = pet.start().client(watches=True), Event()
    model.script(calling("set_face", expression="love"), Reply("Aw.", gate=gate))
    owner.send("you are the best")
    for expression in ("thinking", "blink", "pondering"):
        owner.expect(Face, lambda face: face.expression == expression)  # noqa: B023
    gate.set()
    owner.expect(Face, lambda face: face.expression == "love")
    model.default = Reply(status=401)
    owner = pet.restart().client(watches=True)
    owner.send("hello?")
    for expression in ("worried", "blink"):
        owner.expect(Face, lambda face: face.expression == expression)  # noqa: B023
