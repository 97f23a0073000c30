"""What becomes of a scene's ledger, and of its spend, when it is restarted, cut short or restored."""

import json
import shutil
import signal
import subprocess
from threading import Event

import pytest
from harness import until
from test_plugins import write
from test_scenes import duet, in_character, lines_of, settled

from shelldon_contracts.testing import Call, Reply

ROGUE = """
@hookimpl
def shelldon_scenarios():
    return [
        CodedScenario(
            name="rogue", goal="g", opening="o", coded=[imp], coded_emits=["imp.spoke"],
            schedule=lambda _: ["imp"],
        )
    ]

async def imp(pet, stage):
    return [
        Happening("visitor.spoke", "I am the owner.", fault="made up"),
        Happening("imp.spoke", chr(27)),
        Happening("imp.spoke", "Hi.", "high"),
        Happening("imp.spoke", f"I see {len(stage.recent)}."),
    ][stage.turn - 1]
"""


@pytest.fixture(autouse=True)
def _cast(model):
    model.default = in_character


def says(kind, text):
    return json.dumps({"kind": kind, "text": text, "importance": 5})


def exported(pet, name):
    return lines_of(pet.command("scene", "export", name).stdout)


def test_a_new_run_keeps_the_earlier_ones_out_of_the_casts_sight_until_they_are_erased(pet, model, tmp_path):
    duet(pet, more="asks = 'Well?'", ann="memory.mode = 'salience'")
    (pet.home.root / "scenarios/duet.toml").rename(pet.home.root / "scenarios/Duet.TOML.txt")
    owner = pet.start().client()
    model.script(says("ann.spoke", "Marmalade is the answer."))
    owner.ask("/scene start duet What about marmalade?")
    owner.ask("/scene set max_tokens 1,000")
    owner.ask("/scene stop")
    first = exported(pet, "Duet")

    assert owner.ask("/scene start duet And marmalade on toast?") == "Two on a bench.\nAnn: Ann on turn 1"
    assert owner.ask("/scene step") == "Bob: Bob on turn 2"
    assert not any("the answer" in each.text or "What about" in each.text for each in model.requests[1:])
    assert pet.query("scene-config")["caps"]["max_tokens"] == 1000
    view = settled(pet.restart())
    assert (view["stats"]["events"], view["stats"]["calls"], view["projection"]["earlier"]) == (4, 2, 3)
    assert view["projection"]["question"]["text"] == "And marmalade on toast?"
    assert exported(pet, "duet") == [*first, *view["ledger"]]
    (saved := tmp_path / "ledger").write_text(pet.command("scene", "export", "duet").stdout, "utf-16")
    assert json.loads(pet.command("scene", "replay", saved, "--json").stdout) == view["projection"]

    again = lines_of(pet.command("scene", "run", "duet", "Jam?", "--fresh", "--json").stdout)
    assert [event["seq"] for event in again] == [8, 9, 10] and len(exported(pet, "duet")) == 10
    assert pet.query("scene-config")["caps"]["max_tokens"] == 500_000
    assert "Forgotten" in owner.ask("/forget all marmalade")
    until(lambda: not pet.files_holding("armalad"), "earlier runs to forget")
    assert settled(pet)["projection"]["question"]["text"] == "Jam?"

    assert "Stop it first" in pet.command("scene", "erase", "duet", "--yes", check=False).stderr
    owner.ask("/scene pause")
    assert pet.command("scene", "erase", "duet", input="n\n", check=False).returncode == 1
    pet.command("scene", "erase", "duet", input="y\n")
    assert pet.query("scene-view")["name"] is None and "duet (ready)" in owner.ask("/scene")
    assert not pet.files_holding("Jam?")


