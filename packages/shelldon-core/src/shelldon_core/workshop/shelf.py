"""The plugins that a pet has, and switching them on and off."""

import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any, TypeAlias

import tomlkit

from shelldon_contracts.errors import OwnerError
from shelldon_contracts.home import Home
from shelldon_contracts.runtime.secrets import fetch_secrets
from shelldon_contracts.text import suggestion

from ..config.edit import editing_config
from ..control import NotRunning, is_running, query, query_even_if_stopped
from ..plugins.facts import Condition
from ..plugins.failures import lacks_secret

Listed: TypeAlias = dict[str, Any]
"""One plugin, as core's `plugins` query gives it."""

_SETTLE_SECONDS = 10


def listing(home: Home) -> list[Listed]:
    plugins: list[Listed] = query_even_if_stopped(home, "plugins")
    # Only a host finds out that a secret is missing, and none may be running.
    waiting = [plugin for plugin in plugins if plugin["state"] == Condition.READY and plugin["secrets"]]
    known = fetch_secrets(home, [name for plugin in waiting for name in plugin["secrets"]]) if waiting else {}
    for plugin in waiting:
        if missing := [name for name in plugin["secrets"] if name not in known]:
            plugin |= {
                "state": Condition.NEEDS_SETUP,
                "troubled": True,
                "error": lacks_secret(plugin["name"], missing[0]),
            }
    return plugins


def find(home: Home, name: str) -> Listed:
    plugins = listing(home)
    found = [p for p in plugins if name in (p["name"], p["table"], *_file_names(p["source"]))]
    if len(found) > 1:
        files = " or ".join(Path(plugin["source"]).name for plugin in found)
        raise OwnerError(f"More than one plugin is called {name}. Say which: {files}.")
    if found:
        return found[0]
    raise OwnerError(f"There is no plugin '{name}'. {suggestion(name, (each['name'] for each in plugins))}")


@contextmanager
def editing_table(home: Home, name: str) -> Iterator[dict[str, Any]]:
    with editing_config(home) as config:
        yield _table_of(config, name)


def _table_of(config: dict[str, Any], name: str) -> dict[str, Any]:
    config.setdefault("plugins", tomlkit.table(is_super_table=True)).setdefault(name, {})
    # Where other tables stand among the plugins', tomlkit's `setdefault` returns a copy.
    table: dict[str, Any] = config["plugins"][name]
    return table


def switch(home: Home, plugin: Listed, *, on: bool) -> None:
    """A loose file needs no table to be on."""
    with editing_config(home) as config:
        table = _table_of(config, plugin["table"])
        if on:
            table.pop("enabled", None)
        else:
            table["enabled"] = False
        if not table and _file_names(plugin["source"]):
            del config["plugins"][plugin["table"]]


def _file_names(source: str) -> tuple[str, ...]:
    return (Path(source).name, Path(source).stem) if source.endswith(".py") else ()


def take_effect(home: Home) -> None:
    with suppress(NotRunning):
        query(home, "reload")


def settled(home: Home, name: str) -> Listed:
    """Once a running pet has had the time to start it."""
    deadline = time.monotonic() + _SETTLE_SECONDS * is_running(home)
    while (plugin := find(home, name))["state"] == Condition.READY and time.monotonic() < deadline:
        time.sleep(0.05)
    return plugin


def describe(plugin: Listed) -> str:
    head = f"{plugin['name']:<14} {plugin['state']:<13} {plugin['version']:<8} {plugin['description']}"
    claims = [f"claims {', '.join(plugin['claims'])}"] if plugin["claims"] else []
    error = "last error: " * bool(plugin["error"] and not plugin["troubled"]) + plugin["error"]
    return "\n    ".join([head.rstrip(), *claims, *error.splitlines()])
