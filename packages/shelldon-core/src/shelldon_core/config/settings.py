"""The checked settings. Resident processes see only these, so they never load a parser."""

from typing import Annotated, Any

from msgspec import Meta, Struct

from shelldon_contracts.bodies.brain import Provider
from shelldon_contracts.bodies.display import DisplaySettings
from shelldon_contracts.bodies.tools import McpServer

from ..memory_file import MemoryFile

MAX_NAME_CHARS = 40


class PetSettings(Struct, frozen=True):
    name: Annotated[str, Meta(min_length=1, max_length=MAX_NAME_CHARS)] = "Shelldon"
    language: Annotated[str, Meta(max_length=MAX_NAME_CHARS)] = ""
    timezone: str = ""


class BrainSettings(Struct, frozen=True):
    chain: tuple[str, ...] = ()
    hearing: tuple[str, ...] = ()
    daily_cap_usd: Annotated[float, Meta(ge=0, le=1e6)] = 1.0
    daily_cap_tokens: Annotated[int, Meta(ge=0, le=10**12)] = 5_000_000


class LifeSettings(Struct, frozen=True):
    quiet_hours: str = "22:00-08:00"
    daily_turns: Annotated[int, Meta(ge=0, le=1000)] = 8
    cooldown_minutes: Annotated[float, Meta(ge=1, le=1440)] = 20.0
    dream_cron: str = "30 3 * * *"
    thoughts: bool = True


class ToolsSettings(Struct, frozen=True):
    approval_minutes: Annotated[float, Meta(gt=0, le=10_080)] = 60.0
    allowed_hosts: tuple[str, ...] = ()
    disabled: tuple[str, ...] = ()


class ChannelSettings(Struct, frozen=True):
    external: tuple[Annotated[str, Meta(pattern=r"^[a-z][a-z0-9_-]{0,31}$")], ...] = ()


class SupervisorSettings(Struct, frozen=True):
    hang_seconds: Annotated[float, Meta(ge=1, le=3600)] = 60.0
    plugin_stall_seconds: Annotated[float, Meta(ge=0.5, le=600)] = 5.0
    plugin_memory_mb: Annotated[int, Meta(ge=8, le=100_000)] = 64


class Tables(Struct, frozen=True):
    """The tables of `config.toml` that a pet uses just as they are written."""

    pet: PetSettings = PetSettings()
    brain: BrainSettings = BrainSettings()
    life: LifeSettings = LifeSettings()
    tools: ToolsSettings = ToolsSettings()
    profiles: dict[str, tuple[str, ...]] = {}
    display: DisplaySettings = DisplaySettings()
    mcp: dict[str, McpServer] = {}
    plugins: dict[str, dict[str, Any]] = {}
    channels: ChannelSettings = ChannelSettings()
    supervisor: SupervisorSettings = SupervisorSettings()


class Settings(Tables, frozen=True):
    chain: tuple[Provider, ...] = ()
    profile_chains: dict[str, tuple[Provider, ...]] = {}
    guessed_prices: tuple[str, ...] = ()
    """Providers whose model has no known price."""
    pets_secrets: tuple[str, ...] = ()
    """The names of model and tool keys, which no plugin may have."""
    known_plugins: bytes = b""
    """Their facts, if the launcher found every one in the cache."""


def own_settings(table: dict[str, Any]) -> dict[str, Any]:
    """A plugin's table, less the keys that the pet reads."""
    return {key: value for key, value in table.items() if key not in ("enabled", "slot")}


class AppliedSettings(MemoryFile[Settings]):
    """The last good settings."""

    def __init__(self, descriptor: int) -> None:
        super().__init__(descriptor, Settings)
