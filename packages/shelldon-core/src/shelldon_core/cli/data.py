"""Commands for the owner's data. Each works whether or not the pet is running."""

import sys
from pathlib import Path
from typing import Any

import click

from shelldon_contracts.home import Home
from shelldon_contracts.text import encodable, printable

as_json_option = click.option("--json", "as_json", is_flag=True, help="Print JSON.")


def ask_core(name: str, /, **arguments: object) -> Any:
    from ..control import query_even_if_stopped

    return query_even_if_stopped(Home.locate(), name, **arguments)


def report(data: Any, lines: list[str], as_json: bool) -> None:
    import json

    click.echo(json.dumps(data) if as_json else printable("\n".join(lines)))


@click.group()
def memory() -> None:
    """Read and change what the pet knows. You can also edit the files in memory/."""


def _memory_command(name: str, summary: str, metavar: str = "TEXT") -> None:
    @memory.command(name, help=summary, context_settings={"ignore_unknown_options": True})
    @click.argument("words", nargs=-1, metavar=metavar)
    @as_json_option
    def command(words: tuple[str, ...], as_json: bool) -> None:
        text = " ".join(words)
        # A shell takes "#12" for a comment, so here a note's number may also be written as id:12.
        reply = ask_core(f"memory-{name}", text=encodable(text.replace("id:", "#", text.startswith("id:"))))
        report({"text": reply}, [reply], as_json)


_memory_command("remember", "Keep a fact.")
_memory_command("recall", "Search notes and old messages.")
_memory_command("forget", "Erase a note and the messages about it, for good.", "WORDS|id:NUMBER")
_memory_command("vault", "Keep a secret where no model sees it, or move a note there.", "TEXT|id:NUMBER")
_memory_command("undo", "Undo the last change, or the one with this number.", "[NUMBER]")


@memory.command("list")
@as_json_option
def list_notes(as_json: bool) -> None:
    """List every note."""
    notes: list[dict[str, Any]] = []
    while page := ask_core("list-notes", after=notes[-1]["id"] if notes else 0):
        notes += page
    lines = [f"#{n['id']:<5} {n['file'] or 'learning':<12} {n['date']:<10} {n['text']}" for n in notes]
    report(notes, lines or ["There are no notes yet."], as_json)


@memory.command()
@click.option("-n", "--limit", default=50, type=click.IntRange(1, 1000), help="How many of the last changes.")
@as_json_option
def changes(limit: int, as_json: bool) -> None:
    """List changes to memory, newest first."""
    found = ask_core("list-changes", limit=limit)
    lines = [
        f"{c['id']:<5} {c['time']} {c['author']}: {c['summary']}" + " (undone)" * c["undone"] for c in found
    ]
    report(found, lines or ["Nothing has changed yet."], as_json)


@click.group()
def history() -> None:
    """Export or import the chat history, as JSON Lines."""


@history.command("export")
@click.argument("file", type=click.Path(dir_okay=False, allow_dash=True))
def export_command(file: str) -> None:
    """Write the history to FILE, or to stdout for -."""
    import os

    from ..transfer.history_file import export_history

    os.umask(0o077)
    with click.open_file(file, "wb", atomic=file != "-" and not file.startswith("/dev/")) as output:
        count = export_history(Home.locate(), output)  # type: ignore[arg-type]
    click.echo(f"Exported {count:,} messages.", err=True)


@history.command("import")
@click.argument("file", type=click.Path(exists=True, dir_okay=False, allow_dash=True))
def import_command(file: str) -> None:
    """Add the messages in FILE that the history lacks."""
    import tempfile
    from zoneinfo import ZoneInfo

    import msgspec

    from ..config.load import load_settings
    from ..transfer.history_file import read_history

    home = Home.locate()
    home.create()
    zone = ZoneInfo(load_settings(home).pet.timezone)
    with (
        Path("/dev/stdin" if file == "-" else file).open("rb") as source,
        tempfile.NamedTemporaryFile(dir=home.run, prefix="import-") as clean,
    ):
        clean.writelines(msgspec.json.encode(message) + b"\n" for message in read_history(source, file, zone))
        clean.flush()
        counts = ask_core("import-history", name=clean.name)
    click.echo(f"Imported {counts['added']:,} messages; {counts['skipped']:,} were there already.")


@click.command()
@click.argument("file", type=click.Path(dir_okay=False, path_type=Path))
@click.option("--with-secrets", is_flag=True, help="Include secrets.env.")
def backup(file: Path, with_secrets: bool) -> None:
    """Write the whole pet to FILE, a .tar.gz."""
    from ..transfer.backup import make_backup

    make_backup(Home.locate(), file, with_secrets=with_secrets)
    keys = "and your keys" if with_secrets else "but not your keys (see --with-secrets)"
    click.echo(f"Backed up to {file}. Keep it private: it holds the vault, {keys}.")


@click.command()
@click.argument("file", type=click.Path(exists=True, dir_okay=False, path_type=Path))
def restore(file: Path) -> None:
    """Replace the pet by a backup. What was there is kept beside it."""
    from ..control import is_running, query, restart_core
    from ..transfer.backup import stage_restore

    home = Home.locate()
    stage_restore(home, file)
    if is_running(home):
        restart_core(home)
        query(home, "reload")
    else:
        ask_core("list-changes", limit=1)
    click.echo(f"Restored. What was there is in {max(home.root.glob('before-restore-*'))}.")
    click.echo("Your reminders are kept. If the backup has others, the pet names them when you next chat.")
    if not home.secrets.exists():
        print("The backup had no keys. `shelldon doctor` names any that the pet needs.", file=sys.stderr)


COMMANDS = (memory, history, backup, restore)
