"""Which plugins there are, the condition of each, and its strikes."""

import asyncio
import logging
import time
from collections.abc import Callable
from contextlib import suppress
from functools import partial
from typing import TYPE_CHECKING, Any

from shelldon_contracts.text import suggestion

from ..store.database import StorageError
from .claims import conflicts
from .facts import Condition, Facts, SurveyRequest
from .failures import first_line
from .surveyor import Surveyor

log = logging.getLogger("shelldon")

if TYPE_CHECKING:
    from ..daemon.core import Core

MAX_STRIKES = 3
_FORGIVEN_AFTER_SECONDS = 3600
_IMPORT_PATIENCE = 4
"""An import may take this many times as long as a stall."""
_QUARANTINE = "quarantine"
_UNWELL = (
    Condition.INCOMPATIBLE,
    Condition.NEEDS_SETUP,
    Condition.REFUSED,
    Condition.RESTARTING,
    Condition.QUARANTINED,
)


class Member:
    def __init__(self, facts: Facts) -> None:
        self.facts = facts
        self.condition = facts.condition
        self.error = ""
        self.last_error = ""
        self.strikes: list[float] = []
        self.run = 1

    @property
    def admitted(self) -> bool:
        """It has a place in a host, even if it is resting."""
        return self.facts.condition is Condition.READY and self.condition is not Condition.REFUSED

    @property
    def state(self) -> str:
        """As the owner sees it: one that waits for its hardware is not simply running."""
        return "troubled" if self.condition is Condition.RUNNING and self.error else self.condition

    @property
    def wanted(self) -> bool:
        return self.condition in (Condition.READY, Condition.RUNNING)


