"""`shelldon plugins`. None of these imports a plugin, so all work while one is broken."""

import os
import sys
from pathlib import Path

import click

from shelldon_contracts.home import Home
from shelldon_contracts.text import printable

from .data import as_json_option, report


@click.group()
def plugins() -> None:
    """List, make, install and configure plugins."""


def _home() -> Home:
    (home := Home.locate()).create()
    return home


def _show(home: Home, name: str) -> None:
    from ..workshop.shelf import describe, settled

    click.echo(printable(describe(settled(home, name))))


@plugins.command("list")
@as_json_option
def list_plugins(as_json: bool) -> None:
    """Show each plugin's state, version, claims and last error."""
    from ..workshop.shelf import describe, listing

    found = listing(_home())
    report(found, list(map(describe, found)) or ["There are none. Try: shelldon plugins new NAME"], as_json)


@plugins.command()
@click.argument("name")
@click.option(
    "--kind", type=click.Choice(["behavior", "sensor", "transport"]), default="behavior", show_default=True
)
def new(name: str, kind: str) -> None:
    """Write the folder NAME: a plugin that works, with its tests."""
    from ..workshop.generating import generate

    folder = generate(name, kind)
    click.echo(f"Wrote {folder}. Try it with: shelldon plugins install --editable {folder}")


@plugins.command()
@click.argument("path", default=".", type=click.Path(exists=True, path_type=Path))
@as_json_option
def check(path: Path, as_json: bool) -> None:
    """Report every problem of a plugin's file or folder."""
    from ..workshop.checking import check_plugin

    problems, remarks = check_plugin(path)
    report({"problems": problems, "remarks": remarks}, problems or ["No problems.", *remarks], as_json)
    sys.exit(bool(problems))


@plugins.command(context_settings={"ignore_unknown_options": True})
@click.argument("arguments", nargs=-1, metavar="[PATH]")
def test(arguments: tuple[str, ...]) -> None:
    """Run a plugin's tests with pytest, in the pet's environment."""
    from importlib.util import find_spec

    from shelldon_contracts.runtime.environment import module_command

    from ..workshop import packages

    if not find_spec("pytest"):
        packages.install("pytest")
    os.execv(sys.executable, module_command("pytest", *arguments))


@plugins.command()
@click.argument("source")
@click.option("-e", "--editable", is_flag=True, help="Leave a folder where it is, so that edits count.")
def install(source: str, editable: bool) -> None:
    """Install and switch on a name, file, folder, wheel or git URL."""
    from ..workshop.installing import install_plugin
    from ..workshop.shelf import find, switch, take_effect

    names = install_plugin(home := _home(), source, editable=editable)
    take_effect(home)
    for name in names:
        switch(home, find(home, name), on=True)
    take_effect(home)
    for name in names:
        _show(home, name)
    if not names:
        click.echo("Installed. It holds no plugin, but plugins can now import it.")


@plugins.command()
@click.argument("name")
def configure(name: str) -> None:
    """Ask for a plugin's settings and secrets."""
    from ..workshop.configuring import configure

    configure(home := _home(), name)
    _show(home, name)


@plugins.command()
@click.argument("name")
def remove(name: str) -> None:
    """Uninstall a plugin. Its settings and state are kept."""
    from ..workshop.installing import remove_plugin
    from ..workshop.shelf import find, listing, switch, take_effect

    plugin = find(home := _home(), name)
    # A loose file's table goes if it is empty, and is left alone if a namesake uses it.
    if (
        not (loose := plugin["source"].endswith(".py"))
        or sum(p["name"] == plugin["name"] for p in listing(home)) == 1
    ):
        switch(home, plugin, on=loose and not plugin["settings"])
    click.echo(printable(remove_plugin(home, plugin)))
    take_effect(home)


@plugins.command()
@click.argument("name")
def enable(name: str) -> None:
    """Switch a plugin on, or bring it back from quarantine."""
    from ..control import query_even_if_stopped
    from ..workshop.shelf import find, switch, take_effect

    plugin = find(home := _home(), name)
    switch(home, plugin, on=True)
    query_even_if_stopped(home, "pardon-plugin", name=plugin["name"])
    take_effect(home)
    _show(home, name)


@plugins.command()
@click.argument("name")
def disable(name: str) -> None:
    """Switch a plugin off."""
    from ..workshop.shelf import find, switch, take_effect

    switch(home := _home(), find(home, name), on=False)
    take_effect(home)
    click.echo(f"{name} is off.")


@plugins.command()
@click.argument("name")
def reset(name: str) -> None:
    """Start a plugin afresh, without what it has saved."""
    from ..control import query_even_if_stopped
    from ..workshop.shelf import find, take_effect

    query_even_if_stopped(home := _home(), "reset-plugin", name=find(home, name)["name"])
    take_effect(home)
    _show(home, name)
