"""The `shelldon` command. Each subcommand imports what it needs when it runs, so `--help` is quick."""

import sys

import click

from shelldon_contracts.errors import OwnerError
from shelldon_contracts.text import printable

from . import data, display, plugins, running, scenes, service, talking, tools, upgrade, web


@click.group(invoke_without_command=True, context_settings={"help_option_names": ["-h", "--help"]})
@click.version_option(package_name="shelldon-core")
@click.pass_context
def shelldon(context: click.Context) -> None:
    """An AI pet. With no command, chat with it here.

    It lives in $SHELLDON_HOME, or else in ~/.local/share/shelldon.
    """
    if context.invoked_subcommand is None:
        talking.chat()


for _command in (
    *talking.COMMANDS,
    *running.COMMANDS,
    *data.COMMANDS,
    *upgrade.COMMANDS,
    display.screenshot,
    plugins.plugins,
    service.service,
    scenes.scene,
    tools.tools,
    web.web,
):
    shelldon.add_command(_command)


def _invoke(command: click.Command) -> None:
    if sys.stdin:  # Piped answers are not read ahead, since a plugin's own process may ask the next question.
        sys.stdin._CHUNK_SIZE = 1  # type: ignore[union-attr]
    try:
        try:
            command()
        except ImportError:  # Contracts of another release may break an import before the launcher can look.
            from shelldon_contracts.runtime.versions import refuse_misfits

            refuse_misfits("shelldon-core")
            raise
    except OwnerError as error:
        sys.exit(printable(str(error)))
    except OSError as error:
        place = f"{error.filename}: " if error.filename else ""
        sys.exit(printable(f"{place}{error.strerror or error}. Mend that, and try again."))


def main() -> None:
    _invoke(shelldon)


def core_alone() -> None:
    _invoke(running.core_alone)
