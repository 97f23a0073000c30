"""Asking for what a plugin declares: its settings, its secrets, and then its own questions."""

import asyncio
import json
import os
from collections.abc import Iterator
from contextlib import suppress
from typing import Any

import click

from shelldon_contracts.errors import OwnerError
from shelldon_contracts.home import Home
from shelldon_contracts.runtime.secrets import fetch_secrets
from shelldon_contracts.runtime.secrets_helper import tidy_secret
from shelldon_contracts.text import printable, suggestion

from ..config.edit import store_secret
from ..control import query_even_if_stopped
from ..plugins.facts import Condition
from ..plugins.typed_text import parse_setting
from ..survey.visit import Visit, visit
from .installing import install_libraries
from .pairing import pair
from .shelf import Listed, describe, editing_table, find, listing, settled, switch, take_effect


def configure(home: Home, name: str) -> None:
    switch(home, plugin := find(home, name), on=True)
    table_name = plugin["table"]
    take_effect(home)
    plugin = find(home, name)
    answers = dict(_ask_settings(plugin))
    with editing_table(home, table_name) as table:
        table.update(answers)
        for unknown in (
            plugin["settings"].keys() - plugin["schema"].get("properties", plugin["settings"]).keys()
        ):
            if click.confirm(f"It has no setting '{unknown}'. Take that out?", default=True):
                del table[unknown]
    take_effect(home)
    plugin = find(home, name)  # Which secrets it needs may depend on its settings.
    _ask_secrets(home, plugin["secrets"])
    if plugin["has_setup"]:
        changed = visit(Visit("setup", plugin["module"], plugin["settings"]), dict[str, Any])
        with editing_table(home, table_name) as table:
            table.update({key: value for key, value in changed.items() if value != table.get(key)})
            for key in plugin["settings"].keys() - changed.keys():
                del table[key]
    query_even_if_stopped(home, "pardon-plugin", name=plugin["name"])
    take_effect(home)
    plugin = find(home, name)
    users = plugin["settings"].get(
        "allowed_users", plugin["schema"].get("properties", {}).get("allowed_users", {}).get("default")
    )
    if (
        plugin["transport"]
        and not users
        and plugin["state"] in (Condition.READY, Condition.RUNNING, "troubled")
    ):
        asyncio.run(pair(home, plugin))


def _ask_settings(plugin: Listed) -> Iterator[tuple[str, Any]]:
    for key, field in plugin["schema"].get("properties", {}).items():
        now = plugin["settings"].get(key, field.get("default"))
        if field.get("advanced") and key not in plugin["error"]:
            continue
        required = key in plugin["schema"].get("required", ())
        shown = (
            "" if now in (None, []) else now if isinstance(now, str) else json.dumps(now, ensure_ascii=False)
        )
        choices = f" ({', '.join(map(str, field['enum']))})" if "enum" in field else ""
        question = f"{key}{choices}" + (f": {field['description']}" if "description" in field else "")

        def understood(text: str, field: dict[str, Any] = field) -> Any:
            try:
                return parse_setting(text, field) if text else None
            except OwnerError as error:
                raise click.BadParameter(str(error)) from None

        answer = click.prompt(
            question, shown or (None if required else ""), value_proc=understood, show_default=bool(shown)
        )
        if answer is not None and answer != now:
            yield key, answer


def _ask_secrets(home: Home, names: list[str]) -> None:
    known = fetch_secrets(home, names) if names else {}
    for name in names:
        question = f"{name} (it stays hidden{'; Enter keeps the one that is set' * (name in known)})"
        value = click.prompt(
            question, "" if name in known else None, hide_input=os.isatty(0), show_default=False
        )
        if value := tidy_secret(value):
            store_secret(home, name, value)


def offer_plugins(home: Home) -> None:
    """The end of `shelldon init`."""
    plugins = listing(home)
    wanted = [plugin["name"] for plugin in plugins if plugin["state"] == Condition.NEEDS_SETUP]
    if off := [plugin["name"] for plugin in plugins if plugin["state"] == Condition.OFF]:

        def chosen(text: str) -> list[str]:
            names = text.lower().replace(",", " ").split()
            for name in set(names) - set(off):
                raise click.BadParameter(f"there is no plugin '{name}'. {suggestion(name, off)}")
            return names

        with suppress(click.Abort):
            question = f"Plugins to switch on, if any ({', '.join(off)})"
            for name in click.prompt(question, "", value_proc=chosen, show_default=False):
                install_libraries(name)
                wanted.append(name)
    for name in wanted:
        click.echo(f"Setting up {name}.")
        configure(home, name)
        click.echo(printable(describe(settled(home, name))))
