"""What a campaign does to a pet. Each mishap passes, and the pet is then checked."""

import os
import resource
import signal
import sqlite3
import subprocess
from contextlib import closing, contextmanager, suppress

from campaign import Campaign, descendants, hold
from fake_telegram import FakeTelegram, Refusal
from harness import until
from simulation import DAY, HOUR, Simulation

from shelldon_contracts.confinement.kernel import checked
from shelldon_contracts.runtime.process import libc
from shelldon_contracts.testing import Reply

_CONFIG = "[brain]\ndaily_cap_tokens = 1000000000\ndaily_cap_usd = 100000\n[supervisor]\nhang_seconds = 8\n"
_REMOUNT, _READ_ONLY = 32, 1
_WATCHED = ("core", "broker", "fork-server", "worker", "chat-transport")
_MODEL_TROUBLES = [
    *(Reply(status=status) for status in (429, 500, 503, 529)),
    *(Reply("Half a thou", cut=cut) for cut in ("drop", "close", "error")),
]


@contextmanager
def small_disk(folder):
    folder.mkdir()
    checked(libc.mount(b"none", bytes(folder), b"tmpfs", 0, b"size=16m"))
    try:
        yield folder
    finally:
        libc.umount2(bytes(folder), 2)


class Mishaps(Campaign):
    """Restarts the supervisor when it is killed, as systemd would, and never when it gives up."""

    def __init__(self, pet, seed, telegram):
        super().__init__(telegram.attach_to(pet, _CONFIG), seed, telegram)
        self.each_moment = self._keep_running
        self._ended_by_us, self._deaths = False, 0
        pet.start()

    def _keep_running(self):
        if (code := self.pet.process.poll()) is not None:
            hold("the pet never gives up", not self._ended_by_us and (code, self.pet.log()[-600:]))
            self.pet.process, self._ended_by_us, self._deaths = self.pet.spawn("shelldon", "run"), False, 0

    def chatter(self):
        """Ends at a random point: often within a turn, and sometimes within a start."""
        self.model_asked.clear()
        for _ in range(self.chance.randint(1, 2)):
            self.say()
        if self.chance.random() < 0.7:
            self.live(3, self.model_asked.is_set)
        self.live(self.chance.random() ** 2 * self.chance.choice([0.03, 0.1, 0.4]))

    def strike(self):
        self.chatter()
        self.live(10, self.census.take)
        roles, dice = self.census.take(), self.chance.random()
        victims = (
            list(roles) if dice < 0.12 else self.chance.sample(list(roles), min(1 + (dice < 0.3), len(roles)))
        )
        if dice > 0.85:  # Workers and tools are seldom there to be drawn.
            victims = [pid for pid in roles if roles[pid] in ("worker", "helper")] or victims
        number = self.chance.choice([signal.SIGKILL] * 6 + [signal.SIGSTOP] * 3 + [signal.SIGTERM])
        if number != signal.SIGSTOP:
            self._deaths += 1
            if self._deaths > 5:  # Or the campaign would mostly wait out the back-off.
                victims.append(self.pet.process.pid)
        handles = []
        for pid in dict.fromkeys(victims):
            with suppress(ProcessLookupError):
                handles.append(os.pidfd_open(pid))
        if not _send(handles, number):
            return self.strike()
        self.tally[number.name] += 1
        self.tally.update(f"hit {roles[pid].split()[0]}" for pid in set(victims) & set(roles))
        if number != signal.SIGSTOP:
            self._ended_by_us |= self.pet.process.pid in victims
        elif self.chance.random() > 0.08 or not all(roles[pid].startswith(_WATCHED) for pid in victims):
            self.chatter_briefly()
            _send(handles, signal.SIGCONT)
        else:
            self.tally["never continued"] += 1
        for handle in handles:
            os.close(handle)
        return None

    def chatter_briefly(self, seconds=0.3):
        self.say()
        self.live(self.chance.random() * seconds)

    def kills(self, total):
        while total:
            for _ in range(burst := min(self.chance.randint(1, 9), total)):
                self.strike()
            total -= burst
            self.settle()

    def _meanwhile(self, has_bitten):
        """Talk until the mishap shows; half of the time, core then dies too."""
        for _ in range(60):
            self.say(channel="terminal")
            self.say()
            if self.live(0.5, has_bitten):
                break
        hold("the mishap takes effect", not has_bitten())
        if self.chance.random() < 0.5:
            for pid in self.pet.pids("core"):
                os.kill(pid, signal.SIGKILL)
        self.chatter_briefly(1.5)

    def _grows(self, measure):
        before = measure()
        return lambda: measure() > before

    def provider_outage(self):
        self.model_trouble = self.chance.choice(_MODEL_TROUBLES)
        self._meanwhile(self._grows(lambda: sum("I can't think" in text for text in self.heard())))
        self.model_trouble = None

    def chat_outage(self):
        faults = self.telegram.faults["sendMessage"]
        faults.extend(self.chance.choices(["drop", Refusal(502, "Bad Gateway")], k=3))
        self._meanwhile(lambda: len(faults) < 3)
        with self.telegram.outage():
            self._meanwhile(self._grows(lambda: len(self.telegram.calls)))

    def full_disk(self):
        """The home must be on a `small_disk`."""
        self.chatter()
        self._empty_log()
        filler = self.pet.home.root.parent / "filler"
        with suppress(OSError), filler.open("wb", buffering=0) as file:
            while True:
                file.write(bytes(65536))
        os.truncate(filler, filler.stat().st_size - 4096 * self.chance.randint(0, 8))
        self._meanwhile(self._grows(lambda: self.terminal.refusals))
        filler.unlink()

    def failing_writes(self):
        """As when the kernel turns a disk read-only under open files, which `mount` refuses to do."""

        def limit(size):
            for pid in [self.pet.process.pid, *descendants(self.pet.process.pid)]:
                with suppress(ProcessLookupError):
                    resource.prlimit(pid, resource.RLIMIT_FSIZE, (size, resource.RLIM_INFINITY))

        self.chatter()
        limit(0)
        self._meanwhile(self._grows(lambda: self.terminal.refusals))
        limit(resource.RLIM_INFINITY)

    def read_only_disk(self):
        """The power goes, and the disk comes back read-only. The home must be on a `small_disk`."""
        self.chatter()
        self._power_cut()
        disk = bytes(self.pet.home.root.parent)
        until(lambda: libc.mount(None, disk, None, _REMOUNT | _READ_ONLY, None) == 0, "its files to close")
        run = self.pet.spawn("shelldon", "run", stderr=subprocess.PIPE, text=True)
        words = run.communicate(timeout=self.patience)[1]
        hold("it says why it cannot start", ("Read-only" not in words or "Traceback" in words) and [words])
        checked(libc.mount(None, disk, None, _REMOUNT, None))

    def damaged_header(self):
        self._empty_log()
        self._power_cut()
        self._empty_log()
        self._damage(0, self.chance.choice([16, 100, 1024]))

    def damaged_page(self):
        """Under the running pet, in a table that core or a worker needs for any turn."""
        table = self.chance.choice(["messages", "messages", "inbox", "outbox", "state", "notes", "reminders"])
        self._empty_log()
        ((page,),) = self.sql(f"SELECT rootpage FROM sqlite_master WHERE name = '{table}'")
        data = self.pet.home.database.read_bytes()
        while data[(page - 1) * 1024] == 5:  # An interior page, whose last child holds the newest rows.
            page = int.from_bytes(data[(page - 1) * 1024 + 8 :][:4])
        self._damage((page - 1) * 1024, 1024)

    def _damage(self, offset, size):
        rubbish = self.chance.choice([bytes(size), b"\xff" + self.chance.randbytes(size - 1)])
        before, log = set(self.pet.home.root.glob("db-damaged-*")), self.pet.log()
        told = self._grows(lambda: sum("database was damaged" in text for text in self.heard()))
        with self.pet.home.database.open("r+b") as file:
            os.pwrite(file.fileno(), rubbish, offset)
        for kind in ("keep", "ring", "act"):
            self.say(kind)
        hold("the owner is told of damage", not self.live(self.patience, told))
        kept = [folder / "pet.sqlite3" for folder in set(self.pet.home.root.glob("db-damaged-*")) - before]
        hold("it is kept aside", [path.read_bytes()[offset:][:size] for path in kept] != [rubbish])
        hold("no crash loop", self.pet.log().removeprefix(log).count("core exited") > 1)

    def _empty_log(self):
        with closing(sqlite3.connect(self.pet.home.database)) as db:
            db.execute("PRAGMA wal_checkpoint(TRUNCATE)")

    def _power_cut(self):
        self._ended_by_us = True
        self.pet.process.kill()
        self.pet.process.wait()
        until(lambda: not self.census.take(), "every process to die with the supervisor")

    def endure(self, mishap):
        getattr(self, mishap)()
        self.tally[mishap.replace("_", " ")] += 1
        self.settle()
        self._deaths += 1
        if self._deaths > 3:
            self._power_cut()
            self.settle()


