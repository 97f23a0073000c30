"""The tick, the governor and the ledger, on a real database with a scripted cast."""

import asyncio
from contextlib import suppress
from pathlib import Path

import msgspec
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from shelldon_contracts import Happening, SceneEvent
from shelldon_contracts.plugin.scenarios import AgentMemory
from shelldon_core.scenes.conductor import Conductor
from shelldon_core.scenes.governor import CapTripped, Governor
from shelldon_core.scenes.ledger import Ledger
from shelldon_core.scenes.observer import Observer, Projection, replay
from shelldon_core.scenes.recollection import recollect
from shelldon_core.scenes.scene import Scene
from shelldon_core.scenes.script import AgentTuning, Script, Tuning
from shelldon_core.store.database import Database


def agent(name, hears="", every=0, **more):
    subscribes_to = [f"{other}.spoke" for other in hears.split()]
    manifest = {
        "may_emit": [f"{name}.spoke"],
        "subscribes_to": subscribes_to,
        "schedule": {"tick_every": every},
    }
    return {"name": name, "identity": "Somebody."} | manifest | more


class Killed(BaseException):
    pass


class Stagehand:
    """The cast and the witness. It dies at the given call, counted over all of its methods."""

    def __init__(self, *agents, **more):
        written = {"name": "play", "goal": "A goal.", "opening": "An opening.", "agents": agents} | more
        self.script = msgspec.convert(written, Script)
        self.ledger = Ledger(Database(Path(":memory:")), "play")
        self.acts, self.deaths, self.moments = [], set(), 0
        self.ledger.start_afresh()
        self.resume()

    def resume(self):
        self.scene = Scene(self.ledger, self.script, self)

    def step(self, n_ticks=1):
        asyncio.run(Conductor(self.scene, self).step(n_ticks))
        return self

    def turns(self):
        return [f"{event.turn}{event.agent}" for event in self.ledger.after(0)]

    def moment(self, *_):
        self.moments += 1
        if self.moments in self.deaths:
            raise Killed

    appended = changed = moment

    def now(self):
        return 0

    def rolled_back(self):
        pass

    async def play(self, scene, act):
        self.moment()
        self.acts.append(act)
        scene.governor.record_call(100, 0.01)
        return Happening(act.may_emit[0], f"{act.agent} on turn {act.turn}, after {len(act.memory)}")

    async def schedule(self, scene, stage):
        self.moment()
        return list(scene.script.coded) if stage.turn % 2 == 0 else []

    async def run_code(self, scene, name, stage):
        self.moment()
        return Happening("code.spoke", f"{len(stage.recent)} events so far")


def test_the_phases_of_a_tick_are_in_order(monkeypatch):
    phases = []

    def watch(owner, name):
        original = getattr(owner, name)
        monkeypatch.setattr(owner, name, lambda *args: phases.append(name) or original(*args))

    for owner, names in {
        Governor: "begin_turn check record_call",
        Stagehand: "schedule play",
        Ledger: "append",
        Observer: "consume",
        Projection: "apply",
        Scene: "take_snapshot",
    }.items():
        for name in names.split():
            watch(owner, name)
    Stagehand(agent("a", every=1), agent("b", every=1), coded=["code"], snapshot_every=1).step()
    act = ["check", "play", "record_call", "append", "consume", "apply"]
    assert phases == ["begin_turn", "check", "schedule", *act, *act, "take_snapshot"]


def test_subscribers_act_on_the_next_tick_in_order_then_the_scheduled_then_code():
    cast = agent("late", every=2), agent("y", "b"), agent("x", "a"), agent("a", every=1), agent("b", every=1)
    play = Stagehand(*cast, coded=["code"], coded_emits=["code.spoke"])
    assert play.step().turns() == ["1a", "1b"]
    assert play.scene.progress.queued == ["x", "y"]
    assert play.step().turns()[2:] == ["2x", "2y", "2late", "2a", "2b", "2code"]


def test_an_agent_reflects_instead_of_acting_and_keeps_the_belief():
    play = Stagehand(agent("a", every=1, reflection_threshold=2), agent("b", "a")).step(6)
    own = [event.kind for event in play.ledger.after(0) if event.agent == "a"]
    assert own == ["a.spoke", "a.spoke", "agent.reflected"] * 2
    assert "4b" not in play.turns()
    beliefs = {(act.turn, act.agent): act.belief for act in play.acts}
    assert beliefs[4, "a"].startswith("a on turn 3") and not beliefs[3, "a"] and not beliefs[5, "b"]
    assert all(event.kind != "agent.reflected" for act in play.acts for event in act.memory)


