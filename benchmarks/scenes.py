"""The overhead of an act, and a scene of 100,000 events beside a new one."""

import json
import re
import statistics
import time
from contextlib import closing

from rig import counter, cpu_ms, made_up_sentences, memory, milliseconds, new_pet

from shelldon_contracts import SceneEvent
from shelldon_contracts.testing import Reply
from shelldon_core.scenes.ledger import Ledger
from shelldon_core.scenes.observer import replay
from shelldon_core.store.database import Database

EVENTS, ROUNDS, TICKS, SNAPSHOT_EVERY = 100_000, 7, 25, 20
CAST = {"Ann": "salience", "Bob": "episodic", "Cat": "salience"}
SCENARIO = f"""
goal = "Keep talking."
opening = "Three on a bench."
snapshot_every = {SNAPSHOT_EVERY}
caps = {{ max_turns = 1_000_000, max_calls = 1_000_000, max_tokens = 1_000_000_000 }}
""" + "".join(
    f'[[agents]]\nname = "{name}"\nidentity = "A talker."\nmay_emit = ["{name}.spoke"]\n'
    f'schedule.tick_every = 1\nmemory.mode = "{mode}"\nreflection_threshold = 10\n'
    for name, mode in CAST.items()
)
sentences = made_up_sentences(seed=1)


def in_character(request):
    kind = re.search(r"kind \(([\w.]+)", request.last_user_text)[1]
    return Reply(json.dumps({"kind": kind, "text": next(sentences), "importance": 3}), pieces=1)


def play(pet, name, ticks):
    view = pet.query("scene-start", name=name, ticks=ticks, background=False)
    # Asking seldom keeps the watcher's own cost out of the figure.
    while view["ticks_left"]:
        time.sleep(0.05)
        view = pet.query("scene-view", limit=0)
    assert not view["reason"] and not view["stats"]["fallbacks"], view


def ms_per_act(pet, name, *, fresh=False):
    """Elapsed, by the ledger's times, and CPU, of all the pet's processes. The model answers at once."""
    if fresh:
        pet.query("scene-erase", name=name)
    play(pet, name, 1)
    cpu = cpu_ms(pet)
    play(pet, name, TICKS)
    cpu = (cpu_ms(pet) - cpu) / (TICKS * len(CAST))
    times = [event["time"] for event in pet.query("scene-view", limit=TICKS * len(CAST))["ledger"]]
    return (times[-1] - times[0]) / (len(times) - 1) * 1000, cpu


def lengthen(pet, name):
    """With the pet stopped. The snapshot is as old as one can be."""
    with closing(Database(pet.home.database)) as db, db.transaction():
        ledger, names = Ledger(db, name), list(CAST)
        for seq in range(ledger.length() + 1, EVENTS + 1):
            agent = names[seq % len(names)]
            ledger.append(SceneEvent(seq, seq // 3, agent, f"{agent}.spoke", next(sentences), 1 + seq % 5, 0))
        ledger.put("snapshot", replay(ledger.after(0, EVENTS - SNAPSHOT_EVERY * len(CAST))))


with new_pet() as pet:
    pet.model.default = in_character
    (pet.home.root / "scenarios").mkdir()
    for name in ("new", "old"):
        (pet.home.root / "scenarios" / f"{name}.toml").write_text(SCENARIO)
    play(pet.start(), "old", 1)
    pet.stop()
    lengthen(pet, "old")

    resumes = []
    for _ in range(5):
        pet.start().query("regions")
        time.sleep(1.5)  # The broker is loading its SDK.
        resumes.append(milliseconds(lambda: pet.query("scene-view")))
        assert pet.query("scene-view")["stats"]["events"] == EVENTS
        pet.stop()
    print(f"resume {EVENTS:,} events, with first imports  {statistics.median(resumes):.0f} ms")

    pet.start()
    pet.model.script("Hello.")
    pet.client().ask("hi")
    print(f"memory with no scene                       {memory(pet)}")
    play(pet, "new", 5)
    written = counter(pet, "io", "write_bytes")
    rounds = [(ms_per_act(pet, "new", fresh=True), ms_per_act(pet, "old")) for _ in range(ROUNDS)]
    acts = 2 * ROUNDS * (TICKS + 1) * len(CAST)
    for label, pairs in zip(("a new scene", f"{EVENTS:,} events"), zip(*rounds, strict=True), strict=True):
        elapsed, cpu = (sorted(each) for each in zip(*pairs, strict=True))
        spread = f"{statistics.median(elapsed):.1f} ms ({elapsed[0]:.1f} to {elapsed[-1]:.1f})"
        print(f"act in {label:<36}{spread}, CPU {statistics.median(cpu):.1f} ms")
    written = counter(pet, "io", "write_bytes") - written
    print(f"written per act                            {written / acts / 1024:.1f} KB")
    print(f"memory afterwards                          {memory(pet)}")
