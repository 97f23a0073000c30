"""`/tools` and `shelldon tools`."""

from typing import Any

from shelldon_contracts.errors import OwnerError

from ..daemon.core import Core
from ..store.inbox import Conversation
from .toolbox import MAX_STRIKES

_USAGE = "Use /tools alone, or with show, restore, remove or revoke, and a tool's name."


def install(core: Core) -> None:
    def report(limit: int) -> dict[str, Any]:
        always = core.toolbox.always
        own = dict(core.db.execute("SELECT name, strikes FROM own_tools"))
        tools = {
            tool.name: (
                tool.origin,
                "free" if not tool.gated else "always" if tool.name in always else "asks",
            )
            for tool in core.toolbox.catalog.tools
            if tool.origin != "self-written"
        } | {name: ("self-written", "quarantined" if n >= MAX_STRIKES else "free") for name, n in own.items()}
        calls = core.db.execute(
            "SELECT time, name, outcome, arguments FROM call_log ORDER BY id DESC LIMIT ?", limit
        )
        return {
            "tools": [
                {"name": name, "origin": origin, "state": state} for name, (origin, state) in tools.items()
            ],
            "always": always,
            "calls": [
                {
                    "time": f"{core.local_time(time):%F %T}",
                    "name": name,
                    "outcome": outcome,
                    "arguments": arguments,
                }
                for time, name, outcome, arguments in calls.fetchall()[::-1]
            ],
        }

    def change(action: str, name: str) -> str:
        with core.db.transaction():
            if action == "revoke":
                if name not in core.toolbox.always:
                    raise OwnerError(f"{name} has no standing approval. /tools lists those that do.")
                core.toolbox.set_always(name, allowed=False)
                return f"I will ask before using {name}."
            if not (
                row := core.db.execute("SELECT code, test FROM own_tools WHERE name = ?", name).fetchone()
            ):
                raise OwnerError(f"I have written no tool called {name}. /tools lists them.")
            if action == "show":
                return f"{row[0]}\n\n# Its test:\n{row[1]}"
            core.db.after_commit(core.toolbox.brief)
            if action == "restore":
                core.db.execute("UPDATE own_tools SET strikes = 0 WHERE name = ?", name)
                return f"{name} is back."
            core.db.execute("DELETE FROM own_tools WHERE name = ?", name)
            return f"{name} is gone."

    def command(_: Conversation, argument: str) -> str:
        match argument.split():
            case []:
                return (
                    "\n".join("{name}: {origin}, {state}".format(**tool) for tool in report(0)["tools"])
                    or _USAGE
                )
            case ["show" | "restore" | "remove" | "revoke" as action, name]:
                return change(action, name)
        raise OwnerError(_USAGE)

    core.commands.add("tools", "list, show, restore or remove tools", command, verbatim=True)
    core.queries.add("tools", report)
    core.queries.add("change-tool", change)
