"""An owner who keeps a pet busy, in the terminal and on Telegram, and holds it to its promises."""

import os
import random
import re
import select
import sqlite3
import threading
import time
from collections import Counter
from contextlib import closing, suppress
from itertools import count
from pathlib import Path

from harness import dial_and_close

from shelldon_contracts import Actor, Delivered, Hello, InboundMessage, OutboundMessage, Person, Receipt
from shelldon_contracts.bodies.chat import Outcome
from shelldon_contracts.bus.blocking import BlockingBus
from shelldon_contracts.bus.sockets import dial, socket_folder
from shelldon_contracts.testing import Call, Reply

TAG = re.compile(r"\b(?:say|keep|ring|act)\d+\b")
APOLOGY = "I fell over twice"
_OWED = """SELECT 'inbox', text FROM inbox WHERE text NOTNULL UNION ALL SELECT 'outbox', text FROM outbox
    UNION ALL SELECT 'journal', file FROM journal UNION ALL SELECT 'reminder', text FROM reminders"""


class Broken(AssertionError):
    """A promise was not kept."""


def hold(promise, exceptions):
    if exceptions:
        raise Broken(f"{promise}: {exceptions}")


def descendants(pid=None):
    for listing in Path(f"/proc/{pid or os.getpid()}/task").glob("*/children"):
        with suppress(OSError):
            for child in map(int, listing.read_text().split()):
                yield child
                yield from descendants(child)


def role_of(pid):
    """Empty once it has ended."""
    with suppress(OSError):
        title = Path(f"/proc/{pid}/cmdline").read_text().partition("\0")[0].strip()
        return title.removeprefix("shelldon ") if title.startswith("shelldon ") else title and "helper"
    return ""


class Census:
    """The processes that this one has started, at any depth, followed even after their parent's death."""

    def __init__(self):
        self.overlaps, self.workers_seen = [], set()
        self._known, self._lock = set(), threading.Lock()
        self._strangers = set(descendants())

    def take(self):
        with self._lock:
            everyone = self._known.union(descendants()) - self._strangers
            roles = {pid: role for pid in sorted(everyone) if (role := role_of(pid))}
            self._known = set(roles)
        workers = [pid for pid, role in roles.items() if role == "worker"]
        self.workers_seen.update(workers)
        # Looked at again, since the first may have ended before the second began.
        if len(workers) > 1 and sum(role_of(pid) == "worker" for pid in workers) > 1:
            self.overlaps.append(workers)
        return roles

    def orphans(self):
        return {pid: role for pid, role in self.take().items() if pid not in descendants() and role_of(pid)}


class Terminal:
    """A transport that never waits, so that the pet may be in any state."""

    def __init__(self, home):
        self.heard, self.unacknowledged, self.refusals = {}, {}, 0
        self._home, self._bus, self._resend_at = home, None, 0

    def send(self, text, message_id):
        self.unacknowledged[message_id] = InboundMessage("terminal", "den", message_id, Person(True), text)
        with suppress(OSError):
            if self._bus:
                self._bus.send(self.unacknowledged[message_id])

    def pump(self):
        try:
            if not self._bus:
                if not (connection := dial(socket_folder(self._home, Actor.CHAT_TRANSPORT, "terminal"))):
                    return
                self._bus, self._resend_at = (
                    BlockingBus(connection, Actor.CHAT_TRANSPORT, Hello("den", True)),
                    0,
                )
            if time.monotonic() > self._resend_at:
                self._resend_at = time.monotonic() + 1
                for message in self.unacknowledged.values():
                    self._bus.send(message)
            while self._bus.has_buffered or select.select([self._bus.socket], [], [], 0)[0]:
                self._take(self._bus.receive().body)
        except ConnectionError:
            self.close()

    def _take(self, body):
        if isinstance(body, Receipt) and body.error:
            self.refusals += 1
        elif isinstance(body, Receipt):
            self.unacknowledged.pop(body.message_id, None)
        elif isinstance(body, OutboundMessage):
            self.heard[body.outbox_id] = body
            self._bus.send(Delivered(body.outbox_id))

    def close(self):
        if self._bus:
            self._bus.close()
        self._bus = None


