"""A plugin as data."""

from enum import StrEnum
from typing import Any

from msgspec import Struct

from shelldon_contracts.bodies.display import Region
from shelldon_contracts.bodies.link import CommandInfo
from shelldon_contracts.bodies.tools import PluginTool

from ..display import DISPLAY
from . import SHARED_HOST


class Condition(StrEnum):
    OFF = "off"
    INCOMPATIBLE = "incompatible"
    NEEDS_SETUP = "needs-setup"
    REFUSED = "refused"
    READY = "ready"
    RUNNING = "running"
    RESTARTING = "restarting"
    QUARANTINED = "quarantined"


class Facts(Struct, omit_defaults=True):
    name: str
    source: str
    """A file's path, or a module's name."""
    stamp: str = ""
    """Changes whenever its code does."""
    place: str = ""
    """Where its code lies."""
    distribution: str = ""
    version: str = ""
    description: str = ""
    condition: Condition = Condition.READY
    error: str = ""
    table: str = ""
    """The name of its table in the config, if that is not its own."""
    schema: dict[str, Any] = {}
    subscribes: tuple[str, ...] = ()
    emits: tuple[str, ...] = ()
    secrets: tuple[str, ...] = ()
    regions: dict[Region, Region] = {}
    """From where it draws to where the owner has put that."""
    pins: tuple[int, ...] = ()
    buses: tuple[str, ...] = ()
    shared_buses: tuple[str, ...] = ()
    tools: tuple[PluginTool, ...] = ()
    commands: tuple[CommandInfo, ...] = ()
    scenarios: tuple[dict[str, Any], ...] = ()
    control: bool = False
    transport: bool = False
    has_setup: bool = False
    has_diagnosis: bool = False
    panel: bool = False

    @property
    def role(self) -> str:
        """The process that runs it."""
        if self.transport:
            return f"chat-transport {self.name}"
        if self.panel:
            return DISPLAY
        return SHARED_HOST

    def claims(self) -> list[str]:
        """What it needs for itself alone."""
        return [
            *(f"the region {region}" for region in self.regions.values()),
            *["the panel"] * self.panel,
            *(f"the pin GPIO{pin}" for pin in self.pins),
            *(f"the bus {bus}" for bus in self.buses),
            *(f"the tool {tool.spec.name}" for tool in self.tools),
            *(f"the command /{command.name}" for command in self.commands),
            *[f"the channel {self.name}"] * self.transport,
            *(f"the secret {secret}" for secret in self.secrets),
        ]


class SurveyRequest(Struct, frozen=True):
    tables: dict[str, dict[str, Any]]
    skip: tuple[str, ...]
    """The stamps of quarantined plugins, which are not imported."""
    import_seconds: float
    all_off: bool = False
