"""`shelldon service`."""

import sys
from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING

import click

from shelldon_contracts.home import Home

from .data import as_json_option, report

if TYPE_CHECKING:
    from ..service.manager import Service

_EXIT_NOT_ACTIVE = 3


@click.group()
def service() -> None:
    """Keep the pet running under systemd, from boot on."""


def _unit_command(function: Callable[..., None]) -> click.Command:
    name = click.option(
        "--name", default="shelldon", show_default=True, help="The unit's name, one for each pet."
    )
    folder = click.option(
        "--folder",
        default="/etc/systemd/system",
        show_default=True,
        type=click.Path(file_okay=False, path_type=Path),
        help="Where the unit is kept.",
    )
    return service.command()(name(folder(function)))


def _service(name: str, folder: Path) -> "Service":
    from ..service.manager import Service

    return Service(Home.locate(), name, folder)


@_unit_command
def install(name: str, folder: Path) -> None:
    """Write the unit, and start the pet now and at each boot."""
    (ours := _service(name, folder)).install()
    click.echo(f"The pet is running as {ours.unit}, and will start at each boot.")


@_unit_command
def remove(name: str, folder: Path) -> None:
    """Stop the service and delete the unit. The pet's home stays."""
    click.echo("Removed." if _service(name, folder).remove() else "The service is not installed.")


@_unit_command
@as_json_option
def status(name: str, folder: Path, as_json: bool) -> None:
    """Show what systemd says of it. The exit status is 3 if it is not active."""
    state = (ours := _service(name, folder)).state()
    if "result" in state:
        lines = ["{unit} is {state}, and {at_boot} at boot. Restarts: {restarts}.".format(**state)]
        lines += [ours.where_to_look] * (state["result"] != "success")
    else:
        lines = ["The service is not installed. Install it with `shelldon service install`."]
    report(state, lines, as_json)
    sys.exit(0 if state["state"] == "active" else _EXIT_NOT_ACTIVE)


@service.command()
def show() -> None:
    """Print the unit that `install` would write."""
    from ..service.unit import unit_text

    click.echo(unit_text(Home.locate()), nl=False)
