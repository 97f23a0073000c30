"""Commands that talk with the pet."""

import os
import sys

import click


def _open_terminal(*arguments: str) -> None:
    from shelldon_contracts.runtime.environment import exec_clean

    exec_clean("shelldon_core.terminal", arguments)


def chat() -> None:
    from shelldon_contracts.home import Home

    from ..control import is_running

    home = Home.locate()
    if os.isatty(0) and sys.stdout.isatty() and not home.config.exists() and not is_running(home):
        from ..terminal.hatch import hatch

        hatch(home, stay_awake=True)
    _open_terminal("chat")


@click.command(context_settings={"ignore_unknown_options": True})
@click.argument("text", nargs=-1)
def ask(text: tuple[str, ...]) -> None:
    """Print the pet's reply to TEXT.

    What is piped in is added to TEXT; give - to wait for a slow pipe.
    The exit status is 1 if no model answered.
    """
    _open_terminal("ask", *text)


@click.command()
def init() -> None:
    """Hatch the pet, or change its name, brain or plugins."""
    from shelldon_contracts.home import Home

    from ..terminal.hatch import hatch
    from ..workshop.configuring import offer_plugins

    has_brain = hatch(home := Home.locate(), stay_awake=False)
    offer_plugins(home)
    sys.exit(not has_brain)


COMMANDS = (ask, init)
