"""The tools that run in core: keeping one that the model wrote, and looking in the vault."""

import msgspec

from shelldon_contracts.bodies.brain import ToolCall
from shelldon_contracts.bodies.tools import PROPOSE_TOOL, READ_VAULT, ToolResult
from shelldon_contracts.memory.words import content_terms, terms

from ..daemon.core import Core
from ..memory.lines import read_note
from ..memory.vault import Vault
from ..turns.runner import OpenTurn
from .toolbox import MAX_STRIKES


def install(core: Core) -> None:
    last_struck: dict[str, int | str] = {}

    def keep(_: OpenTurn, call: ToolCall) -> str:
        tool = msgspec.json.decode(call.arguments)
        with core.db.transaction():
            core.db.execute(
                "INSERT OR REPLACE INTO own_tools VALUES (?, ?, ?, 0)",
                tool["name"],
                tool["code"],
                tool["test"],
            )
        core.toolbox.brief()
        return f"Approved. You now have {tool['name']}."

    def count_strike(turn: OpenTurn, call: ToolCall, result: ToolResult) -> None:
        """One a turn at most: several calls may fail for one reason, before the model hears of it."""
        occasion = turn.source.first_message or turn.id  # Another try at a message is the same turn.
        if not result.is_error:
            core.db.execute("UPDATE own_tools SET strikes = 0 WHERE name = ? AND strikes", call.name)
        elif result.broke and last_struck.get(call.name) != occasion:
            last_struck[call.name] = occasion
            strike = "UPDATE own_tools SET strikes = strikes + 1 WHERE name = ? RETURNING strikes"
            if core.db.value(strike, call.name) == MAX_STRIKES:
                core.outbox.tell_owner(
                    f"My tool {call.name} failed in {MAX_STRIKES} turns in a row, so I have put it away. "
                    f"/tools restore {call.name} brings it back."
                )
                core.db.after_commit(core.toolbox.brief)

    def read_vault(turn: OpenTurn, call: ToolCall) -> str:
        wanted = set(content_terms(msgspec.json.decode(call.arguments)["query"]))
        notes = [read_note(*entry)[0] for entry in Vault(core.home).lines()]
        shared = {note: len(wanted.intersection(terms(note))) for note in notes}
        best = max(shared.values(), default=0)
        if not best:
            return f"None of the vault's {len(notes)} notes has any of those words."
        turn.confidential = True
        return "\n".join(note for note in notes if shared[note] == best)

    core.calls.runners |= {PROPOSE_TOOL: keep, READ_VAULT: read_vault}
    core.calls.on_result.append(count_strike)
