"""Showing plugins' settings, and having a helper change them."""

import asyncio
import json
import re
import subprocess
from typing import Any

import msgspec
from msgspec import Struct

from shelldon_contracts.bodies.link import Query
from shelldon_contracts.errors import OwnerError
from shelldon_contracts.runtime.environment import harmless_environment, module_command
from shelldon_contracts.text import suggestion

from ..daemon.core import Core
from ..memory.discretion import Discretion
from ..plugins.facts import Condition, Facts
from .discreetly import screened

_SHOWN = ("name", "state", "version", "description", "claims", "error", "transport")
_NAMES_A_SECRET = re.compile(r'(?i)(?:pass(?:word|wd|phrase)?|secret|token|key|irk)": "(?!(?-i:[A-Z_]*)")')
"""In JSON: a setting so called, whose value is more than the name of a secret."""


class Change(Struct, frozen=True):
    plugin: Facts
    others: list[Facts]
    on: bool | None = None
    typed: dict[str, str] = {}
    """An empty text stands for the default."""


def _fields(plugin: dict[str, Any], discretion: Discretion) -> list[dict[str, Any]]:
    fields = []
    for key, schema in plugin["schema"].get("properties", {}).items():
        value = msgspec.to_builtins(plugin["settings"].get(key))
        written = json.dumps({key: value}, ensure_ascii=False)
        hidden = value is not None and bool(
            _NAMES_A_SECRET.search(written) or screened(written, discretion) != written
        )
        required = key in plugin["schema"].get("required", ())
        fields.append(
            {
                "key": key,
                "schema": schema,
                "required": required,
                "hidden": hidden,
                "value": None if hidden else value,
            }
        )
    return fields


def install(core: Core) -> None:
    registry, one_at_a_time = core.plugins.registry, asyncio.Lock()

    async def listing() -> list[dict[str, Any]]:
        plugins, discretion = await core.plugins.listing(), Discretion(core.home)
        return [
            {key: each[key] for key in _SHOWN} | {"fields": _fields(each, discretion)} for each in plugins
        ]

    async def change(
        name: str, on: bool | None = None, typed: dict[str, str] | None = None
    ) -> dict[str, str]:
        """What is wrong with each setting, or under "" with all. If anything is, nothing has changed."""
        async with one_at_a_time:
            await core.plugins.listing()
            known = [member.facts for member in registry.members.values()]
            if (plugin := next((each for each in known if each.name == name), None)) is None:
                names = [each.name for each in known]
                raise OwnerError(f"There is no plugin '{name[:40]}'. {suggestion(name[:40], names)}")
            others = [each for each in known if each is not plugin and each.condition is Condition.READY]
            if not (problems := await _in_helper(core, Change(plugin, others, on, typed or {}))):
                if on is not False:
                    registry.pardon(name)
                await core.queries.run(Query("reload"))
            return problems

    core.queries.add("dashboard-plugins", listing)
    core.queries.add("dashboard-change-plugin", change)


async def _in_helper(core: Core, change: Change) -> dict[str, str]:
    """The TOML libraries, and the plugin's code, end with it."""
    helper = await asyncio.create_subprocess_exec(
        *module_command("shelldon_core.dashboard.configuring", str(core.home.root)),
        env=harmless_environment(),
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
    )
    output, _ = await helper.communicate(msgspec.json.encode(change))
    if helper.returncode:
        raise OwnerError(f"That could not be saved. Run: shelldon plugins configure {change.plugin.name}")
    return msgspec.json.decode(output, type=dict[str, str])
