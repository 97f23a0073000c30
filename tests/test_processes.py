"""Starting, stopping and supervising."""

import signal
import stat

import pytest
from harness import Pet, is_alive, until

ACTORS = {"supervisor", "core", "broker", "fork-server"}


def test_status_names_each_actor_and_stop_leaves_none(pet, owner):
    owner.ask("hi")
    until(lambda: not pet.pids("worker"))
    actors = pet.status()["actors"]
    assert {actor["role"] for actor in actors} == ACTORS
    assert all(0 < actor["pss_kb"] <= actor["rss_kb"] for actor in actors)
    assert stat.S_IMODE(pet.home.root.stat().st_mode) == 0o700

    second = pet.command("run", check=False)
    assert (
        second.returncode == 1 and f"already runs in {pet.home.root} (pid {pet.process.pid})" in second.stderr
    )
    assert owner.ask("still there?") == "Hello!"

    pet.command("stop")
    assert pet.process.wait(5) == 0
    assert not any(is_alive(actor["pid"]) for actor in actors)
    assert pet.command("status", check=False).returncode == 3
    assert "is awake" in pet.command("logs").stdout


@pytest.mark.parametrize("first", ["shelldon-core", "shelldon-broker"])
def test_core_and_broker_run_alone_and_meet_in_either_order(pet, first):
    pet.spawn(first)
    until(lambda: pet.pids(first.removeprefix("shelldon-")))
    if first == "shelldon-core":
        owner = pet.client()
        asked = owner.store("early")
        assert "broker" in pet.status()["problems"]
        pet.spawn("shelldon-broker")
    else:
        pet.spawn("shelldon-core")
        owner = pet.client()
        asked = owner.store("early")
    assert owner.reply(asked).text == "Hello!"
    everyone = pet.pids()
    pet.command("stop")
    until(lambda: not any(map(is_alive, everyone)))


def test_a_hung_actor_is_restarted(pet):
    owner = pet.configure("[supervisor]\nhang_seconds = 3").start().client()
    owner.ask("warm up")
    hung = [pet.kill(role, signal.SIGSTOP) for role in ("core", "broker", "fork-server")]
    assert owner.ask("anyone?") == "Hello!"
    assert not any(map(is_alive, hung))
    assert "broker has been silent" in pet.log()


def test_a_long_and_odd_home_path_works(tmp_path, model):
    pet = Pet(tmp_path / ("ünï ?#%" + "x" * 150) / ("y" * 150), model).configure()
    try:
        assert pet.command("ask", "hi").stdout == "Hello!\n"
    finally:
        pet.close()


def test_a_database_from_a_newer_release_is_refused_untouched(pet):
    pet.command("ask", "/help")
    pet.sql("PRAGMA user_version = 999")
    before = pet.home.database.read_bytes()
    for arguments in (["run"], ["ask", "hi"]):
        refused = pet.command(*arguments, check=False)
        assert refused.returncode == 1 and "Upgrade shelldon-core" in refused.stderr
    assert pet.home.database.read_bytes() == before


def test_a_config_error_is_named_once_with_no_restart_loop(pet):
    pet.home.config.write_text('[brain]\nchain = ["glm" "claude"]\n')
    refused = pet.command("run", check=False)
    assert refused.returncode == 1
    assert refused.stderr.startswith(f"{pet.home.config}, line 2") and "comma" in refused.stderr
    assert pet.pids() == []


def test_reload_applies_a_good_edit_and_survives_a_bad_one(pet, model, owner):
    pet.configure('[pet]\nname = "Pip"').command("reload")
    pet.configure('[pet]\nnmae = "Oops"')
    refused = pet.command("reload", check=False)
    assert refused.returncode == 1 and "Did you mean 'name'?" in refused.stderr
    assert "config" in pet.query("status")["problems"]
    pet.kill("core")
    pet.kill("broker")
    owner.ask("hi")
    assert "Pip" in model.requests[-1].system
