"""A slice of `benchmarks/faults.py` and `benchmarks/soak.py`, and proof that their checks can fail."""

import os
import signal
import subprocess
import sys
from contextlib import closing
from pathlib import Path

import pytest
from campaign import Broken, Campaign
from fuzzing import TARGETS, fuzz
from harness import PATIENCE, require, until
from plugin_files import write
from soaking import CONFIG, Life, check_flat, holdings

from shelldon_contracts.files import write_atomically

TESTS = Path(__file__).parent
LEAKY = """
import os, subprocess

async def run(pet):
    kept = []
    while not os.path.exists({signal!r}):
        await asyncio.sleep(0.02)
    kept += [os.urandom(6_000_000), *os.pipe(), *os.pipe(), subprocess.Popen(["true"])]
    os.waitid(os.P_PID, kept[-1].pid, os.WEXITED | os.WNOWAIT)
    print("leaked")
    await asyncio.Event().wait()
"""


@pytest.mark.timeout(240)
@pytest.mark.parametrize(
    ("arguments", "done"),
    [
        ("--kills 8 --rounds 0 --jumps 5", "clock jumps 5"),
        ("--kills 0 --rounds 1 --jumps 0", "damaged page 1"),
    ],
)
def test_a_short_campaign_breaks_no_promise(arguments, done):
    require(subprocess.run(["unshare", "-Urm", "true"]).returncode == 0, "user namespaces")
    command = [sys.executable, TESTS.parent / "benchmarks/faults.py", "--cases", "0", *arguments.split()]
    ran = subprocess.run(command, env={"PYTHONPATH": TESTS}, capture_output=True, text=True)
    assert ran.returncode == 0, ran.stderr
    assert done in " ".join(ran.stdout.split())


def test_each_check_of_a_campaign_can_fail(pet):
    campaign = Campaign(pet, seed=1)
    pet.start()
    said, kept, acted = (campaign.say(kind) for kind in ("say", "keep", "act"))
    with closing(campaign.terminal):
        campaign.settle()

    def breaks(promise):
        with pytest.raises(Broken, match=promise):
            campaign.check()

    facts, acts = pet.home.memory / "facts.md", pet.home.workspace / "acts"
    assert acts.read_text() == f"{acted}\n"
    for path, times, promise in ((facts, 2, "applied twice"), (facts, 0, "is lost"), (acts, 2, "runs twice")):
        path.write_text((text := path.read_text()) * times)
        breaks(promise)
        path.write_text(text)
    pet.sql("INSERT INTO messages VALUES (1, '', 0, ?, 0, '', '', '')", said)
    breaks("taken twice")

    heard = campaign.terminal.heard
    heard[0] = next(each for each in heard.values() if kept in each.replies_to)
    breaks("answered twice")
    heard.clear()
    breaks("every acknowledged message is answered")

    pet.kill("core", signal.SIGSTOP)
    pet.sql("PRAGMA wal_checkpoint(TRUNCATE)")
    with pet.home.database.open("r+b") as file:
        os.pwrite(file.fileno(), (99).to_bytes(4), 36)  # The count of free pages.
    breaks("the database checks out")

    twins = [subprocess.Popen(["shelldon worker", str(PATIENCE)], executable="sleep") for _ in range(2)]
    until(lambda: campaign.census.take() and campaign.census.overlaps)
    for twin in twins:
        twin.kill()
        twin.wait()
    breaks("never two workers")


def test_a_short_soak_leaks_nothing_and_a_leak_would_show(pet, tmp_path):
    write(pet, "leaky", LEAKY.format(signal=str(tmp_path / "now")))
    life = Life(pet.configure(CONFIG).start())
    warm, end = life.live_until(40), life.live_until(100)
    assert life.tally["scene acts"] > 10
    check_flat(warm, end)

    (tmp_path / "now").touch()
    until(lambda: "leaked" in pet.log())
    (pet.home.run / "heap").write_bytes(bytes(3_000_000))
    leaked = holdings(pet)
    for part, promise in (
        ("private_kb", "memory"),
        ("descriptors", "descriptor"),
        ("zombies", "zombie"),
        ("files", "pile up"),
    ):
        with pytest.raises(Broken, match=promise):
            check_flat(end, end._replace(**{part: getattr(leaked, part)}))
    with pytest.raises(Broken, match="without bound"):
        check_flat(*[end._replace(files=leaked.files)] * 2)


@pytest.mark.parametrize("target", TARGETS)
def test_no_mutation_upsets_a_parser(target):
    assert set(fuzz(target, 1200)) == {"taken", "refused"}


def test_the_draft_of_a_killed_writer_is_removed(tmp_path):
    code = "import os, sys; from shelldon_contracts.files import *; "
    code += "write_atomically(Path(sys.argv[1]), b'secret', lambda: os._exit(0))"
    writer = subprocess.Popen([sys.executable, "-c", code, tmp_path / "facts.md"])
    os.waitid(os.P_PID, writer.pid, os.WEXITED | os.WNOWAIT)  # Its id is still taken, as after a reboot.
    assert len(list(tmp_path.iterdir())) == 1
    write_atomically(tmp_path / "facts.md", b"forgotten")
    assert [path.read_bytes() for path in tmp_path.iterdir()] == [b"forgotten"]
    writer.wait()
    assert write_atomically(tmp_path / "a", b"", lambda: write_atomically(tmp_path / "b", b""))