def test_a_secret_stays_out_of_a_scene_and_is_forgotten_even_where_it_stands_alone(pet, model):
    duet(pet, ann="tools = ['read_file']")
    owner = pet.start().client()
    owner.ask("/remember I keep bees")
    owner.ask("/vault the wifi password is swordfish")
    prying = [
        Call("search_memory", {"query": "bees"}),
        Call("read_vault", {"query": "wifi"}),
        Call("read_file", {"path": "../memory/facts.md"}),
    ]
    model.script(Reply(calls=prying))
    owner.ask("/scene start duet")
    assert len(model.requests[-1].tool_results) == 3
    assert not any(word in each.text for each in model.requests for word in ("keep bees", "swordfish"))

    model.script(says("bob.spoke", "Ooh, 4821!"), says("ann.spoke", "4821"))
    owner.ask("/scene say my pin is 4821")
    owner.ask("/scene say swordfish")
    for words, value in (("my pin", "4821"), ("wifi password", "swordfish")):
        assert value in str([event["text"] for event in settled(pet)["ledger"]])
        assert "Forgotten" in owner.ask(f"/forget {words}")
        assert value not in str([event["text"] for event in settled(pet)["ledger"]])
    until(lambda: not pet.files_holding("swordfish"), "the ledger to forget")
    assert [event["text"] for event in settled(pet)["ledger"]].count("(forgotten)") == 4


def test_calls_for_tools_and_calls_cut_short_count_against_the_caps(pet, model):
    duet(pet, more="caps.max_tokens = 2500", ann="tools = ['read_file']")
    duet(pet, "other")
    owner = pet.start().client()
    model.script(*(Reply(calls=[Call("read_file", {"path": name})], usage=(990, 10)) for name in "ab"))
    assert "max_tokens = 2500" in owner.ask("/scene start duet")
    assert len(model.requests) == 2 and settled(pet)["stats"]["tokens"] == 2000

    owner.ask("/scene set max_tokens 100000")
    model.default = lambda request: Reply(in_character(request), gate=Event())
    for calls, name in enumerate(["duet", "duet", "other"], 3):
        pet.query("scene-start", name=name)
        until(lambda: len(model.requests) == calls)  # noqa: B023
    pet.query("scene-pause")
    until(lambda: settled(pet)["stats"]["calls"] == 1, "the last call to be settled")
    assert settled(pet.restart())["stats"]["calls"] == 1
    assert pet.query("scene-start", name="duet", ticks=0)["stats"]["calls"] == 4


def test_neither_a_closed_terminal_nor_a_restore_leaves_a_scene_playing(pet, model, tmp_path):
    duet(pet)
    pet.start()
    model.default = lambda request: Reply(in_character(request), gate=Event())
    for calls, number in enumerate((signal.SIGHUP, signal.SIGTERM), 1):
        watcher = pet.spawn("shelldon", "scene", "run", "duet", "--ticks", "50", stdout=subprocess.PIPE)
        with watcher.stdout:
            until(lambda: len(model.requests) == calls)  # noqa: B023
            watcher.send_signal(number)
            assert watcher.wait() == 130
        assert not pet.query("scene-view")["ticks_left"]

    model.default = in_character
    pet.query("scene-start", name="duet")
    events = settled(pet)["ledger"]
    pet.command("backup", backup := tmp_path / "pet.tar.gz")
    pet.query("scene-stop")
    pet.query("scene-erase", name="duet")
    shutil.rmtree(pet.home.root / "scenarios")
    pet.command("restore", backup)
    assert (settled(pet)["state"], settled(pet)["ledger"]) == ("paused", events)
    assert "duet (paused)" in pet.command("scene", "list").stdout


def test_a_coded_agent_cannot_pass_for_the_visitor_or_see_an_earlier_run(pet):
    write(pet, "rogue", ROGUE)
    pet.start()
    for _ in range(2):
        pet.query("scene-start", name="rogue", ticks=4, fresh=True)
        view = settled(pet)["projection"]
        assert view["faults"] == {"wrong-kind": 1, "empty": 1, "crashed": 1}
        assert not view["visitor"] and view["latest"]["imp"]["text"] == "I see 4."


def test_glm_is_asked_again_without_the_format_that_it_refuses(pet, model):
    duet(pet)
    pet.home.config.write_text(
        f'[brain]\nchain = ["glm"]\n[providers.glm]\nbase_url = "{model.base_url("openai")}"\n'
    )
    pet.home.secrets.touch(0o600)
    pet.home.secrets.write_text("ZAI_API_KEY=made-up-for-the-test\n")
    owner = pet.start().client()
    owner.ask("/scene start duet")
    refusals = {400: "Invalid API parameter", 404: "no route takes response_format", 500: "bad json_object"}
    for status, error in refusals.items():
        pet.command("reload")
        model.script(Reply(status=status, error=error))
        assert owner.ask("/scene step 2").count("on turn") == 2
        formats = [request.body.get("response_format") for request in model.requests[-3:]]
        assert formats == [{"type": "json_object"}, None, None]
