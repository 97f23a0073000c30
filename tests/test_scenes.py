"""Scenes in a real pet."""

import json
import os
import re
import shutil
import signal
import subprocess
import sys
from pathlib import Path
from threading import Event

import pexpect
import pyte
import pytest
from harness import BIN, calling, until
from simulation import DAY, HOUR, MINUTE
from test_embedded_smoke import _NEEDED_TO_DOWNLOAD
from test_plugins import shows, write

from shelldon_contracts import BatteryChanged, ButtonPressed, OwnerError, PresenceChanged
from shelldon_contracts.testing import ModelServer, Reply

DUET = """
goal = "Keep talking."
opening = "Two on a bench."
snapshot_every = 2
{more}

[[agents]]
name = "Ann"
identity = "Eager."
may_emit = ["ann.spoke"]
subscribes_to = ["scene.opened", "bob.spoke", "visitor.spoke"]
{ann}

[[agents]]
name = "Bob"
identity = "Slow."
may_emit = ["bob.spoke"]
subscribes_to = ["ann.spoke"]
"""
EAVESDROPPER = """
async def run(pet):
    async for happened in pet.on(SceneHappened):
        await pet.draw(Region.STATUS_BAR, f"{happened.scene} {happened.kind}")
"""


def in_character(request):
    if not (
        asked := re.search(r"You are (\w+)\..*It is turn (\d+).*kind \(([\w.]+)", request.text, re.DOTALL)
    ):
        return "Just chatting."
    return json.dumps({"kind": asked[3], "text": f"{asked[1]} on turn {asked[2]}", "importance": 2})


@pytest.fixture(autouse=True)
def _cast(model):
    model.default = in_character


def duet(pet, name="duet", more="", ann=""):
    (pet.home.root / "scenarios").mkdir(exist_ok=True)
    text = DUET.format(more=more, ann=ann).replace("\n", "\r\n")
    (pet.home.root / "scenarios" / f"{name}.toml").write_text(text, encoding="utf-8-sig")


def settled(pet):
    view = pet.query("scene-view", limit=500)
    while view["ticks_left"]:
        view = pet.query("scene-view", since=view["version"], wait=40, limit=500)
    return view


def lines_of(output):
    return [json.loads(line) for line in output.splitlines()]


def test_the_command_line_runs_resumes_exports_and_replays(pet, model, tmp_path):
    listed = json.loads(pet.command("scene", "list", "--json").stdout)
    assert [(each["name"], each["state"]) for each in listed] == [("council", "ready"), ("tidepool", "ready")]
    events = lines_of(pet.command("scene", "run", "tidepool", "--ticks", 2, "--json").stdout)
    assert [(e["turn"], e["agent"]) for e in events] == [
        (0, "narrator"),
        (1, "Pinch"),
        (2, "Nemone"),
        (2, "Pinch"),
    ]
    assert not pet.pids() and pet.history() == []

    screen = pyte.Screen(100, 40)
    arguments = ["scene", "run", "tidepool", "--ticks", "3"]
    terminal = pexpect.spawn(str(BIN / "shelldon"), arguments, env=pet.env, dimensions=(40, 100), timeout=60)
    pyte.ByteStream(screen).feed(drawn := terminal.read())
    shown = "\n".join(line.rstrip() for line in screen.display)
    assert terminal.wait() == 0 and b"is acting" in drawn
    assert re.findall(r"^  (\d) \w+\.", shown, re.MULTILINE) == list("334455")
    assert shown.count("── tidepool") == shown.count("Turn ") == 1 and "Turn 5: 10 events, 9 calls" in shown

    pet.command("scene", "export", "tidepool", exported := tmp_path / "ledger.jsonl")
    assert lines_of(exported.read_text())[:4] == events
    replayed = json.loads(pet.command("scene", "replay", exported, "--json").stdout)
    assert replayed == json.loads(pet.command("scene", "show", "--json").stdout)["projection"]
    assert replayed["seq"] == 10 and len(model.requests) == 9


