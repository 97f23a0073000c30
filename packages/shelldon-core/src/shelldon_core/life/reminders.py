"""Reminders: durable, in the owner's time zone, and fired with no model."""

import re
from contextlib import suppress
from typing import Annotated, Any

from msgspec import Meta
from msgspec.structs import replace

from shelldon_contracts.bodies import ops
from shelldon_contracts.bodies.events import ReminderFired
from shelldon_contracts.errors import OwnerError

from ..daemon.core import Core
from ..store.database import StorageError
from ..store.history import record_remark
from ..store.inbox import TO_OWNER, Conversation
from ..transfer.restoring import REMINDERS_BROUGHT_BACK
from .cadence import NEVER, When
from .leaps import Leaps
from .when import parse_when, split_reminder

MAX_REMINDERS = 200
_SELECT = "SELECT id, text, due, cron, every_seconds FROM reminders"


class Reminders:
    def __init__(self, core: Core) -> None:
        self._core = core
        self._db = core.db
        self._leaps = Leaps(core.state, core.owner.last_heard, core.now())

    def add(self, when: When, text: str) -> str:
        if len(text) > ops.MAX_FACT_CHARS:
            raise OwnerError(f"A reminder may have {ops.MAX_FACT_CHARS} characters.")
        if self._db.value("SELECT count(*) FROM reminders") + len(when.others) >= MAX_REMINDERS:
            raise OwnerError(f"There may be {MAX_REMINDERS} reminders. Cancel some first.")
        self._leaps.keep_time(self._core.now())
        self._db.after_commit(self._core.scheduler.replan)
        return "\n".join(
            f"Reminder {self._describe(self._insert(None, text, each), text, each)}"
            for each in (when, *when.others)
        )

    def cancel(self, reminder_id: int) -> str:
        text = self._db.value("DELETE FROM reminders WHERE id = ? RETURNING text", reminder_id)
        if text is None:
            raise OwnerError(f"There is no reminder #{reminder_id}.\n{self.listing()}")
        return f"Cancelled: {text}"

    def listing(self) -> str:
        rows = self._db.execute(f"{_SELECT} ORDER BY due")
        return (
            "\n".join(self._describe(row[0], row[1], When(*row[2:])) for row in rows)
            or "There are no reminders."
        )

    def rows(self) -> list[dict[str, Any]]:
        return [
            {
                "id": reminder_id,
                "text": text,
                "due": f"{self._core.local_time(due):%a %F %H:%M}",
                "repeats": bool(cron or every_seconds),
            }
            for reminder_id, text, due, cron, every_seconds in self._db.execute(f"{_SELECT} ORDER BY due")
        ]

    def next_due(self, _: float) -> float:
        self._leaps.observe(self._core.now())  # The scheduler asks whenever the clock is set.
        return 0 if self._leaps.went_back else self._db.value("SELECT min(due) FROM reminders") or NEVER

    def fire(self) -> None:
        core, now = self._core, self._core.local_now()
        if self._leaps.went_back:
            self.follow_clock_back()
        with self._db.transaction():
            rows = self._db.execute(
                f"{_SELECT} WHERE due <= ? ORDER BY due", now.timestamp() + 0.001
            ).fetchall()
            for reminder_id, text, *timing in rows:
                when, message = When(*timing), f"Reminder: {text}"
                core.outbox.tell_owner(message, due=when.due, topic=f"reminder {reminder_id}")
                self._leaps.record(reminder_id, text, when)
                if (following := when.following(now)) == NEVER:
                    self.cancel(reminder_id)
                else:
                    self._db.execute("UPDATE reminders SET due = ? WHERE id = ?", following, reminder_id)
                # So that the model knows what "done!" refers to; repeats would crowd out the talk.
                if self._db.value("SELECT text FROM messages ORDER BY id DESC LIMIT 1") != message:
                    record_remark(self._db, TO_OWNER, message, now.timestamp(), by_pet=True)
                core.events.emit(ReminderFired())

    def follow_clock_back(self) -> None:
        """What fired while the clock was wrongly ahead is due again."""
        now, lines = self._core.local_now(), []
        with self._db.transaction():
            for early in self._leaps.take_early(now.timestamp()):
                when = early.when
                if when.following(now) != NEVER:
                    if not self._db.execute(
                        "UPDATE reminders SET due = ? WHERE id = ?", when.due, early.id
                    ).rowcount:
                        continue  # It has been cancelled since.
                elif when.due > now.timestamp():
                    self._insert(early.id, early.text, when)
                else:
                    continue
                self._db.execute("DELETE FROM outbox WHERE topic = ?", f"reminder {early.id}")
                lines.append(self._describe(early.id, early.text, when))
            self._tell("My clock was ahead, so these reminders came early. They are set again:", lines)
        self._leaps.went_back = False

    def settle_restored(self) -> None:
        """A reminder that only the backup had is named, and does not fire for a time that has passed."""
        if not (ids := self._core.state.get(REMINDERS_BROUGHT_BACK, list[int], [])):
            return
        now, lines = self._core.local_now(), []
        with self._db.transaction():
            for reminder_id, text, *timing in self._db.execute(f"{_SELECT} ORDER BY due").fetchall():
                if reminder_id not in ids:
                    continue
                when = When(*timing)
                due = when.due if when.due > now.timestamp() else when.following(now)
                if due == NEVER:
                    self.cancel(reminder_id)
                    lines.append(f"{self._describe(reminder_id, text, when)} (past, so dropped)")
                else:
                    self._db.execute("UPDATE reminders SET due = ? WHERE id = ?", due, reminder_id)
                    lines.append(self._describe(reminder_id, text, replace(when, due=due)))
            self._core.state.put(REMINDERS_BROUGHT_BACK, [])
            self._tell("The backup brought back these reminders:", lines)

    def follow_time_zone(self) -> None:
        """Nine each morning stays nine when the owner moves."""
        zone, now = self._core.settings.pet.timezone, self._core.local_now()
        moved = f"{_SELECT} WHERE cron != '' AND zone != ? AND due > ?"
        for reminder_id, _, *timing in self._db.execute(moved, zone, now.timestamp()).fetchall():
            with self._db.transaction():
                due = When(*timing).due_in_zone_of(now)
                self._db.execute(
                    "UPDATE reminders SET due = ?, zone = ? WHERE id = ?", due, zone, reminder_id
                )

    def _insert(self, reminder_id: int | None, text: str, when: When) -> int:
        row = (reminder_id, text, when.due, when.cron, when.every_seconds, self._core.settings.pet.timezone)
        return int(self._db.value("INSERT INTO reminders VALUES (?, ?, ?, ?, ?, ?) RETURNING id", *row))

    def _tell(self, heading: str, lines: list[str]) -> None:
        if lines:
            self._core.outbox.tell_owner("\n".join([heading, *lines]))

    def _describe(self, reminder_id: int, text: str, when: When) -> str:
        first, second = self._core.local_time(when.due), when.following(self._core.local_time(when.due))
        repeats = "" if second == NEVER else f", repeating (next {self._core.local_time(second):%a %F %H:%M})"
        return f"#{reminder_id}, {first:%a %F %H:%M}{repeats}: {text}"


