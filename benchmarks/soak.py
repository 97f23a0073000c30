"""What a pet holds after many turns: a mixed life, large tool results, and the Pi build under a limit."""

import argparse
import os
import re
import signal
import threading
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path

from bluez import BlueZ
from campaign import descendants, hold
from fake_telegram import FakeTelegram
from harness import until
from pisugar_server import PiSugarServer
from rig import memory, new_pet
from soaking import BIG, CONFIG, Life, check_flat, holdings

from shelldon_contracts.testing.pins import SimulatedPins
from shelldon_plugins_pi.waveshare.simulated import SimulatedWaveshare

MAPPED_FILE = re.compile(
    r"(?m)^\w+-\w+ \S+ (\w+ \S+ [1-9]\d*) .*\n(?s:.*?)Rss: +(\d+)(?s:.*?)Anonymous: +(\d+)"
)
PI_PLUGINS = """
[plugins.xp]
[plugins.gpio]
led = 6
[plugins.pisugar]
address = "{sugar}"
poll_seconds = 1
[plugins.ble]
scan_seconds = 1
rest_seconds = 1
people.owl.address = "C4:7C:8D:6A:12:34"
"""


def report(title, life, warm, end):
    print(f"{title}: {', '.join(f'{count:,} {name}' for name, count in life.tally.items())}")
    each = ", ".join(f"{role} {end.private_kb[role] - size:+}" for role, size in warm.private_kb.items())
    print(f"  growth       {sum(end.private_kb.values()) - sum(warm.private_kb.values())} KB ({each})")
    print(f"  at the end   {memory(life.pet)}")
    for name in ("descriptors", "threads", "zombies"):
        print(f"  {name:<13}{getattr(warm, name)} -> {getattr(end, name)}")
    for name, size in sorted(end.files.items()):
        if size != (before := warm.files.get(name, 0)):
            print(f"  {name:<28}{before / 1024:,.1f} -> {size / 1024:,.1f} KB", flush=True)
    check_flat(warm, end)


def mixed():
    with new_pet() as pet:
        life = Life(pet.configure(CONFIG).start())
        warm = life.live_until(wanted.turns // 10)
        for share in (0.25, 0.5, 0.75):
            held = life.live_until(wanted.turns * share)
            print(f"  after {life.turns:,} turns: {sum(held.private_kb.values()):,} KB", flush=True)
        report("A mixed life", life, warm, life.live_until(wanted.turns))


def results():
    with new_pet() as pet:
        life = Life(pet.configure(CONFIG).start())
        readings = []
        for turns in (wanted.turns // 100, wanted.turns // 10):
            for _ in range(turns):
                assert "tide tide" in life.use("run_python", **BIG)
            readings.append(holdings(pet))
        report("50 KB tool results", life, *readings)


def charged_kb(supervisor):
    """Every resident page once or more: private pages, and each file as far as its largest user maps it."""
    private, files = 0, {}
    for pid in (supervisor, *descendants(supervisor)):
        with suppress(OSError):
            text = Path(f"/proc/{pid}/smaps").read_text()
            rollup = Path(f"/proc/{pid}/smaps_rollup").read_text()
            private += sum(map(int, re.findall(r"Pss_Anon: +(\d+)", rollup)))
            for part, resident, copied in MAPPED_FILE.findall(text):
                files[part] = max(files.get(part, 0), int(resident) - int(copied))
    return private + sum(files.values())


@contextmanager
def limited(pet, peaks):
    """Stands in for a cgroup, which takes privileges: it samples, and kills the pet if that is over."""
    done = threading.Event()

    def watch():
        while not done.wait(0.02):
            peaks.append(charged_kb(pet.process.pid))
            if peaks[-1] > wanted.limit * 1024:
                print(f"Over the limit, at {peaks[-1] / 1024:.1f} MB", flush=True)
                os.kill(pet.process.pid, signal.SIGKILL)
                return

    pet.process = pet.spawn("shelldon", "run")
    (watcher := threading.Thread(target=watch)).start()
    try:
        yield
    finally:
        done.set()
        watcher.join()


def pi():
    with ExitStack() as stack:
        rigs = (SimulatedPins(), PiSugarServer(), BlueZ(), FakeTelegram(), new_pet())
        pins, sugar, bluez, telegram, pet = map(stack.enter_context, rigs)
        bluez.start()
        bluez.add("C4:7C:8D:6A:12:34")
        glass = SimulatedWaveshare(pet.home.root.parent / "glass")
        pet.env |= pins.environment | bluez.environment
        telegram.attach_to(pet, CONFIG + glass.config + PI_PLUGINS.format(sugar=sugar.address))
        stack.enter_context(limited(pet, samples := []))
        life = Life(pet)
        running = dict.fromkeys(["waveshare", "telegram", "gpio", "pisugar", "ble", "xp"], "running")
        until(lambda: running.items() <= pet.query("status")["plugins"].items(), "all six plugins")
        readings = []
        for turns in (wanted.turns // 30, wanted.turns // 10):
            while life.turns < turns:
                life.cycle()
                for _ in range(3):
                    telegram.say(telegram.owner, life.words())
                    until(
                        lambda: not telegram.updates and not pet.sql("SELECT 1 FROM inbox WHERE text NOTNULL")
                    )
                life.tally["chat turns"] += 3
                sugar.tap("single")
                sugar.percent = 50 + life.turns % 40
                life.owner.ask("/usage")
            readings.append(holdings(pet))
        hold("every plugin still runs", running.items() - pet.query("status")["plugins"].items())
        print(
            f"The Pi build: at most {max(samples) / 1024:.1f} of {wanted.limit} MB; {len(samples):,} samples"
        )
        print(f"  {len(glass.refreshes)} refreshes of the panel, {len(telegram.sent)} messages on Telegram")
        report("  in all", life, *readings)


PARTS = {part.__name__: part for part in (mixed, results, pi)}
parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("--parts", nargs="+", default=list(PARTS), choices=PARTS)
parser.add_argument("--turns", type=int, default=10_000, help="of the mixed life; the others have a tenth")
parser.add_argument("--limit", type=int, default=200, help="for the Pi build, in MB")
wanted = parser.parse_args()
for name in wanted.parts:
    PARTS[name]()