def test_the_council_weighs_a_question_and_the_pet_can_tell_of_it(pet, model):
    write(pet, "spy", EAVESDROPPER, "regions=[Region.STATUS_BAR], subscribes=[EventKind.SCENE_HAPPENED]")
    owner = pet.start().client()
    assert "No scene is playing" in owner.ask("/scene step")
    assert "Did you mean 'council'?" in owner.ask("/scene start counsil")
    assert "for my owner" in pet.client(owner=False).ask("/scene start council")
    assert "What should the council weigh?" in owner.ask("/scene start council")
    assert not model.requests
    before = pet.status()["mood"]["valence"]
    turns = ["Heart: Heart on turn 1", "Caution: Caution on turn 1", "Heart: Heart on turn 2"]
    said = owner.ask("/scene say Should I move to Trondheim?").splitlines()
    assert said == [*turns, "Caution: Caution on turn 2", "Reason: Reason on turn 3"]
    assert settled(pet)["state"] == "ended"

    prompt = model.requests[-1].last_user_text
    headings = ["IDENTITY", "SHARED GOAL", "CURRENT SCENE", "YOUR MEMORY", "VISITOR", "OUTPUT FORMAT"]
    assert re.findall(r"^# (.*)", prompt, re.MULTILINE) == headings
    assert "Trondheim" in prompt.partition("# VISITOR")[2] and "Heart on turn 1" in prompt
    schema = model.requests[-1].body["response_format"]["json_schema"]["schema"]
    assert (
        schema["properties"]["kind"]["enum"] == ["council.recommended"] and not model.requests[-1].tool_names
    )

    shows(pet, "council council.recommended")
    shows(pet, "Reason: Reason on turn 3", "caption")
    assert pet.status()["mood"]["valence"] > before + 0.04
    owner.ask("What did the council say?")
    assert "Reason on turn 3" in model.requests[-1].text
    pet.client(owner=False).ask("What did the council say?")
    assert "Reason on turn 3" not in model.requests[-1].text

    assert "Forgotten" in owner.ask("/forget Trondheim")
    until(lambda: not pet.files_holding("rondheim"), "the ledger to forget")
    assert settled(pet)["projection"]["question"]["text"] == "(forgotten)"


def test_bad_output_is_counted_and_only_an_outage_or_a_cap_stops_a_scene(pet, model):
    duet(pet, ann="schedule.tick_every = 1\nfallback = 'Ann coughs.'", more="ledger = 'memory'")
    pet.configure("[brain]\ndaily_cap_usd = 0.5", "price = { input = 0, output = 100 }\nmax_tokens = 1000")
    owner, good = pet.start().client(), '{"kind": "ann.spoke", "text": "Fine."}'
    model.script(
        f"```json\n{good}\n```",
        f"Sure! {good}",
        Reply(good[:-5], finish="length"),
        good.replace("ann", "bob"),
        Reply("No.", finish="content_filter"),
    )
    assert owner.ask("/scene start duet").splitlines() == ["Two on a bench.", "(Ann coughs. [fenced])"]
    assert owner.ask("/scene step 5").splitlines()[-1] == "Ann: Ann on turn 6"
    view = settled(pet)
    assert view["projection"]["faults"] == dict.fromkeys(
        ["fenced", "chatty", "cut-off", "wrong-kind", "refused"], 1
    )
    assert (view["stats"]["fallbacks"], view["stats"]["calls"], view["stats"]["tokens"]) == (5, 6, 90)
    assert view["stats"]["cost"] == pytest.approx(pet.status()["spend"]["cost"]) and view["stats"]["cost"]
    assert not pet.sql("SELECT 1 FROM sqlite_master WHERE name LIKE 'scene%'")

    model.script(Reply(status=401))
    assert "duet could not go on. den refused access" in owner.ask("/scene step")
    assert "Did you mean 'max_calls'?" in owner.ask("/scene set max_call 7")
    assert "max_calls" in owner.ask("/scene set max_calls -1")
    owner.ask("/scene set max_calls 7")
    assert re.fullmatch(r"Bob: .*7\nduet is paused.* max_calls = 7\..*", owner.ask("/scene step 3"))
    assert "max_calls" in pet.status()["problems"]["scene"]
    capped = pet.command("scene", "run", "duet", check=False)
    assert capped.returncode == 1 and "max_calls = 7" in capped.stderr

    pet.query("scene-config", caps={"max_calls": 100, "max_cost_usd": 9})
    model.default = lambda request: Reply(in_character(request), usage=(10, 1000))
    assert "daily cap of $0.5" in owner.ask("/scene step 20")
    assert (settled(pet)["state"], settled(pet)["cap"]) == ("paused", "daily_cap")
    assert 0.3 < pet.status()["spend"]["cost"] <= 0.5


