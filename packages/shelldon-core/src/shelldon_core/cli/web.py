"""`shelldon web`."""

import time

import click

from shelldon_contracts.errors import OwnerError
from shelldon_contracts.home import Home

_NAME = "web"
_NOBODY_THERE = "No page is open"
"""The one trouble for which the link is the cure."""
_BINDING_SECONDS = 0.3
"""A plugin counts as running a moment before it can find its port taken."""


@click.command()
@click.option("--new-link", is_flag=True, help="Sign every browser out, and make the old link useless.")
def web(new_link: bool) -> None:
    """Switch the dashboard on, and print its link. `shelldon plugins disable web` switches it off."""
    from ..control import is_running, query_even_if_stopped
    from ..plugins.facts import Condition
    from ..survey.visit import Visit, visit
    from ..workshop.shelf import find, listing, settled, switch, take_effect

    (home := Home.locate()).create()
    if all(plugin["name"] != _NAME for plugin in listing(home)):
        raise OwnerError(
            "The dashboard is not installed. In a clone, run: shelldon plugins install packages/shelldon-web"
        )
    plugin = find(home, _NAME)
    if new_link:
        switch(home, plugin, on=False)
        take_effect(home)
        (home.plugin_folder(_NAME) / "token").unlink(missing_ok=True)
    switch(home, plugin, on=True)
    query_even_if_stopped(home, "pardon-plugin", name=_NAME)
    take_effect(home)
    settled(home, _NAME)
    time.sleep(_BINDING_SECONDS * is_running(home))
    plugin = find(home, _NAME)
    if plugin["state"] not in (Condition.READY, Condition.RUNNING) and _NOBODY_THERE not in plugin["error"]:
        raise OwnerError(f"The dashboard cannot start. {plugin['error'] or 'See `shelldon status`.'}")
    visit(Visit("setup", plugin["module"], plugin["settings"]), dict)
    if not is_running(home):
        click.echo(
            "It opens once the pet is running: `shelldon run`, or `shelldon service install`.", err=True
        )
