"""Commands that start, inspect and stop the pet."""

import sys
from contextlib import suppress

import click

_EXIT_NOT_RUNNING = 3


def _run(*, with_broker: bool, safe_mode: bool = False) -> None:
    from shelldon_contracts.home import Home

    from ..supervisor.launcher import run_in_foreground

    run_in_foreground(Home.locate(), with_broker=with_broker, safe_mode=safe_mode)


@click.command()
@click.option("--safe", is_flag=True, help="Start with no plugins.")
def run(safe: bool) -> None:
    """Run the pet in the foreground, logging to stderr."""
    _run(with_broker=True, safe_mode=safe)


@click.command()
def core_alone() -> None:
    """Run a pet without its broker, which `shelldon-broker` then provides."""
    _run(with_broker=False)


@click.command()
@click.option("--json", "as_json", is_flag=True, help="Print JSON, with each actor's pid and memory.")
def status(as_json: bool) -> None:
    """Show how the pet is. The exit status is 3 if it is not running."""
    import msgspec

    from shelldon_contracts.errors import OwnerError
    from shelldon_contracts.home import Home
    from shelldon_contracts.text import printable

    from ..control import is_running, query
    from ..status_text import describe_status
    from ..supervisor.processes import pet_processes

    home = Home.locate()
    try:
        report = query(home, "status", 5)
        words = describe_status(report)
    except OwnerError as error:
        words = str(error)
        actors = msgspec.to_builtins(pet_processes(home))
        report = {"running": is_running(home), "problems": {"core": words}, "actors": actors}
    width = max((len(actor["role"]) for actor in report["actors"]), default=0)
    table = [
        f"  {a['role']:<{width}}  pid {a['pid']:<8} {a['pss_kb'] / 1024:6.1f} MB" for a in report["actors"]
    ]
    click.echo(msgspec.json.encode(report).decode() if as_json else printable("\n".join([words, *table])))
    sys.exit(0 if report["running"] else _EXIT_NOT_RUNNING)


@click.command()
@click.option("-n", "--lines", default=100, type=click.IntRange(min=0), help="How many of the last lines.")
@click.option("-f", "--follow", is_flag=True, help="Go on printing new lines.")
@click.option("--plugin", metavar="NAME", help="Only what this plugin printed, and its tracebacks.")
def logs(lines: int, follow: bool, plugin: str | None) -> None:
    """Show the pet's log."""
    from shelldon_contracts.home import Home

    from ..log_reader import about_plugin, all_lines, follow_log

    home = Home.locate()
    logged = list(about_plugin(plugin, all_lines(home)))
    if not logged and not follow:
        about = f" of a plugin called '{plugin}'. `shelldon plugins list` has the names" if plugin else " yet"
        click.echo(f"The log has nothing{about}.", err=True)
    for line in logged[-lines:] if lines else ():
        click.echo(line)
    for line in about_plugin(plugin, follow_log(home)) if follow else ():
        click.echo(line)


@click.command()
def reload() -> None:
    """Apply an edited config.toml or secrets.env."""
    from shelldon_contracts.errors import OwnerError
    from shelldon_contracts.home import Home
    from shelldon_contracts.runtime.secrets import fetch_secrets

    from ..config.load import load_settings
    from ..control import is_running, query
    from ..supervisor.launcher import install_extras

    home = Home.locate()
    fetch_secrets(home, ())  # For its complaint, if the file is bad.
    if not is_running(home):
        load_settings(home)
        click.echo("The config is valid. The pet is not running, and will use it when it starts.")
        return
    with suppress(OwnerError):  # Core finds the same fault, and keeps it for `status`.
        install_extras(load_settings(home))
    query(home, "reload")
    click.echo("Reloaded.")
    for provider in query(home, "status")["providers"]:
        if provider["trouble"]:
            click.echo(f"But {provider['name']}: {provider['trouble']}", err=True)


@click.command()
def stop() -> None:
    """Stop the pet."""
    from shelldon_contracts.home import Home

    from ..control import stop_pet

    click.echo("Stopped." if stop_pet(Home.locate()) else "The pet is not running.")


@click.command()
@click.option("--json", "as_json", is_flag=True, help="Print JSON.")
def doctor(as_json: bool) -> None:
    """Check the machine and the set-up. The exit status is 1 if something needs mending."""
    import msgspec

    from shelldon_contracts.home import Home
    from shelldon_contracts.text import printable

    from ..doctor.examine import examine

    findings = []
    for finding in examine(Home.locate()):
        findings.append(finding)
        if not as_json:
            mark, fix = ("FAIL", f"\n     {finding.fix}") if finding.fix else ("ok  ", "")
            click.echo(printable(f"{mark} {finding.subject}: {finding.found}{fix}"))
    if as_json:
        click.echo(msgspec.json.encode(findings).decode())
    sys.exit(any(finding.fix for finding in findings))


COMMANDS = (run, doctor, status, logs, reload, stop)