def test_every_problem_of_a_scenario_is_told_at_once(pet):
    extra = '[[agents]]\nname = "ann"\nidentity = "Twin."\nmay_emit = ["scene.opened"]\n'
    extra += 'subscribes_to = ["bob.spok"]'
    ann = f'model_profile = "fsat"\ntools = ["fetch_url"]\nmemory.size = 99\n{extra}'
    duet(pet, more="ends_on = ['curtain']\nsnapshots = 3", ann=ann)
    duet(pet, "torn", more="asks = [")
    pet.start()
    until(lambda: pet.query("tools", limit=0)["tools"])
    refused = pet.command("scene", "run", "duet", check=False)
    expected = [
        "snapshots: unknown setting",
        "2 agents are called 'ann'",
        "ends_on: nobody emits 'curtain'",
        "agents.Ann.memory.size: expected a whole number <= 50",
        "there is no profile 'fsat'. Did you mean 'fast'?",
        "'fetch_url' needs the owner's approval",
        "nobody emits 'bob.spok'. Did you mean 'bob.spoke'?",
        "only the pet itself emits 'scene.opened'",
    ]
    assert refused.returncode == 1
    for words, line in zip(expected, refused.stderr.splitlines(), strict=True):
        assert "duet.toml: " in line and words in line
    listed = pet.command("scene", "list").stdout
    assert "torn (broken)" in listed and "torn.toml, line" in listed and "tidepool (ready)" in listed
    with pytest.raises(OwnerError, match="has a ledger"):
        pet.query("scene-ledger", name="x; DROP TABLE state")


def test_a_cast_has_its_own_chain_and_only_its_own_tools(pet, model):
    with ModelServer() as small:
        small.default = in_character
        table = (
            f'[providers.small]\napi = "anthropic"\nmodel = "s"\nbase_url = "{small.base_url("anthropic")}"'
        )
        pet.configure(f'[brain]\nchain = ["den"]\n[profiles]\ncast = ["small"]\n{table}')
        duet(pet, ann='model_profile = "cast"\ntools = ["read_file"]\nextra = "Read the note."')
        owner = pet.start().client()
        (pet.home.workspace / "note").write_text("a secret plan")
        small.script(calling("read_file", path="note"), calling("write_file", path="note", content="gone"))
        assert owner.ask("/scene start duet").endswith("Ann: Ann on turn 1")
        assert small.requests[-1].tool_results == ["a secret plan", "You have no such tool."]
        assert small.requests[0].tool_names == ["read_file"] and settled(pet)["stats"]["calls"] == 3
        assert re.findall(r"^# (.*)", small.requests[0].text, re.MULTILINE)[4:] == [
            "VISITOR",
            "EXTRA",
            "TOOLS",
            "OUTPUT FORMAT",
        ]

        model.script(Reply(status=400, error="response_format is not supported"))
        assert owner.ask("/scene step") == "Bob: Bob on turn 2"
        assert ["response_format" in request.body for request in model.requests] == [True, False]

        owner.ask("/scene set max_calls_per_turn 2")
        small.script(*(calling("read_file", path=name) for name in "ab"))
        assert "[out-of-calls]" in owner.ask("/scene step") and len(small.requests) == 5

        pet.query("scene-config", agents={"Bob": {"model_profile": "cast", "tick_every": 1}})
        assert owner.ask("/scene step") == "Bob: Bob on turn 4"
        assert small.requests[-1].body["output_config"]["format"]["type"] == "json_schema"
        assert owner.ask("hi") == "Just chatting." and len(small.requests) == 6


