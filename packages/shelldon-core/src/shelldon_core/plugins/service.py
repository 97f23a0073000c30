"""Plugins as a whole: starting them with the pet, and telling the owner about them."""

import asyncio
from typing import TYPE_CHECKING, Any

import msgspec

from ..config.settings import own_settings
from ..supervisor.roster import Roster
from .calling import Calling
from .facts import Condition, Facts
from .failures import first_line
from .hosts import Hosts
from .registry import Registry

if TYPE_CHECKING:
    from ..daemon.core import Core

_HEAD_START_SECONDS = 2.0


class Plugins:
    def __init__(self, core: "Core") -> None:
        self._core = core
        self.registry = Registry(core)
        self.hosts = Hosts(core, self.registry)
        self.calling = Calling(self.registry, self.hosts, core.hub)
        core.queries.add("plugins", self.listing)
        core.queries.add("pardon-plugin", self.registry.pardon)
        core.queries.add("reset-plugin", self.registry.reset)
        core.status_parts["plugins"] = lambda: {
            member.facts.name: member.state
            for member in self.registry.members.values()
            if member.condition is not Condition.OFF
        }

    async def start(self, roster: Roster, *, safe_mode: bool, restarted: bool) -> None:
        """Waits a moment, so that the first message finds the plugins' commands, tools and subscriptions."""
        self.registry.safe_mode = safe_mode
        if safe_mode:
            self._core.problems.set(
                "safe mode", "no plugin is running. Start the pet without --safe for them."
            )
        self.hosts.start(roster)
        if (known := self._core.settings.known_plugins) and not safe_mode and not restarted:
            self.registry.take_all(msgspec.json.decode(known, type=list[Facts]))
        else:
            await self.reload()

    async def reload(self) -> None:
        core, registry = self._core, self.registry
        if core.settings.plugins or any(core.home.plugins.glob("*.py")) or registry.members:
            await asyncio.wait([registry.refresh_soon()], timeout=_HEAD_START_SECONDS)
        else:
            registry.announce()
            core.commands.on_deferred()

    async def listing(self) -> list[dict[str, Any]]:
        if not self.registry.surveyed:
            await self.registry.refresh(afresh=False)
        return [
            {
                "name": member.facts.name,
                "state": member.state,
                "version": member.facts.version,
                "description": member.facts.description,
                "source": member.facts.distribution or member.facts.source,
                "claims": [claim.removeprefix("the ") for claim in member.facts.claims()]
                + [f"bus {bus} (shared)" for bus in member.facts.shared_buses],
                "error": first_line(member.error or member.last_error),
                "schema": member.facts.schema,
                "settings": own_settings(self.registry.table_of(member.facts)),
                "secrets": member.facts.secrets,
                "troubled": bool(member.error),
                "table": member.facts.table or member.facts.name,
                "module": member.facts.source,
                "transport": member.facts.transport,
                "has_setup": member.facts.has_setup,
                "has_diagnosis": member.facts.has_diagnosis,
            }
            for member in sorted(self.registry.members.values(), key=lambda member: member.facts.name)
        ]