class Campaign:
    """Each message is a tag that tells the model what to do. Each try at an op has words of its own."""

    def __init__(self, pet, seed, telegram=None):
        self.pet, self.telegram, self.chance = pet, telegram, random.Random(seed)
        self.census, self.terminal, self.tally = Census(), Terminal(pet.home), Counter()
        self.sent, self.fresh, self.approved = {}, [], set()
        self.model_trouble, self.model_asked = None, threading.Event()
        self.each_moment = lambda: None
        self.patience = 90
        self._numbers, self._tries, self._read = count(1), count(1), Counter()
        pet.model.default = self._reply

    def _reply(self, request):
        self.census.take()
        self.model_asked.set()
        del self.pet.model.requests[:-1]
        if self.model_trouble:
            self.tally["model calls failed"] += 1
            return self.model_trouble
        asked = request.last_user_text.rpartition("</context>")[2]
        tags = sorted(TAG.findall(asked), reverse=True) if "run_shell" in request.tool_names else []
        calls = [] if request.messages[-1][0] == "tool" else list(filter(None, map(self._call_for, tags)))
        return Reply(" ".join(["Heard", *tags]), calls, delay=0.001)

    def _call_for(self, tag):
        words = f"{tag} try{next(self._tries)}"
        return {
            "keep": Call("remember", {"text": f"The shelf holds {words}"}),
            "ring": Call("set_reminder", {"when": "in 1 second", "text": words}),
            "act": Call("run_shell", {"command": f"echo {tag} >> acts; sleep 0.02"}),
        }.get(tag.rstrip("0123456789"))

    def say(self, kind=None, channel=None):
        kind = kind or self.chance.choice(["say", "say", "keep", "keep", "ring", "act"])
        tag = f"{kind}{next(self._numbers)}"
        self.sent[tag] = channel or self.chance.choice(
            ["terminal", "telegram" if self.telegram else "terminal"]
        )
        self.fresh.append(tag)
        self._send(self.sent[tag], tag)
        return tag

    def _send(self, channel, text):
        if channel == "terminal":
            self.terminal.send(text, text)
        else:
            self.telegram.say(self.telegram.owner, text)

    def heard(self, channel=None):
        texts = {
            "terminal": [message.text for message in self.terminal.heard.values()],
            "telegram": self.telegram.received(self.telegram.owner) if self.telegram else [],
        }
        return texts[channel] if channel else texts["terminal"] + texts["telegram"]

    def live(self, seconds=0.0, until=lambda: False):
        """Go on as the owner, who approves everything. True if `until` came to hold."""
        deadline = time.monotonic() + seconds
        while True:
            self.each_moment()
            self.terminal.pump()
            self.census.take()
            for channel in ("terminal", "telegram"):
                news = self.heard(channel)[self._read[channel] :]
                self._read[channel] += len(news)
                for command in re.findall(r"Answer with (/approve \d+)", "\n".join(news)):
                    self.approved.add(command)
                    for each in ("terminal", channel):  # An impatient owner says it twice.
                        self._send(each, command)
            if until():
                return True
            if (left := deadline - time.monotonic()) <= 0:
                return False
            time.sleep(min(left, 0.01))

    def sql(self, statement):
        """Read-only, so that it is never this connection that recovers the log."""
        with closing(sqlite3.connect(f"{self.pet.home.database.as_uri()}?mode=ro", uri=True)) as db:
            return db.execute(statement).fetchall()

    def unfinished(self):
        if self.terminal.unacknowledged or (self.telegram and self.telegram.updates):
            return (
                "unacknowledged",
                list(self.terminal.unacknowledged),
                self.telegram and self.telegram.updates,
            )
        try:
            return self.sql(_OWED) if dial_and_close(self.pet.home) else "core is down"
        except sqlite3.DatabaseError as error:
            return repr(error)

    def _is_idle(self):
        return not self.unfinished()

    def settle(self):
        """Wait until the pet owes nothing, and check everything. A last message shows that it still works."""
        for last_word in (False, True):
            if last_word:
                self.say("say")
            # Twice, since a question may have arrived just before the first look.
            if not self.live(self.patience, lambda: self._is_idle() and self.live(0, self._is_idle)):
                raise Broken(f"the pet catches up: {self.unfinished()}")
        self.check()
        self.fresh.clear()
        self.tally["checks"] += 1

    def check(self):
        hold("never two workers", self.census.overlaps)
        self.live(5, lambda: not self.census.orphans())
        hold("no process outlives its parent", self.census.orphans())
        hold("the database checks out", [row for row in self.sql("PRAGMA integrity_check") if row != ("ok",)])
        answered = self._check_answers()
        history = Counter(text for (text,) in self.sql("SELECT text FROM messages WHERE NOT by_pet"))
        facts = Counter(TAG.findall(self.pet.memory("facts.md")))
        rung = Counter(
            tag for tag, _ in set(re.findall(r"Reminder: (ring\d+) (try\d+)", "\n".join(self.heard())))
        )
        acts = self.pet.home.workspace / "acts"
        acted = Counter(acts.read_text().split() if acts.exists() else ())
        hold("no message is taken twice", [tag for tag in self.sent if history[tag] > 1])
        hold("no op is applied twice", [tag for tag, times in (facts + rung).items() if times > 1])
        hold("no approved action runs twice", [tag for tag, times in acted.items() if times > 1])
        hold("history holds what was answered", [t for t in self.fresh if t in answered and not history[t]])
        hold("no op is lost", [t for t in answered if t[:4] in ("keep", "ring") and not facts[t] + rung[t]])
        hold("no draft of a file is left", list(self.pet.home.root.rglob(".*.new")))
        self.outcomes = {
            "messages": len(self.sent),
            "answered": len(answered),
            "apologies": len(self.sent) - len(answered),
            "facts": len(facts),
            "reminders": len(rung),
            "approvals": len(self.approved),
            "actions run": len(acted),
            "refused for want of disk": self.terminal.refusals,
            "workers seen": len(self.census.workers_seen),
        }

    def _check_answers(self):
        """An apology answers one message; on Telegram it does not say which."""
        endings = [each for each in self.terminal.heard.values() if each.outcome is not Outcome.HELD]
        replies = Counter(message_id for each in endings for message_id in each.replies_to)
        hold("no message is answered twice", [tag for tag, times in replies.items() if times > 1])
        answered = {tag for text in self.heard() if text.startswith("Heard") for tag in TAG.findall(text)}
        excused = {tag for each in endings if APOLOGY in each.text for tag in each.replies_to}
        missing = [tag for tag in self.sent if tag not in answered | excused]
        on_telegram = [tag for tag in missing if self.sent[tag] == "telegram"]
        apologies = sum(APOLOGY in text for text in self.heard("telegram"))
        hold("every acknowledged message is answered", missing * (missing != on_telegram[:apologies]))
        return answered