def _send(handles, number):
    reached = 0
    for handle in handles:
        with suppress(ProcessLookupError):
            signal.pidfd_send_signal(handle, number)
            reached += 1
    return reached


@contextmanager
def mishaps(pet, seed):
    with FakeTelegram() as telegram, closing((campaign := Mishaps(pet, seed, telegram)).terminal):
        campaign.settle()
        yield campaign


def clock_jumps(pet, seed, jumps):
    """Core runs in this process, on a clock of its own; the broker and the workers are real."""
    campaign = Campaign(pet.configure(_CONFIG), seed)
    with closing(Simulation(pet, "2027-03-01T12:00+00:00").with_brain()) as world, closing(campaign.terminal):

        def set_clock(when):
            world.clock.time = when
            world.inside(world.clock.ring)

        def reach_next_reminder():
            if due := campaign.sql("SELECT min(due) FROM reminders")[0][0]:
                set_clock(max(due, world.clock.time))

        for _ in range(jumps):
            campaign.each_moment = lambda: None
            for _ in range(3):
                campaign.say()
                campaign.live(campaign.chance.random() * 0.04)
            leap = campaign.chance.choice([5, HOUR, DAY, 30 * DAY, 400 * DAY]) * campaign.chance.uniform(
                -1, 1
            )
            set_clock(world.clock.time + leap)
            campaign.tally["clock jumps"] += 1
            campaign.say()
            campaign.each_moment = reach_next_reminder
            campaign.settle()
    return campaign