def test_the_owner_goes_first_and_no_crash_loses_or_doubles_an_event(pet, model):
    duet(pet, more="opening_ticks = 9")
    owner, stall, asked = pet.start().client(), {2, 3, 5, 7, 8}, []

    def stalls_once(request):
        turn = re.search(r"It is turn (\d+)", request.text)
        asked.append(int(turn[1]) if turn else "chat")
        gate = Event() if asked[-1] in stall and asked.count(asked[-1]) == 1 else None
        return Reply(in_character(request), gate=gate)

    model.default = stalls_once
    started = owner.store("/scene start duet")
    until(lambda: 2 in asked)
    assert owner.ask("hello") == "Just chatting."
    for turn, role in ((3, "core"), (5, "broker"), (7, "supervisor")):
        until(lambda: turn in asked)  # noqa: B023
        pet.kill(role)
    until(lambda: not pet.pids())
    pet.start()
    until(lambda: 8 in asked)
    view = pet.query("scene-view", limit=0)
    assert (view["acting"], view["queued"], view["ticks_left"]) == ("Bob", ["Bob"], 2)
    assert pet.query("scene-view", since=view["version"], wait=0.05)["version"] == view["version"]
    pet.query("scene-pause")
    model.wait_for_disconnects(5)
    turns = [f"{name}: {name} on turn {turn}" for turn, name in enumerate(["Ann", "Bob"] * 5, 1)]
    assert owner.reply(started).text.splitlines() == ["Two on a bench.", *turns[:7]]
    assert owner.ask("/scene step 3").splitlines() == turns[7:]
    assert asked == [1, 2, "chat", 2, 3, 3, 4, 5, 5, 6, 7, 7, 8, 8, 9, 10]

    stall.add(11)
    watcher = pet.spawn("shelldon", "scene", "run", "duet")
    until(lambda: 11 in asked)
    watcher.send_signal(signal.SIGINT)
    assert watcher.wait() == 130 and settled(pet)["stats"]["events"] == 11


def test_the_example_plays_its_coded_agents_in_the_plugin_host(pet, model):
    pet.home.create()
    source = Path(__file__).parents[1] / "examples/lighthouse/src/shelldon_lighthouse.py"
    shutil.copy(source, plugin := pet.home.plugins / "lighthouse.py")
    pet.start()
    events = lines_of(pet.command("scene", "run", "lighthouse", "--ticks", 30, "--json").stdout)
    kinds = [event["kind"] for event in events]
    assert kinds[:5] == ["scene.opened", "sea.changed", "lamp.lit", "ship.sighted", "lamp.lit"]
    assert kinds.count("ship.saved") == 3 and kinds[-1] == "night.ended"
    assert len(model.requests) == kinds.count("lamp.lit")

    plugin.write_text(source.read_text().replace("random.Random(stage.turn)", "None"))
    pet.command("reload")
    events = lines_of(pet.command("scene", "run", "lighthouse", "--ticks", 2, "--json").stdout)
    assert [(event["agent"], event.get("fault")) for event in events[1:]] == [
        ("sea", "crashed"),
        ("ship", None),
    ]


def test_time_moves_a_started_scene_within_the_credits_and_the_battery(pet, model, simulate):
    duet(pet, more="tick_minutes = 30\nmax_catch_up = 3\ntell_owner = ['bob.spoke']\ncaps.max_turns = 13")
    life = simulate("2027-03-01T09:00+00:00", "[life]\ndaily_turns = 4\nthoughts = false\ndream_cron = ''")
    owner = life.with_brain().pet.client(adopts=True)

    def turn_after(seconds):
        end = life.clock.time + seconds
        while life.clock.alarm <= end:
            life.jump_to(max(life.clock.alarm, life.clock.time))
            settled(pet)
        life.clock.time = end
        return settled(pet)["stats"]["turn"]

    life.live(DAY)
    assert not model.requests
    owner.ask("/scene start duet")
    assert turn_after(29 * MINUTE) == 1
    for event in (
        ButtonPressed("A"),
        ButtonPressed("A"),
        ButtonPressed("B", action="deny"),
        PresenceChanged("Kim", True),
    ):
        life.emit(event)
    assert [each["kind"] for each in settled(pet)["ledger"][2:]] == ["visitor.pressed", "visitor.arrived"]
    assert turn_after(2 * MINUTE) == 2
    assert (
        "Kim has come in" in model.requests[-1].text and owner.reply().text == "From duet: Bob: Bob on turn 2"
    )
    assert turn_after(22 * HOUR) == 3, "half of the day's credits, and none in the quiet hours"
    life.restart()
    until(lambda: "scene" in life.core.status_parts)
    assert turn_after(40 * MINUTE) == 6, "a night's worth of time is a bounded number of ticks"
    life.emit(BatteryChanged(10, plugged_in=False))
    assert turn_after(3 * HOUR) == 6
    life.emit(BatteryChanged(10, plugged_in=True))
    assert turn_after(MINUTE) == 9
    assert turn_after(3 * DAY) == 13
    until(lambda: "The scene duet is paused. It has reached its cap max_turns" in owner.reply().text)


