"""Importing one plugin and describing it. This runs only in a child that is thrown away."""

import dataclasses
import importlib.util
import re
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import msgspec
from msgspec.structs import replace

from shelldon_contracts.bodies.display import CORES_REGIONS, Region
from shelldon_contracts.bodies.link import CommandInfo
from shelldon_contracts.bodies.tools import PluginTool
from shelldon_contracts.plugin.loading import BadPlugin, Plugin, import_plugin
from shelldon_contracts.plugin.manifest import Manifest, NeedsSetup
from shelldon_contracts.plugin.panel import has_panel, panel_of
from shelldon_contracts.plugin.scenarios import as_data
from shelldon_contracts.plugin.validation import gpio_number, manifest_problems
from shelldon_contracts.text import suggestion

from ..config.checking import find_problems
from ..config.settings import own_settings
from ..plugins.facts import Condition, Facts
from ..plugins.failures import describe_failure
from .finding import declared_range, incompatibility

Tables = Mapping[str, dict[str, Any]]


def probe(facts: Facts, tables: Tables) -> Facts:
    try:
        if why := incompatibility(declared_range(facts)):
            return replace(facts, condition=Condition.INCOMPATIBLE, error=why)
        return _describe(facts, Plugin(import_plugin(facts.source)), tables)
    except BadPlugin as problems:
        return replace(facts, condition=Condition.REFUSED, error=str(problems))
    except ModuleNotFoundError as error:
        return replace(facts, condition=Condition.NEEDS_SETUP, error=_lacks(facts, error.name or ""))
    except NeedsSetup as error:
        return replace(facts, condition=Condition.NEEDS_SETUP, error=str(error))
    except BaseException as error:  # noqa: BLE001 - whatever it raises is its own fault
        return replace(facts, condition=Condition.RESTARTING, error=describe_failure(error))


def _lacks(facts: Facts, module: str) -> str:
    if facts.source.endswith(".py") and any(Path(facts.source).parent.glob(f"{module}*")):
        return (
            f"It imports '{module}', but a loose plugin is one file. `shelldon plugins new` makes a package."
        )
    wanted = facts.name if facts.distribution else "ITS_PACKAGE"
    return f"It needs the library '{module}'. Run: shelldon plugins install {wanted}"


def _describe(facts: Facts, plugin: Plugin, tables: Tables) -> Facts:
    manifest = plugin.manifest
    problems, tools = [*plugin.problems, *manifest_problems(manifest)], []
    if facts.distribution and manifest.name != facts.name:
        problems.append(f"name: it is '{manifest.name}', but the entry point is called '{facts.name}'.")
    for name, tool in plugin.tools.items():
        try:
            tools.append(PluginTool(manifest.name, spec := tool.spec(), gated=not tool.free))
            if not spec.description or not re.fullmatch(r"[A-Za-z_][A-Za-z0-9_]{0,63}", name):
                problems.append(f"The tool {name} needs a plain name, and a docstring for the model to read.")
        except (TypeError, NameError) as error:
            problems.append(f"The tool {name}: {error}.")
    try:
        scenarios = tuple(map(as_data, plugin.scenarios))
    except TypeError as error:
        problems.append(f"shelldon_scenarios: {error}.")
    problems += [
        f"/{name} cannot be a command's name."
        for name in plugin.commands
        if not re.fullmatch(r"[a-z][a-z0-9_]{0,31}", name)
    ]
    try:
        schema = _schema(manifest.settings if dataclasses.is_dataclass(manifest.settings) else None)
    except (TypeError, NameError) as error:
        plain = "Use str, int, float, bool, Literal, list, dict or dataclass fields"
        problems.append(f"settings: {plain} ({str(error).partition(' requires')[0]}).")
    if problems:
        raise BadPlugin(problems)
    table_name = facts.name if facts.name in tables and manifest.name not in tables else manifest.name
    table = tables.get(table_name, {})
    facts = replace(
        facts,
        name=manifest.name,
        table=table_name,
        version=facts.version or manifest.version,
        description=manifest.description,
        schema=schema,
        subscribes=tuple(map(str, manifest.subscribes)),
        emits=tuple(map(str, manifest.emits)),
        secrets=() if callable(manifest.secrets) else tuple(manifest.secrets),
        buses=tuple(manifest.buses),
        shared_buses=tuple(manifest.shared_buses),
        tools=tuple(tools),
        commands=tuple(CommandInfo(name, plugin.summary_of(name)) for name in plugin.commands),
        scenarios=scenarios,
        control=manifest.control,
        transport=plugin.transport is not None,
        has_setup=bool(plugin.hook.shelldon_setup.get_hookimpls()),
        has_diagnosis=bool(plugin.hook.shelldon_diagnose.get_hookimpls()),
        panel=has_panel(plugin),
    )
    if why := incompatibility(manifest.contracts):
        return replace(facts, condition=Condition.INCOMPATIBLE, error=why)
    if table.get("enabled") is False:
        return replace(facts, condition=Condition.OFF)
    try:
        facts = _with_settings(facts, manifest, table)
        if facts.panel and facts.condition is Condition.READY:
            panel_of(plugin, own_settings(table))  # For its complaints.
        return facts
    except (NeedsSetup, ValueError) as error:
        return replace(facts, condition=Condition.NEEDS_SETUP, error=str(error))


def _with_settings(facts: Facts, manifest: Manifest, table: dict[str, Any]) -> Facts:
    kind, prefix = manifest.settings or dataclasses.make_dataclass("Nothing", []), f"plugins.{facts.table}"
    if problems := list(find_problems(own_settings(table), kind, prefix)):
        raise NeedsSetup("\n".join([*problems, f"Run: shelldon plugins configure {facts.name}"]))
    settings: Any = msgspec.convert(own_settings(table), kind)
    pins, secrets = (each(settings) if callable(each) else each for each in (manifest.pins, manifest.secrets))
    facts.pins, facts.secrets = tuple(map(gpio_number, pins)), tuple(map(str, secrets))
    facts.regions = _placed(manifest.regions, table.get("slot", {}), prefix)
    for module in manifest.libraries:
        if not importlib.util.find_spec(module):
            return replace(facts, condition=Condition.NEEDS_SETUP, error=_lacks(facts, module))
    return facts


def _placed(regions: Sequence[Region], slot: Any, prefix: str) -> dict[Region, Region]:
    moves = slot if isinstance(slot, dict) else dict(zip(regions, [slot], strict=False))
    slots = [region for region in Region if region not in CORES_REGIONS]
    for target in moves.values():
        if target not in slots:
            raise NeedsSetup(f"{prefix}.slot: there is no such slot. {suggestion(str(target), slots)}")
    return {Region(region): Region(moves.get(region, region)) for region in regions}


def _schema(settings: type | None) -> dict[str, Any]:
    if settings is None:
        return {}
    definitions = msgspec.json.schema(settings)["$defs"]
    schema: dict[str, Any] = definitions[settings.__name__]
    for field in schema["properties"].values():
        field.update(definitions.get(field.pop("$ref", "").rpartition("/")[2], {}))
    return schema