@pytest.mark.parametrize(
    ("cap", "limit", "acts"),
    [("max_turns", 2, 4), ("max_calls", 3, 3), ("max_tokens", 550, 5), ("max_cost_usd", 0.07, 7)],
)
def test_each_cap_trips_by_name_and_the_scene_goes_on_when_it_is_raised(cap, limit, acts):
    cast = agent("a", every=1), agent("b", every=1)
    play = Stagehand(*cast, caps={cap: limit})
    with pytest.raises(CapTripped, match=f"{cap} = {limit}"):
        play.step(10)
    assert len(play.turns()) == acts
    play.scene.tuning = Tuning(caps={cap: 10_000})
    play.scene.take_up_tuning()
    assert play.step(5 - acts // 2).turns() == Stagehand(*cast).step(5).turns()


@pytest.mark.parametrize("cap", [1, 2])
def test_agents_that_feed_each_other_keep_within_the_turns_cap_and_none_starves(cap):
    cast = agent("a", "a b", every=1), agent("b", "a b"), agent("c", every=1)
    events = Stagehand(*cast, caps={"max_calls_per_turn": cap, "max_cost_usd": 1}).step(30).ledger.after(0)
    assert {sum(event.turn == turn for event in events) for turn in range(1, 31)} == {cap}
    for start in range(len(events) - 4):
        assert {event.agent for event in events[start : start + 5]} == {"a", "b", "c"}


def test_a_change_waits_for_the_next_tick():
    play = Stagehand(agent("a", every=1), agent("b", every=1))
    change = Tuning(agents={"a": AgentTuning(model_profile="tiny"), "b": AgentTuning(enabled=False)})
    play.appended = lambda _: setattr(play.scene, "tuning", change)
    assert play.step(2).turns() == ["1a", "1b", "2a"]
    assert [act.profile for act in play.acts] == ["default", "default", "tiny"]


@settings(derandomize=True, deadline=None, database=None, max_examples=60)
@given(st.sets(st.integers(1, 120), max_size=12), st.integers(1, 4), st.integers(1, 3))
def test_a_scene_killed_at_any_points_plays_as_one_that_was_not(deaths, snapshot_every, calls_per_turn):
    def played(deaths):
        cast = agent("a", "b", every=3, reflection_threshold=2), agent("b", "a code"), agent("c", "a b")
        more = {
            "coded": ["code"],
            "coded_emits": ["code.spoke"],
            "caps": {"max_calls_per_turn": calls_per_turn},
        }
        play = Stagehand(*cast, snapshot_every=snapshot_every, **more)
        with play.scene.changing() as progress:
            progress.owed = 10
        play.moments, play.deaths = 0, deaths
        while play.scene.progress.owed:
            with suppress(Killed):
                play.step()
                continue
            play.resume()
        return play

    whole, broken = played(set()), played(deaths)
    assert len(whole.turns()) > 10
    assert broken.ledger.after(0) == whole.ledger.after(0)
    assert broken.scene.progress == whole.scene.progress
    assert broken.scene.projection == whole.scene.projection == replay(broken.ledger.after(0))


def test_a_resume_reads_the_snapshot_and_the_tail_alone():
    play = Stagehand(agent("a", every=1), snapshot_every=4).step(10)
    before = play.scene.projection
    play.ledger.db.execute("UPDATE scene_play$events SET event = 'unreadable' WHERE seq <= 8")
    play.resume()
    assert play.scene.projection == before and before.counts == {"a.spoke": 10}


def ledger_of(lines):
    ledger = Stagehand(agent("a", every=1)).ledger
    for seq, (text, importance) in enumerate(lines, 1):
        assert ledger.append(SceneEvent(seq, seq, "a", "a.spoke", text, importance, 0))
    return ledger


def test_appending_is_ordered_and_idempotent():
    ledger = ledger_of([("one", 3), ("two", 3)])
    events = ledger.after(0)
    assert not ledger.append(events[0])
    with pytest.raises(ValueError, match="cannot follow"):
        ledger.append(msgspec.structs.replace(events[0], seq=4))
    assert ledger.after(0) == events and replay([*events, *events]) == replay(events)


def test_salience_weighs_relevance_importance_and_recency_where_a_window_has_only_the_last():
    old = [("The pearls lie under the flat stone", 2), ("A storm took the old pier", 5), ("Some foam", 2)]
    ledger = ledger_of(
        [*old, *((f"Wave number {n} came in", 2) for n in range(300)), ("Where is my pearl?", 3)]
    )

    def recalled(mode):
        return [event.text for event in recollect(ledger, AgentMemory(mode=mode, size=3), ledger.tail(1))]

    assert recalled("salience") == [old[0][0], old[1][0], "Wave number 299 came in"]
    assert recalled("episodic") == [
        "Wave number 298 came in",
        "Wave number 299 came in",
        "Where is my pearl?",
    ]
