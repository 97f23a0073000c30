"""Hatching: a name, a language, a time zone and a brain, checked with one call through the broker."""

import asyncio
import os
from collections.abc import Sequence
from contextlib import nullcontext, suppress
from typing import Any

import click
import tomlkit

from shelldon_contracts.bodies.brain import EMBEDDED
from shelldon_contracts.bodies.chat import Activity
from shelldon_contracts.bodies.link import Welcome
from shelldon_contracts.errors import OwnerError
from shelldon_contracts.files import read_text, write_atomically
from shelldon_contracts.home import Home
from shelldon_contracts.runtime.secrets_helper import tidy_secret
from shelldon_contracts.text import printable

from ..config.edit import editing_config, store_secret
from ..config.load import load_settings, timezone_problem
from ..config.providers import presets
from ..config.settings import MAX_NAME_CHARS, Settings
from ..control import query
from ..supervisor.launcher import install_extras
from .link import TerminalLink
from .progress import StderrProgress
from .threads import in_daemon_thread

_ANY_LANGUAGE = "any"
_BRAINS = (
    "Paste a key from a model provider (the best talker; a few cents a day)",
    "Ollama, running on this machine or your network (free)",
    "Embedded: no key and no server. Its tiny starter model only chats (a 270 MB download)",
)


def hatch(home: Home, *, stay_awake: bool) -> bool:
    """Whether the pet ends up with a brain that answers."""
    home.create()
    known = load_settings(home)
    click.echo(f"Something stirs in {home.root}. Press Enter to take the answer in [brackets].")
    pet = {
        "name": click.prompt("Its name", known.pet.name, value_proc=_short_text),
        "language": click.prompt("Its language", known.pet.language or _ANY_LANGUAGE, value_proc=_short_text),
        "timezone": click.prompt("Your time zone", known.pet.timezone, value_proc=_timezone),
    }
    if pet["language"].lower() == _ANY_LANGUAGE:
        pet["language"] = ""
    while True:
        secrets = read_text(home.secrets)
        _write_config(home, pet, known, *_choose_brain(home, known))
        try:
            greeting = asyncio.run(_check_brain(home, stay_awake=stay_awake))
        except OwnerError as error:
            click.secho(printable(str(error)), fg="yellow")
            _restore_replaced_key(home, secrets)
            if not click.confirm("Choose again?", default=True):
                click.echo("Until a brain answers, it keeps your messages. `shelldon init` asks again.")
                return False
        else:
            click.echo(printable(f"{pet['name']}> {greeting}"))
            return True


def _restore_replaced_key(home: Home, before: str) -> None:
    """A key that fails must not cost the owner the one that it replaced."""
    if not set(before.splitlines()) <= set(read_text(home.secrets).splitlines()):
        write_atomically(home.secrets, before.encode())
        click.echo("The key that was there before is back in place.")
        with suppress(OwnerError):  # It may not be running.
            query(home, "reload")


def _short_text(text: str) -> str:
    if not 0 < len(text.strip()) <= MAX_NAME_CHARS:
        raise click.BadParameter(f"use 1 to {MAX_NAME_CHARS} characters.")
    return text.strip()


def _timezone(text: str) -> str:
    if problem := timezone_problem(text.strip()):
        raise click.BadParameter(problem)
    return text.strip()


def _choose(question: str, options: Sequence[str], default: int = 0) -> int:
    for number, option in enumerate(options, 1):
        click.echo(f"  {number}. {option}")
    return int(click.prompt(question, default + 1, type=click.IntRange(1, len(options)))) - 1


def _choose_brain(home: Home, known: Settings) -> tuple[str, dict[str, str]]:
    """A provider's name, and what to set in its table."""
    first = known.chain[0].name
    keep = [f"Keep {first}"] if first != EMBEDDED else []
    choice = _choose("Its brain", [*_BRAINS, *keep], default=len(_BRAINS) - (not keep))
    if choice == 0:
        keyed = {name: preset for name, preset in presets().items() if preset.get("key_names")}
        name = list(keyed)[_choose("Whose key", [preset["title"] for preset in keyed.values()])]
        if note := keyed[name].get("note"):
            click.echo(note)
        key = click.prompt("Paste the key (it stays hidden)", hide_input=os.isatty(0))
        in_use = next((provider.key_names for provider in known.chain if provider.name == name), ())
        store_secret(home, (in_use or keyed[name]["key_names"])[0], tidy_secret(key))
        return name, {}
    if choice == 1:
        ollama = presets()["ollama"]
        return "ollama", {
            "base_url": click.prompt("Its address", ollama["base_url"]).strip(),
            "model": click.prompt("A model that you have pulled", ollama.get("model")).strip(),
        }
    return (EMBEDDED if choice == 2 else first), {}


def _write_config(
    home: Home, pet: dict[str, str], known: Settings, provider: str, table: dict[str, str]
) -> None:
    """The choice goes first in the chain, and what was there stays as its fallback."""
    fallbacks = [other.name for other in known.chain if other.name not in (provider, EMBEDDED)]
    with editing_config(home) as config:
        config.setdefault("pet", {}).update(pet)
        config.setdefault("brain", {})["chain"] = [provider, *fallbacks]
        if table:
            providers: Any = config.setdefault("providers", tomlkit.table(is_super_table=True))
            providers.setdefault(provider, {}).update(table)


async def _check_brain(home: Home, *, stay_awake: bool) -> str:
    install_extras(load_settings(home))
    click.echo("Waking it up…")
    link, progress, welcomed = TerminalLink(home, adopts=False), StderrProgress(), asyncio.Event()

    async def listen() -> str:
        async for event in link.events():
            if isinstance(event, Welcome):
                welcomed.set()
            elif isinstance(event, Activity):
                progress.show(event)
        return ""

    async def check() -> str:
        await welcomed.wait()
        if not link.started_the_pet:
            await in_daemon_thread(query, home, "reload")
        greeting: str = await in_daemon_thread(query, home, "check-brain", None, room=link.room)
        chosen = (await in_daemon_thread(query, home, "status"))["providers"][0]
        if chosen["trouble"]:  # A fallback answered.
            raise OwnerError(f"{chosen['name']}: {chosen['trouble']}")
        return greeting

    async with nullcontext() if stay_awake else link.leaving():
        tasks = asyncio.create_task(listen()), asyncio.create_task(check())
        done, _ = await asyncio.wait(tasks, return_when=asyncio.FIRST_COMPLETED)
        progress.clear()
        return done.pop().result()
