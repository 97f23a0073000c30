"""A real pet beside a scripted model, and what `/proc` says of it."""

import os
import random
import re
import statistics
import tempfile
import time
from contextlib import contextmanager
from pathlib import Path

from harness import Pet

from shelldon_contracts.testing import ModelServer, Reply

SMALL_TALK = [
    "Hi there!",
    "How are you today?",
    "Nice weather outside.",
    "I am back from a walk.",
    "Thanks, pal.",
]


@contextmanager
def new_pet(api="openai"):
    # Not in /tmp, which may be RAM: disk writes and syncs are part of what is measured.
    with tempfile.TemporaryDirectory(dir="/var/tmp") as folder, ModelServer() as model:
        model.default = Reply(
            "Oh, that is lovely to hear. I have been watching the dust settle all day.", pieces=26
        )
        pet = Pet(Path(folder), model).configure(api=api)
        try:
            yield pet
        finally:
            pet.close()


def milliseconds(action):
    began = time.perf_counter()
    action()
    return (time.perf_counter() - began) * 1000


def median_ms(action, inputs):
    times = [milliseconds(lambda: action(each)) for each in inputs]  # noqa: B023
    return f"{statistics.median(times):.1f} ms (worst {max(times):.1f})"


def counter(pet, file, field):
    """A field of a /proc file, summed over the pet's threads."""
    files = [path for pid in pet.pids() for path in Path(f"/proc/{pid}/task").glob(f"*/{file}")]
    return sum(int(re.search(rf"^{field}:\s+(\d+)", path.read_text(), re.MULTILINE)[1]) for path in files)


def cpu_ms(pet):
    return cpu_ms_of(pet.pids())


def cpu_ms_of(pids):
    """Ended children included."""
    stats = (Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split() for pid in pids)
    return sum(sum(map(int, stat[11:15])) for stat in stats) * 1000 / os.sysconf("SC_CLK_TCK")


def memory(pet):
    actors = pet.query("status")["actors"]
    each = ", ".join(f"{actor['role']} {actor['pss_kb'] / 1024:.1f}" for actor in actors)
    return f"{sum(actor['pss_kb'] for actor in actors) / 1024:.1f} MB PSS ({each})"


def made_up_sentences(seed):
    """Words as unevenly used as a language's, from a vocabulary of 30,000."""
    chance = random.Random(seed)
    spelling = random.Random(0)
    words = [
        "".join(spelling.choices("bcdfghklmnprtvz", k=3))
        + spelling.choice(["ano", "ira", "ulo", "emi", "oku"])
        + spelling.choice("aoiu")
        for _ in range(30_000)
    ]
    while True:
        yield " ".join(words[int(len(words) ** chance.random()) - 1] for _ in range(chance.randint(4, 20)))
