"""Reminders: durable, in the owner's time zone, and fired with no model."""

import re

from shelldon_contracts.bodies import ops
from shelldon_contracts.bodies.events import ReminderFired
from shelldon_contracts.errors import OwnerError

from ..daemon.core import Core
from ..store.history import record_remark
from ..store.inbox import TO_OWNER, Conversation
from .cadence import NEVER
from .when import When, parse_when, split_reminder

MAX_REMINDERS = 200
_SELECT = "SELECT id, text, due, cron, every_seconds FROM reminders"


class Reminders:
    def __init__(self, core: Core) -> None:
        self._core = core
        self._db = core.db

    def add(self, when: When, text: str) -> str:
        if len(text) > ops.MAX_FACT_CHARS:
            raise OwnerError(f"A reminder may have {ops.MAX_FACT_CHARS} characters.")
        if self._db.value("SELECT count(*) FROM reminders") >= MAX_REMINDERS:
            raise OwnerError(f"There are {MAX_REMINDERS} reminders already. Cancel some first.")
        reminder_id = self._db.value(
            "INSERT INTO reminders VALUES (NULL, ?, ?, ?, ?, ?) RETURNING id",
            *(text, when.due, when.cron, when.every_seconds, self._core.settings.pet.timezone),
        )
        self._db.after_commit(self._core.scheduler.replan)
        return f"Reminder {self._describe(reminder_id, text, when)}"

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

    def next_due(self, _: float) -> float:
        return self._db.value("SELECT min(due) FROM reminders") or NEVER

    def fire(self) -> None:
        core, now = self._core, self._core.local_now()
        with self._db.transaction():
            rows = self._db.execute(
                f"{_SELECT} WHERE due <= ? ORDER BY due", now.timestamp() + 0.001
            ).fetchall()
            for reminder_id, text, *timing in rows:
                when, message = When(*timing), f"Reminder: {text}"
                core.outbox.tell_owner(message, due=when.due, topic=f"reminder {reminder_id}")
                if (following := when.following(now)) == NEVER:
                    self.cancel(reminder_id)
                else:
                    self._db.execute("UPDATE reminders SET due = ? WHERE id = ?", following, reminder_id)
                # So that the model knows what "done!" refers to; repeats would crowd out the talk.
                if self._db.value("SELECT text FROM messages ORDER BY id DESC LIMIT 1") != message:
                    record_remark(self._db, TO_OWNER, message, now.timestamp(), by_pet=True)
                core.events.emit(ReminderFired())

    def follow_time_zone(self) -> None:
        """Nine each morning stays nine when the owner moves."""
        zone, now = self._core.settings.pet.timezone, self._core.local_now()
        moved = "SELECT id, cron FROM reminders WHERE cron != '' AND zone != ? AND due > ?"
        for reminder_id, cron in self._db.execute(moved, zone, now.timestamp()).fetchall():
            with self._db.transaction():
                due = When(0, cron).following(now)
                self._db.execute(
                    "UPDATE reminders SET due = ?, zone = ? WHERE id = ?", due, zone, reminder_id
                )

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

    core.commands.add("remind", "set, list or cancel reminders", remind)
    core.commands.add("reminders", "list reminders", lambda *_: reminders.listing())
    core.ops.add(ops.SetReminder, lambda op, _: reminders.add(parse_when(op.when, core.local_now()), op.text))
    core.ops.add(ops.CancelReminder, lambda op, _: reminders.cancel(op.id))
    core.ops.add(ops.ListReminders, lambda *_: reminders.listing())
    core.scheduler.add_reflex("reminders", reminders.next_due, reminders.fire)
    core.on_reload.append(reminders.follow_time_zone)
    reminders.follow_time_zone()