class Registry:
    def __init__(self, core: "Core") -> None:
        self.members: dict[str, Member] = {}
        """By source."""
        self.safe_mode = False
        self.pets_own: Callable[[], set[str]] = set
        self.on_change: list[Callable[[], None]] = []
        self.surveyed = False
        self._core = core
        self._one_at_a_time = asyncio.Lock()
        self._background: set[asyncio.Task[None]] = set()
        self._problems: set[str] = set()
        self._surveyor = Surveyor(core.home, partial(self.refresh_soon, afresh=False))

    def named(self, name: str) -> Member | None:
        return next(
            (each for each in self.members.values() if each.facts.name == name and each.admitted), None
        )

    def admitted(self) -> list[Member]:
        return [member for member in self.members.values() if member.admitted]

    def table_of(self, facts: Facts) -> dict[str, Any]:
        return self._core.settings.plugins.get(facts.table or facts.name, {})

    def refresh_soon(self, *, afresh: bool = True) -> asyncio.Task[None]:
        self._background.add(task := asyncio.create_task(self.refresh(afresh=afresh)))
        task.add_done_callback(self._background.discard)
        return task

    async def refresh(self, *, afresh: bool = True) -> None:
        """Those that are known start after a moment, even if another's import hangs."""
        async with self._one_at_a_time:
            seen: set[str] = set()
            early = asyncio.get_running_loop().call_later(1, self._resolve)
            async for facts in self._surveyor.survey(self._request()):
                seen.add(facts.source)
                self._take(facts, afresh=afresh)
                if early.when() < asyncio.get_running_loop().time():
                    self._resolve()
            early.cancel()
            failed = self._surveyor.failed
            self._core.problems.set(
                "plugins", "They could not all be listed. Run `shelldon reload`." if failed else ""
            )
            if not failed:
                self.members = {source: member for source, member in self.members.items() if source in seen}
            self.surveyed = True
            self._resolve()

    def take_all(self, plugins: list[Facts]) -> None:
        quarantine = self._quarantine()
        for facts in plugins:
            if facts.condition is Condition.READY and facts.stamp in quarantine:
                facts.condition = Condition.QUARANTINED
            self._take(facts, afresh=True)
        self.surveyed = True
        self._resolve()

    def _request(self) -> SurveyRequest:
        settings = self._core.settings
        seconds = settings.supervisor.plugin_stall_seconds * _IMPORT_PATIENCE
        return SurveyRequest(settings.plugins, tuple(self._quarantine()), seconds, self.safe_mode)

    def _take(self, facts: Facts, *, afresh: bool) -> None:
        member = self.members.get(facts.source)
        if member is None or member.facts.stamp != facts.stamp:
            member = self.members[facts.source] = Member(facts)
        elif (not afresh and member.facts.condition is not Condition.RESTARTING) or (
            member.facts == facts
            and member.condition in (Condition.RUNNING, Condition.RESTARTING)
            and member.admitted
        ):
            return
        member.facts, member.condition = facts, facts.condition
        member.run += 1
        if facts.condition is Condition.RESTARTING:
            self.strike(member, facts.error, announce=False)
        elif facts.condition is Condition.QUARANTINED:
            facts.name, member.error = self._quarantine().get(facts.stamp, (facts.name, ""))
        else:
            member.error = facts.error

    def _resolve(self) -> None:
        contenders = [member for member in self.members.values() if member.facts.condition is Condition.READY]
        refused = conflicts([member.facts for member in contenders], self.pets_own())
        for member in contenders:
            if reason := refused.get(member.facts.source):
                member.condition, member.error = Condition.REFUSED, reason
            elif member.condition is Condition.REFUSED:
                member.condition, member.error = Condition.READY, ""
        self.announce()

    def strike(self, member: Member, words: str, *, announce: bool = True) -> None:
        core, facts, now = self._core, member.facts, time.monotonic()
        log.error("plugin %s: %s", facts.name, words)
        member.error = member.last_error = first_line(words)
        member.strikes = [when for when in member.strikes if now - when < _FORGIVEN_AFTER_SECONDS] + [now]
        if len(member.strikes) < MAX_STRIKES:
            member.condition = Condition.RESTARTING
            asyncio.get_running_loop().call_later(2 ** (len(member.strikes) - 1), self._revive, member)
        else:
            member.condition = Condition.QUARANTINED
            with suppress(StorageError), core.db.transaction():
                core.state.put(_QUARANTINE, self._quarantine() | {facts.stamp: (facts.name, member.error)})
                core.outbox.tell_owner(
                    f"The plugin {facts.name} failed {MAX_STRIKES} times, so I have switched it off: "
                    f"{member.error}\nSee `shelldon logs --plugin {facts.name}`. "
                    f"`shelldon plugins enable {facts.name}` tries it again."
                )
        if announce:
            self.announce()

    def _revive(self, member: Member) -> None:
        if member.condition is Condition.RESTARTING and member.facts.condition is Condition.READY:
            member.condition = Condition.READY
            member.run += 1
            self.announce()
        elif member.condition is Condition.RESTARTING:
            self.refresh_soon(afresh=False)

    def pardon(self, name: str) -> None:
        self._core.state.put(
            _QUARANTINE, {s: each for s, each in self._quarantine().items() if each[0] != name}
        )
        for member in self.members.values():
            if member.facts.name == name:
                member.strikes.clear()

    def reset(self, name: str) -> None:
        """What it had saved is kept under another name."""
        with self._core.db.transaction():
            self._core.db.execute(
                "UPDATE OR REPLACE plugin_states SET name = name || '.before-reset' WHERE name = ?", name
            )
        if member := self.named(name):
            member.run += 1
            self.announce()

    def _quarantine(self) -> dict[str, tuple[str, str]]:
        return self._core.state.get(_QUARANTINE, dict[str, tuple[str, str]], {})

    def announce(self) -> None:
        problems = {
            f"plugin {member.facts.name}": f"{member.state}: {first_line(member.error)}"
            for member in self.members.values()
            if member.condition in _UNWELL or (member.condition is Condition.RUNNING and member.error)
        }
        names = {name for member in self.members.values() for name in (member.facts.name, member.facts.table)}
        for name, table in self._core.settings.plugins.items():
            if (
                self.surveyed
                and not self.safe_mode
                and name not in names
                and table.get("enabled") is not False
            ):
                problems[f"plugin {name}"] = (
                    f"it has a table, but is not installed. {suggestion(name, sorted(filter(None, names)))}"
                )
        for subject in self._problems | problems.keys():
            self._core.problems.set(subject, problems.get(subject, ""))
        self._problems = set(problems)
        for listener in self.on_change:
            listener()
