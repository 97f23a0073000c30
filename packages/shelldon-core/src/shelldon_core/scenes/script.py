"""A scenario as core holds it, and the owner's changes to it while it plays."""

from collections.abc import Sequence

import msgspec
from msgspec import Struct
from msgspec.structs import asdict, replace

from shelldon_contracts.plugin.scenarios import Agent, Scenario

OPENED = "scene.opened"
SPOKE, PRESSED, ARRIVED = VISITS = "visitor.spoke", "visitor.pressed", "visitor.arrived"
NARRATOR, VISITOR = "narrator", "visitor"
STANDARD_PROFILES = ("default", "tiny", "fast", "balanced", "strong")
"""A scenario may name these whether or not the owner has set them."""


class Script(Scenario, frozen=True, kw_only=True):
    plugin: str = ""
    coded: Sequence[str] = ()
    coded_emits: Sequence[str] = ()
    off: Sequence[str] = ()

    def manifest(self, name: str) -> Agent | None:
        return next((agent for agent in self.agents if agent.name == name), None)

    @property
    def cast(self) -> list[str]:
        return [*(agent.name for agent in self.agents), *self.coded]


class AgentTuning(Struct, omit_defaults=True, forbid_unknown_fields=True):
    enabled: bool | None = None
    model_profile: str | None = None
    tick_every: int | None = None


class Tuning(Struct, omit_defaults=True):
    caps: dict[str, int | float] = {}
    tick_minutes: float | None = None
    agents: dict[str, AgentTuning] = {}

    def merged(self, newer: "Tuning") -> "Tuning":
        agents = {
            name: replace(self.agents.get(name, AgentTuning()), **msgspec.to_builtins(change))
            for name, change in newer.agents.items()
        }
        minutes = self.tick_minutes if newer.tick_minutes is None else newer.tick_minutes
        return Tuning(self.caps | newer.caps, minutes, self.agents | agents)

    def applied_to(self, script: Script) -> Script:
        """Raises `ValidationError` for a value that is out of range."""
        data = msgspec.to_builtins(script)
        data["caps"] = asdict(script.caps) | self.caps
        data["off"] = [name for name, change in self.agents.items() if change.enabled is False]
        if self.tick_minutes is not None:
            data["tick_minutes"] = self.tick_minutes
        for agent in data["agents"]:
            change = self.agents.get(agent["name"], AgentTuning())
            agent["model_profile"] = change.model_profile or agent["model_profile"]
            if change.tick_every is not None:
                agent["schedule"] = {"tick_every": change.tick_every}
        return msgspec.convert(data, Script)
