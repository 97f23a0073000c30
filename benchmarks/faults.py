"""A seeded campaign of faults against real processes. It stops at the first promise that is broken."""

import argparse
import random
import sys
import tempfile
import time
from collections import Counter
from contextlib import ExitStack, closing, contextmanager
from pathlib import Path

from fuzzing import TARGETS, fuzz
from harness import Pet
from mishaps import clock_jumps, mishaps, small_disk

from shelldon_contracts.confinement.kernel import enter_own_mounts
from shelldon_contracts.testing import ModelServer

MISHAPS = "full_disk failing_writes read_only_disk damaged_header damaged_page provider_outage chat_outage"

parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("--seed", type=int, default=1)
parser.add_argument("--kills", type=int, default=1000, help="kills and stops")
parser.add_argument("--rounds", type=int, default=8, help="of each other mishap")
parser.add_argument("--mishaps", nargs="+", default=MISHAPS.split(), choices=MISHAPS.split())
parser.add_argument("--jumps", type=int, default=100, help="of the clock")
parser.add_argument("--cases", type=int, default=100_000, help="for each parser")
wanted = parser.parse_args()


@contextmanager
def new_pet(*, on_a_small_disk=False):
    with tempfile.TemporaryDirectory(dir="/var/tmp") as folder, ModelServer() as model, ExitStack() as stack:
        root = stack.enter_context(small_disk(Path(folder, "disk"))) if on_a_small_disk else Path(folder)
        pet = stack.enter_context(closing(Pet(root, model)))
        try:
            yield pet
        except Exception:
            print(pet.log()[-8000:], file=sys.stderr)
            raise


def report(title, campaign):
    print(f"{title}: no promise broken (seed {wanted.seed}, {time.monotonic() - began:.0f} s so far)")
    for name, figure in [*sorted(campaign.tally.items()), *campaign.outcomes.items()]:
        print(f"  {name:<26}{figure:>7,}", flush=True)


began = time.monotonic()
enter_own_mounts()
if wanted.kills:
    with new_pet() as pet, mishaps(pet, wanted.seed) as campaign:
        campaign.kills(wanted.kills)
        report("Kills and stops", campaign)
if wanted.rounds:
    with new_pet(on_a_small_disk=True) as pet, mishaps(pet, wanted.seed) as campaign:
        order = wanted.mishaps * wanted.rounds
        for mishap in random.Random(wanted.seed).sample(order, len(order)):
            campaign.endure(mishap)
        report("Disks, damage and outages", campaign)
if wanted.jumps:
    with new_pet() as pet:
        report("The clock", clock_jumps(pet, wanted.seed, wanted.jumps))
for target in TARGETS * bool(wanted.cases):
    print(f"Fuzzing {target.__name__}: {dict(Counter(fuzz(target, wanted.cases, wanted.seed)))}", flush=True)
