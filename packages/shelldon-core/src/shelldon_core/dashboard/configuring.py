"""Reads a `Change` to a plugin's table, makes it if the plugin accepts it, and prints what is wrong.

With `describe`, it prints the facts of a plugin that is off.
"""

import re
import sys
from pathlib import Path
from typing import Any

import msgspec
import tomlkit
from msgspec.structs import replace
from tomlkit.exceptions import ConvertError
from tomlkit.items import Array

from shelldon_contracts.errors import OwnerError
from shelldon_contracts.home import Home

from ..config.load import load_settings
from ..plugins.claims import conflicts
from ..plugins.facts import Condition, Facts
from ..plugins.failures import first_line
from ..plugins.typed_text import parse_setting
from ..survey.survey import probe_apart
from ..workshop.shelf import editing_table, switch
from .plugins import Change

_IMPORT_SECONDS = 20


def apply(home: Home, change: Change) -> dict[str, str]:
    name = change.plugin.table or change.plugin.name
    tables = load_settings(home).plugins  # A config that is at fault elsewhere is left alone.
    table = tables.get(name, {})
    values, problems = _understood(change)
    if values:
        wanted = {key: value for key, value in (table | values).items() if value is not None}
        objections = _objections(change, name, wanted)
        problems = objections | problems
    if problems:
        return problems
    if values:
        with editing_table(home, name) as written:
            if name not in tables and change.plugin.distribution:  # A bare table would switch it on.
                written["enabled"] = False
            for key, value in values.items():
                _put(written, key, value)
    if change.on is not None:
        switch(home, {"table": name, "source": change.plugin.source}, on=change.on)
    return {}


def describe(plugin: Facts) -> Facts:
    return next(probe_apart([plugin], {plugin.name: {"enabled": False}}, _IMPORT_SECONDS))


def _understood(change: Change) -> tuple[dict[str, Any], dict[str, str]]:
    """None stands for no value."""
    fields, values, problems = change.plugin.schema.get("properties", {}), {}, {}
    for key, text in change.typed.items():
        try:
            if key not in fields:
                raise OwnerError("there is no such setting.")
            value = parse_setting(text, fields[key]) if text.strip() else fields[key].get("default")
            tomlkit.item("" if value is None else value)
            values[key] = value
        except OwnerError as error:
            problems[key] = str(error)
        except ConvertError:
            problems[key] = "the config cannot hold null. Leave that part out."
    return values, problems


def _objections(change: Change, name: str, table: dict[str, Any]) -> dict[str, str]:
    untried = replace(change.plugin, condition=Condition.READY, error="")
    facts = next(probe_apart([untried], {name: table | {"enabled": True}}, _IMPORT_SECONDS))
    words = first_line(facts.error) or conflicts([facts, *change.others], ()).get(facts.source, "")
    problems: dict[str, str] = {}
    for line in words.splitlines():
        about = re.fullmatch(rf"plugins\.{re.escape(name)}\.(\w+)(?:: |\.)(.*)", line)
        if about and about[1] in facts.schema.get("properties", {}):
            problems.setdefault(about[1], about[2])
        elif not line.startswith(("Run: ", "It needs the library")):  # No setting is at fault for these.
            problems.setdefault("", line)
    return problems


def _put(table: dict[str, Any], key: str, value: Any) -> None:
    """Touches as little as it can, since a comment goes with the item that it stands by."""
    old = table.get(key)
    if value is None:
        table.pop(key, None)
    elif isinstance(old, dict) and isinstance(value, dict):
        for inner in [*value, *(old.keys() - value.keys())]:
            _put(old, inner, value.get(inner))
    elif isinstance(old, Array) and isinstance(value, list):
        for place in reversed([place for place, item in enumerate(old) if item not in value]):
            del old[place]
        for place, item in enumerate(value):
            if old[place : place + 1] != [item]:
                old.insert(place, item)
        del old[len(value) :]
    elif old != value or isinstance(old, bool) != isinstance(value, bool):
        table[key] = _inline(value)


def _inline(value: Any) -> Any:
    """A table with a heading of its own would take in the dotted keys that follow it."""
    if isinstance(value, dict):
        (table := tomlkit.inline_table()).update({key: _inline(each) for key, each in value.items()})
        return table
    if isinstance(value, list):
        (array := tomlkit.array()).extend(map(_inline, value))
        return array
    return value


def _answer(task: str, root: str) -> Facts | dict[str, str]:
    change = msgspec.json.decode(sys.stdin.buffer.read(), type=Change)
    try:
        return describe(change.plugin) if task == "describe" else apply(Home(Path(root)), change)
    except OwnerError as error:
        return {"": str(error)}
    except OSError as error:
        return {"": f"The config cannot be saved: {error.strerror}."}


if __name__ == "__main__":
    sys.stdout.buffer.write(msgspec.json.encode(_answer(*sys.argv[1:])))