def test_a_full_disk_stalls_a_scene_without_paying_again_and_again(pet, model, simulate):
    duet(pet)
    life = simulate().with_brain()
    pet.query("scene-start", name="duet")
    assert settled(pet)["stats"]["events"] == 2
    life.inside(lambda: life.core.db.execute("PRAGMA max_page_count = 1").fetchall())
    model.default = lambda request: in_character(request).replace("on turn", "is long " * 25)
    pet.query("scene-step", ticks=100)
    stalled = settled(pet)
    assert "disk" in stalled["reason"] and len(model.requests) <= stalled["stats"]["events"] < 50

    life.inside(lambda: life.core.db.execute("PRAGMA max_page_count = 100000").fetchall())
    pet.query("scene-say", words="Still there?")
    events = settled(pet)["ledger"]
    assert events[: len(stalled["ledger"])] == stalled["ledger"]
    kinds = [each["kind"] for each in events[len(stalled["ledger"]) :]]
    assert kinds[0] == "visitor.spoke" and "ann.spoke" in kinds


def test_the_manuals_scenarios_play(pet):
    page = (Path(__file__).parents[1] / "docs/scenes.md").read_text()
    pet.home.create()
    (pet.home.root / "scenarios").mkdir()
    (pet.home.root / "scenarios/bench.toml").write_text(re.search(r"```toml\n(.*?)```", page, re.DOTALL)[1])
    write(pet, "hall", re.search(r"```python\n(.*?)```", page, re.DOTALL)[1])
    owner = pet.start().client()
    assert owner.ask("/scene start bench").endswith("Ada: Ada on turn 1")
    assert owner.ask("/scene start clock") == "A quiet hall."
    assert owner.ask("/scene step 3").startswith("bell: It is ")
    assert owner.ask("/scene start bench") == "Bert: Bert on turn 2\nAda: Ada on turn 2"
    assert "clock (paused)" in owner.ask("/scene")
    assert "Bert off, profile default" in pet.command("scene", "set", "Bert", "off").stdout
    pet.command("scene", "say", "Still", "there?")
    assert [each["agent"] for each in settled(pet)["ledger"][-2:]] == ["visitor", "Ada"]
    assert "You stopped it." in pet.command("scene", "stop").stdout
    assert "No scene is playing" in pet.command("scene", "step", check=False).stderr


def test_a_pet_with_no_scene_imports_none_of_it():
    code = (
        "import sys, shelldon_core.daemon.main, shelldon_worker.fork_server;"
        "print(*sorted(name for name in sys.modules if 'scen' in name or name == 'tomllib'))"
    )
    loaded = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, check=True).stdout
    assert loaded.split() == [
        "shelldon_contracts.bodies.scenes",
        "shelldon_core.scenes",
        "shelldon_core.scenes.feature",
    ]


@pytest.mark.embedded
@pytest.mark.timeout(900)
def test_tidepool_runs_on_the_embedded_model_with_valid_events(unhatched):
    pet = unhatched
    pet.env |= {n: v for n, v in os.environ.items() if n.startswith(_NEEDED_TO_DOWNLOAD) and "TOKEN" not in n}
    run = pet.spawn("shelldon", "scene", "run", "tidepool", "--ticks", "5", "--json", stdout=-1, text=True)
    events = lines_of(run.communicate(timeout=800)[0])[1:]
    assert run.returncode == 0, pet.log()
    kinds = {"Pinch": "crab", "Nemone": "anemone", "Blip": "shrimp", "Gull": "gull"}
    assert {event["turn"] for event in events} == {1, 2, 3, 4, 5}
    assert {event["agent"] for event in events} == set(kinds)
    assert all(event["kind"].startswith(kinds[event["agent"]]) and event["text"] for event in events)
