"""Commands about the installation itself."""

from pathlib import Path

import click


@click.command()
@click.argument("source", required=False, type=click.Path(readable=False))
@click.option(
    "--folder",
    default="/etc/systemd/system",
    show_default=True,
    type=click.Path(file_okay=False, path_type=Path),
    help="Where the service's unit is kept.",
)
def upgrade(source: str | None, folder: Path) -> None:
    """Back up, install the newest version, and restart the pet.

    It comes from where this one came, or from SOURCE: a git URL, a clone or a folder of wheels.
    """
    import subprocess
    import time

    from shelldon_contracts.home import Home
    from shelldon_contracts.runtime.environment import module_command

    from ..transfer.backup import make_backup
    from ..upgrade.pausing import paused
    from ..upgrade.sources import find_source

    (origin := find_source(source)).check()
    (home := Home.locate()).create()
    if home.database.exists():
        backup = home.root / "backups" / f"before-upgrade-{time.strftime('%Y%m%d-%H%M%S')}.tar.gz"
        backup.parent.mkdir(mode=0o700, exist_ok=True)
        make_backup(home, backup, with_secrets=False)
        click.echo(f"Backed up to {backup}.")
    # From here on this process imports nothing: the files are another version's.
    with paused(home, folder):
        origin.install()
        subprocess.run(module_command("shelldon_core.upgrade.plugins"), check=False)
        click.echo("Upgraded.")


@click.command()
@click.argument("shell", type=click.Choice(["bash", "zsh", "fish"]))
@click.pass_context
def completion(context: click.Context, shell: str) -> None:
    """Print the script that makes Tab complete `shelldon`.

    In ~/.bashrc, for example: eval "$(shelldon completion bash)"
    """
    from click.shell_completion import shell_complete

    shell_complete(context.find_root().command, {}, "shelldon", "_SHELLDON_COMPLETE", f"{shell}_source")


COMMANDS = (upgrade, completion)