def install(core: Core) -> None:
    reminders = Reminders(core)

    def remind(_: Conversation, text: str) -> str:
        if text.strip().lower() in ("", "list"):
            return (
                f"{reminders.listing()}\nSet one with /remind in 20 minutes tea; end one with /remind "
                "cancel 3."
            )
        if cancel := re.fullmatch(r"(?i)(?:cancel|delete|remove) #?(\d{1,15})", text.strip()):
            return reminders.cancel(int(cancel[1]))
        return reminders.add(*split_reminder(text, core.local_now()))

    def add(text: str) -> str:
        with core.db.transaction():
            return reminders.add(*split_reminder(text, core.local_now()))

    def cancel(reminder_id: Annotated[int, Meta(ge=0, le=2**62)]) -> str:
        with core.db.transaction():
            return reminders.cancel(reminder_id)

    core.queries.add("list-reminders", reminders.rows)
    core.queries.add("add-reminder", add)
    core.queries.add("cancel-reminder", cancel)
    core.commands.add("remind", "set, list or cancel reminders", remind)
    core.commands.add("reminders", "list reminders", lambda *_: reminders.listing())
    core.ops.add(ops.SetReminder, lambda op, _: reminders.add(parse_when(op.when, core.local_now()), op.text))
    core.ops.add(ops.CancelReminder, lambda op, _: reminders.cancel(op.id))
    core.ops.add(ops.ListReminders, lambda *_: reminders.listing())
    core.scheduler.add_reflex("reminders", reminders.next_due, reminders.fire)
    core.on_reload.append(reminders.follow_time_zone)
    with suppress(StorageError):  # Each is tried again at the next start.
        reminders.settle_restored()
        reminders.follow_clock_back()
        reminders.follow_time_zone()
