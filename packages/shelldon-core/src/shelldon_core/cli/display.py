"""`shelldon screenshot`."""

import sys
from pathlib import Path

import click


@click.command()
@click.argument("file", type=click.Path(dir_okay=False, allow_dash=True, path_type=Path))
def screenshot(file: Path) -> None:
    """Save what the panel shows now as a PNG file, or write it to stdout for -. It needs no panel."""
    from shelldon_contracts.home import Home

    from ..control import NotRunning, query

    home = Home.locate()
    try:
        png = query(home, "screenshot")["png"]
    except NotRunning:
        from ..display.drawing.stopped import stopped_frame

        png = stopped_frame(home)
        click.echo("The pet is not running, so this is its goodbye.", err=True)
    if str(file) == "-":
        sys.stdout.buffer.write(png)
    else:
        file.write_bytes(png)
