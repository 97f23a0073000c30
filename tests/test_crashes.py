"""`kill -9` of each process at each stage of a turn, a disk that fills, and a damaged database."""

import os
import resource
import signal
from contextlib import suppress
from pathlib import Path
from threading import Event

import pytest
from campaign import descendants
from fake_telegram import FakeTelegram
from harness import is_alive, until

from shelldon_contracts import Activity, Draft, Receipt
from shelldon_contracts.testing import Reply

ROLES = ["supervisor", "core", "broker", "fork-server", "worker"]


def kill_and_recover(pet, role):
    everyone = pet.pids()
    victim = pet.kill(role)
    until(lambda: not is_alive(victim))
    if role == "supervisor":
        until(lambda: not any(map(is_alive, everyone)), "every actor to die with the supervisor")
        pet.start()


@pytest.mark.parametrize("role", ROLES)
def test_no_message_is_lost_or_answered_twice(pet, model, owner, role):
    model.default = lambda request: f"re: {request.last_user_text.split()[-1]}"
    stages = []

    def check(stage, asked):
        assert owner.reply(asked).text == f"re: {stage}"
        stages.append(stage)
        assert pet.history() == [text for each in stages for text in (each, f"re: {each}")]

    check("warm", owner.send("warm"))

    if role != "worker":  # There is none yet at these stages.
        core = pet.kill("core", signal.SIGSTOP)
        asked = owner.send("unacknowledged")
        kill_and_recover(pet, role)
        if is_alive(core):
            os.kill(core, signal.SIGCONT)
        check("unacknowledged", asked)

        fork_server = pet.kill("fork-server", signal.SIGSTOP)
        asked = owner.store("stored")
        kill_and_recover(pet, role)
        if is_alive(fork_server):
            os.kill(fork_server, signal.SIGCONT)
        check("stored", asked)

    gate, count = Event(), len(model.requests)
    model.script(Reply("re: calling", gate=gate))
    asked = owner.store("calling")
    model.wait_for_requests(count + 1)
    kill_and_recover(pet, role)
    gate.set()
    check("calling", asked)

    pause = Event()
    model.script(Reply("re: streaming", pause=pause))
    asked = owner.store("streaming")
    owner.expect(Draft, lambda draft: draft.text)
    kill_and_recover(pet, role)
    pause.set()
    check("streaming", asked)

    if role != "worker":
        owner.confirms = False
        asked = owner.send("unconfirmed")
        owner.reply(asked)
        kill_and_recover(pet, role)
        owner.close()
        owner = pet.client(room=owner.room)
        check("unconfirmed", asked)

    assert pet.sql("PRAGMA integrity_check") == [("ok",)]


def test_a_full_disk_loses_nothing_that_was_acknowledged(pet, model, owner):
    gate = Event()
    model.script(Reply("worth the wait", gate=gate))
    kept = owner.store("acknowledged")
    model.wait_for_requests(1)
    (core,) = pet.pids("core")
    resource.prlimit(core, resource.RLIMIT_FSIZE, (0, resource.RLIM_INFINITY))

    gate.set()
    assert "disk" in owner.expect(Activity, lambda activity: activity.text).text
    owner.send("refused")
    assert "not stored" in owner.expect(Receipt).error
    assert "disk" in pet.query("status")["problems"]

    resource.prlimit(core, resource.RLIMIT_FSIZE, (resource.RLIM_INFINITY,) * 2)
    assert owner.reply(kept).text == "worth the wait"
    assert pet.history() == ["acknowledged", "worth the wait"]
    assert len(model.requests) == 1
    assert pet.pids("core") == [core]
    assert "disk" not in pet.query("status")["problems"]


def test_a_core_that_dies_on_a_full_disk_waits_for_room(pet, model, owner):
    model.script(Reply(gate=Event()))
    kept = owner.store("acknowledged")
    model.wait_for_requests(1)
    resource.prlimit(pet.process.pid, resource.RLIMIT_FSIZE, (0, resource.RLIM_INFINITY))
    cores = {pet.kill("core")}
    while len(cores) < 4:
        assert pet.process.poll() is None
        cores.update(pet.pids("core"))
    for pid in pet.pids():
        with suppress(ProcessLookupError):
            resource.prlimit(pid, resource.RLIMIT_FSIZE, (resource.RLIM_INFINITY,) * 2)
    assert owner.reply(kept).text == "Hello!"


def test_short_lived_helpers_that_are_killed_are_run_again(pet):
    def kill(module):
        for pid in descendants(pet.process.pid):
            with suppress(OSError):
                if module in Path(f"/proc/{pid}/cmdline").read_text():
                    os.kill(pid, signal.SIGKILL)
                    return True
        return False

    with FakeTelegram() as telegram:
        pet.process = telegram.attach_to(pet).spawn("shelldon", "run")
        until(lambda: kill("survey"), "the survey of plugins")
        until(lambda: kill("secrets_helper"), "the reader of secrets")
        assert telegram.ask("hi") == "Hello!"


def test_damage_that_only_a_worker_meets_costs_no_waiting_message_and_no_reminder(pet, owner):
    def spoil(text):
        pet.sql("PRAGMA wal_checkpoint(TRUNCATE)")
        pet.home.database.write_bytes(pet.home.database.read_bytes().replace(text, b"\xff" * len(text)))

    owner.ask("/remind in 2 hours tea")
    owner.ask("the first words")
    spoil(b"the first words")
    assert owner.ask("the second words") == "Hello!"
    assert "missing: history." in pet.query("status")["problems"]["database"]
    assert "tea" in owner.ask("/reminders")
    assert pet.history() == ["Hello!", "the second words", "Hello!"]

    pet.stop()
    pet.command("memory", "remember", "Plays the oboe")
    spoil(b"Plays the oboe")
    assert "Plays the oboe" in pet.command("memory", "recall", "oboe").stdout
    assert len(list(pet.home.root.glob("db-damaged-*"))) == 2
