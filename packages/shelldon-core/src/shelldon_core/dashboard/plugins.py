"""Showing plugins' settings, and having a helper change them."""

import asyncio
import json
import re
import subprocess
from typing import Any, TypeVar

import msgspec
from msgspec import Struct
from msgspec.structs import replace

from shelldon_contracts.bodies.link import Query
from shelldon_contracts.errors import OwnerError
from shelldon_contracts.runtime.environment import harmless_environment, module_command
from shelldon_contracts.text import suggestion

from ..daemon.core import Core
from ..memory.discretion import Discretion
from ..plugins.facts import Condition, Facts
from ..plugins.failures import first_line
from .discreetly import screened

_SHOWN = ("name", "state", "version", "claims", "error", "transport")
_PASSWORD = re.compile(r"(?i)(?:pass(?:word|wd|phrase|code)?|secret)s?$")
_CREDENTIAL = re.compile(r"(?i)(?:token|key|irk|auth|authorization|cookie|credential)s?$")
_NAME_OF_A_SECRET = re.compile(r"[A-Z][A-Z0-9]*(?:_[A-Z0-9]+)+")
_Answer = TypeVar("_Answer")


class Change(Struct, frozen=True):
    plugin: Facts
    others: list[Facts]
    on: bool | None = None
    typed: dict[str, str] = {}
    """An empty text stands for the default."""


def _holds_a_secret(key: str, value: Any) -> bool:
    """By what it is called. A number is a password, but no token: `max_tokens` counts them."""
    if isinstance(value, dict):
        return any(_holds_a_secret(name, each) for inner, each in value.items() for name in (key, inner))
    if isinstance(value, list | tuple):
        return any(_holds_a_secret(key, each) for each in value)
    if isinstance(value, str) and value and not _NAME_OF_A_SECRET.fullmatch(value):
        return bool(_PASSWORD.search(key) or _CREDENTIAL.search(key))
    return type(value) is int and bool(_PASSWORD.search(key))


def _fields(plugin: dict[str, Any], form: dict[str, Any], discretion: Discretion) -> list[dict[str, Any]]:
    fields = []
    for key, schema in form.get("properties", {}).items():
        value = msgspec.to_builtins(plugin["settings"].get(key))
        written = json.dumps({key: value}, ensure_ascii=False)
        hidden = value is not None and bool(
            _holds_a_secret(key, value) or screened(written, discretion) != written
        )
        required = key in form.get("required", ())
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
    described: dict[str, Facts] = {}
    """Plugins that are off, by source. Each is imported only when the owner asks for its settings."""

    def facts_of(source: str) -> Facts:
        facts, found = registry.members[source].facts, described.get(source)
        if facts.condition is Condition.OFF and found and found.stamp == facts.stamp:
            return replace(facts, schema=found.schema, description=found.description)
        return facts

    async def named(name: str) -> Facts:
        sources = {each["name"]: each["module"] for each in reversed(await core.plugins.listing())}
        if name not in sources:
            raise OwnerError(f"There is no plugin '{name[:40]}'. {suggestion(name[:40], sources)}")
        return facts_of(sources[name])

    async def listing() -> list[dict[str, Any]]:
        plugins, discretion = await core.plugins.listing(), Discretion(core.home)
        return [
            {key: each[key] for key in _SHOWN}
            | {"description": facts.description, "fields": _fields(each, facts.schema, discretion)}
            for each in plugins
            for facts in [facts_of(each["module"])]
        ]

    async def describe(name: str) -> None:
        async with one_at_a_time:
            plugin = await named(name)
            found = await _in_helper(core, "describe", Change(plugin, []), Facts)
            if found.error and not found.schema:
                raise OwnerError(first_line(found.error))
            described[plugin.source] = found

    async def change(
        name: str, on: bool | None = None, typed: dict[str, str] | None = None
    ) -> dict[str, str]:
        """What is wrong with each setting, or under "" with all. If anything is, nothing has changed."""
        async with one_at_a_time:
            plugin = await named(name)
            others = [
                member.facts
                for source, member in registry.members.items()
                if source != plugin.source and member.facts.condition is Condition.READY
            ]
            wanted = Change(plugin, others, on, typed or {})
            if not (problems := await _in_helper(core, "apply", wanted, dict[str, str])):
                if on is not False:
                    registry.pardon(name)
                await core.queries.run(Query("reload"))
            return problems

    core.queries.add("dashboard-plugins", listing)
    core.queries.add("dashboard-describe-plugin", describe)
    core.queries.add("dashboard-change-plugin", change)


async def _in_helper(core: Core, task: str, change: Change, answer: type[_Answer]) -> _Answer:
    """The TOML libraries, and the plugin's code, end with it."""
    helper = await asyncio.create_subprocess_exec(
        *module_command("shelldon_core.dashboard.configuring", task, str(core.home.root)),
        env=harmless_environment(),
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
    )
    output, _ = await helper.communicate(msgspec.json.encode(change))
    if helper.returncode:
        raise OwnerError(f"That could not be done. Run: shelldon plugins configure {change.plugin.name}")
    return msgspec.json.decode(output, type=answer)
