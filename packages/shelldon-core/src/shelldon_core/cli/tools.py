"""`shelldon tools`."""

import click

from .data import as_json_option, ask_core, report


@click.group(invoke_without_command=True)
@click.option("-n", "--calls", default=20, type=click.IntRange(0, 1000), help="How many of the last calls.")
@as_json_option
@click.pass_context
def tools(context: click.Context, calls: int, as_json: bool) -> None:
    """List tools, standing approvals and the last calls."""
    if context.invoked_subcommand:
        return
    found = ask_core("tools", limit=calls)
    lines = ["{name:<24} {origin:<16} {state}".format(**tool) for tool in found["tools"]]
    lines = lines or ["The tools are listed once the pet has run."]
    lines += ["", f"Standing approvals: {', '.join(found['always']) or 'none'}", ""]
    lines += [
        " ".join("{time} {outcome} {name} {arguments}".format(**call).split()) for call in found["calls"]
    ]
    report(found, lines, as_json)


def _change(action: str, summary: str) -> None:
    @tools.command(action, help=summary)
    @click.argument("name")
    def command(name: str) -> None:
        report(None, [ask_core("change-tool", action=action, name=name)], as_json=False)


_change("show", "Print a tool that the pet wrote.")
_change("restore", "Bring a tool back from quarantine.")
_change("remove", "Delete a tool that the pet wrote.")
_change("revoke", "Take back a standing approval.")
