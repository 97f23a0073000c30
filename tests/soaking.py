"""A long life in little time, and what a pet holds at the end of it."""

import json
import random
import re
import time
from collections import Counter
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from campaign import hold
from harness import calling, until

from shelldon_contracts.testing import Reply

CONFIG = "[brain]\ndaily_cap_tokens = 100000000000\ndaily_cap_usd = 1000000\n"
BIG = {"code": "print('tide ' * 10_000)"}


class Holdings(NamedTuple):
    private_kb: dict[str, int]
    """Anonymous pages, shared out: no other program on the machine changes them, as it would PSS."""
    descriptors: int
    threads: int
    zombies: int
    pids: set[int]
    files: dict[str, int]


def holdings(pet):
    until(lambda: not pet.pids("worker") and not pet.sql("SELECT 1 FROM outbox"), "the pet to be idle")
    time.sleep(0.2)
    actors = {actor["pid"]: actor["role"] for actor in pet.query("status")["actors"]}
    private, descriptors, threads, zombies = Counter(), 0, 0, 0
    for pid, role in actors.items():
        folder = Path(f"/proc/{pid}")
        private[role] += int(re.search(r"Pss_Anon: +(\d+)", (folder / "smaps_rollup").read_text())[1])
        descriptors += len(list((folder / "fd").iterdir()))
        for listing in folder.glob("task/*/children"):
            threads += 1
            for child in listing.read_text().split():
                with suppress(OSError):
                    zombies += ") Z " in Path(f"/proc/{child}/stat").read_text()
    paths = (path for path in pet.home.root.rglob("*") if path.is_file())
    files = {str(path.relative_to(pet.home.root)): path.stat().st_size for path in paths}
    return Holdings(private, descriptors, threads, zombies, set(actors), files)


def check_flat(warm, end, allowed_kb=2048):
    growth = sum(end.private_kb.values()) - sum(warm.private_kb.values())
    hold("no process is restarted", warm.pids ^ end.pids)
    hold("memory stays flat", growth >= allowed_kb and f"{growth} KB")
    # The connection of the query that counted them may not have closed yet.
    hold(
        "no descriptor leaks", end.descriptors > warm.descriptors + 1 and (warm.descriptors, end.descriptors)
    )
    hold("no zombie is left", end.zombies)
    hold("no files pile up", end.files.keys() - warm.files.keys() - {"logs/shelldon.log.1"})
    # The database is what the pet is meant to keep.
    large = {name for name, size in end.files.items() if size > 2_200_000} - {"db/pet.sqlite3"}
    hold("no file grows without bound", large)


class Life:
    """Cycles of 20 messages, which use tools, memory, an approval, a reminder, a dream and a scene."""

    def __init__(self, pet, seed=1):
        self.pet, self.owner, self.tally = pet, pet.client(adopts=True), Counter()
        self._chance = random.Random(seed)
        pet.model.default = self._reply
        self.owner.ask("/scene start tidepool")
        for cap in ("max_turns", "max_calls", "max_tokens", "max_cost_usd"):
            assert "holds" in self.owner.ask(f"/scene set {cap} {1000 if 'usd' in cap else 10**8}")

    def words(self, count=10):
        return " ".join(f"w{int(5000 ** self._chance.random())}x" for _ in range(count))

    def _reply(self, request):
        if kind := re.search(
            r"(?s)OUTPUT FORMAT.*?\b((?:crab|anemone|shrimp|gull|agent)\.\w+)", request.text
        ):
            self.tally["scene acts"] += 1
            return json.dumps({"kind": kind[1], "text": self.words(), "importance": 3})
        return Reply(self.words(), pieces=8)

    def use(self, tool, **arguments):
        self.tally["chat turns"] += 1 + (tool == "run_shell")
        self.tally["tool calls"] += 1
        self.pet.model.script(calling(tool, **arguments))
        if choices := self.owner.reply(self.owner.send(self.words())).choices:
            self.owner.ask(choices[0].command)
        result = self.pet.model.requests[-1].tool_results[-1]
        assert not result.startswith("Error"), result
        self.forget_the_past()
        return result

    def forget_the_past(self):
        self.pet.model.requests.clear()
        self.owner.seen.clear()

    def cycle(self):
        for _ in range(9):
            self.owner.ask(self.words())
        self.tally.update({"chat turns": 9, "dreams": 1})
        self.use("remember", text=self.words())
        self.use("search_memory", query=self.words(2))
        self.use("set_face", expression=self._chance.choice(["happy", "curious", "proud"]))
        self.use("run_python", **BIG)
        self.use("run_shell", command="date > note.txt")
        self.use("read_file", path="note.txt")
        number = re.search(r"#(\d+)", self.use("set_reminder", when="in 2 hours", text=self.words()))[1]
        assert "Cancelled" in self.owner.ask(f"/remind cancel {number}")
        self.pet.model.script(calling("rewrite_summary", text=self.words(40)))
        assert "rewrote" in self.owner.ask("/dream")
        assert "paused" not in self.owner.ask("/scene step 2")

    @property
    def turns(self):
        return self.tally["chat turns"] + self.tally["dreams"] + self.tally["scene acts"]

    def live_until(self, turns):
        while self.turns < turns:
            self.cycle()
        return holdings(self.pet)
