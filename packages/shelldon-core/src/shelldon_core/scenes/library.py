"""The scenarios that there are: shipped, in the home folder, and from plugins. Read anew each time."""

from collections import Counter
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import msgspec
from msgspec import Struct

from shelldon_contracts.errors import OwnerError
from shelldon_contracts.text import encodable, suggestion

from ..config.checking import read_toml
from ..daemon.core import Core
from .script import STANDARD_PROFILES, Script
from .validation import Offered, scenario_problems

SHIPPED = "built in"


class Entry(Struct):
    name: str
    source: str
    problems: list[str]
    script: Script | None = None


def profile_names(core: Core) -> list[str]:
    return list(dict.fromkeys([*STANDARD_PROFILES, *core.settings.profiles]))


def find_scenarios(core: Core) -> list[Entry]:
    tools = {tool.name: tool.gated for tool in core.toolbox.catalog.tools}
    offered = Offered(profile_names(core), tools)
    own = [*_from_folder(core.home.root / "scenarios", offered), *_from_plugins(core, offered)]
    names = Counter(entry.name for entry in own)
    for entry in own:
        if names[entry.name] > 1:
            other = next(each.source for each in own if each.name == entry.name and each is not entry)
            entry.problems.append(f"{entry.source}: name: {other} is also called '{entry.name}'. Rename one.")
    shipped = _from_folder(Path(__file__).with_name("shipped"), offered, SHIPPED)
    return sorted([*own, *(each for each in shipped if each.name not in names)], key=lambda each: each.name)


def load_script(core: Core, name: str) -> Script:
    entries = find_scenarios(core)
    entry = next((each for each in entries if each.name == name.lower()), None)
    if entry is None:
        raise OwnerError(f"There is no scenario '{name[:40]}'. {suggestion(name, (e.name for e in entries))}")
    if entry.problems or entry.script is None:
        raise OwnerError("\n".join(entry.problems))
    return entry.script


def _from_folder(folder: Path, offered: Offered, source: str = "") -> Iterator[Entry]:
    for path in sorted(folder.glob("[!.]*")):
        # Notepad adds ".txt", and does not show it.
        stem, _, ending = encodable(path.name.lower()).removesuffix(".txt").rpartition(".")
        if not stem or ending != "toml":
            continue
        try:
            yield _entry({"name": stem} | read_toml(path), source or encodable(str(path)), offered)
        except OwnerError as error:
            yield Entry(stem, encodable(str(path)), [encodable(str(error))])


def _from_plugins(core: Core, offered: Offered) -> Iterator[Entry]:
    for member in core.plugins.registry.admitted():
        for written in member.facts.scenarios:
            yield _entry(written, f"plugin {member.facts.name}", offered, member.facts.name)


def _entry(written: dict[str, Any], source: str, offered: Offered, plugin: str = "") -> Entry:
    problems = [f"{source}: {each}" for each in scenario_problems(written, offered, from_plugin=bool(plugin))]
    script = None if problems else msgspec.convert(written | {"plugin": plugin}, Script)
    return Entry(str(written["name"]), source, problems, script)
