"""The checked settings. Resident processes see only these, so they never load a parser."""

import os
from typing import Annotated

import msgspec
from msgspec import Meta, Struct

from shelldon_contracts.bodies.brain import Provider
from shelldon_contracts.bodies.tools import McpServer

MAX_NAME_CHARS = 40


class PetSettings(Struct, frozen=True):
    name: Annotated[str, Meta(min_length=1, max_length=MAX_NAME_CHARS)] = "Shelldon"
    language: Annotated[str, Meta(max_length=MAX_NAME_CHARS)] = ""
    timezone: str = ""


class BrainSettings(Struct, frozen=True):
    chain: tuple[str, ...] = ()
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


class SupervisorSettings(Struct, frozen=True):
    hang_seconds: Annotated[float, Meta(ge=1, le=3600)] = 60.0


class Tables(Struct, frozen=True):
    """The tables of `config.toml` that a pet uses just as they are written."""

    pet: PetSettings = PetSettings()
    brain: BrainSettings = BrainSettings()
    life: LifeSettings = LifeSettings()
    tools: ToolsSettings = ToolsSettings()
    mcp: dict[str, McpServer] = {}
    supervisor: SupervisorSettings = SupervisorSettings()


class Settings(Tables, frozen=True):
    chain: tuple[Provider, ...] = ()
    guessed_prices: tuple[str, ...] = ()
    """Providers whose model has no known price."""


class AppliedSettings:
    """The last good settings, in a memory file that the supervisor keeps open across core's restarts."""

    def __init__(self, descriptor: int) -> None:
        self.descriptor = descriptor

    def read(self) -> Settings:
        size = int.from_bytes(os.pread(self.descriptor, 4, 0))
        return msgspec.json.decode(os.pread(self.descriptor, size, 4), type=Settings)

    def write(self, settings: Settings) -> None:
        data = msgspec.json.encode(settings)
        os.pwrite(self.descriptor, len(data).to_bytes(4) + data, 0)
