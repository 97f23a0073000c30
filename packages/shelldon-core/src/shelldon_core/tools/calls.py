"""A call's way from the worker to the broker and back, with the journal that keeps it from running twice."""

from collections.abc import Callable
from contextlib import suppress
from typing import TYPE_CHECKING

from shelldon_contracts.bodies.brain import Reach, ToolCall
from shelldon_contracts.bodies.events import ToolUsed
from shelldon_contracts.bodies.ops import OP_NAMES
from shelldon_contracts.bodies.tools import READ_VAULT, RunTool, ToolOrder, ToolRequest, ToolResult
from shelldon_contracts.bodies.turns import Question
from shelldon_contracts.bus.envelope import Actor, Envelope
from shelldon_contracts.bus.routing import seal
from shelldon_contracts.errors import OwnerError
from shelldon_contracts.text import printable, shorten

from ..store.database import StorageError
from ..turns.runner import OpenTurn

if TYPE_CHECKING:
    from ..daemon.core import Core

_LOG_ROWS, _LOGGED_CHARS = 1000, 300
_INTERRUPTED = "A restart cut this call short. It may or may not have taken effect, and was not run again."
_NOT_KEPT = "It has been run. What it gave was not kept, as you had looked in the vault."

Runner = Callable[[OpenTurn, ToolCall], str | None]
"""Returns the result, raises `OwnerError`, or returns None and calls `finish` later."""


class Calls:
    def __init__(self, core: "Core") -> None:
        self.runners: dict[str, Runner] = {}
        self.on_result: list[Callable[[OpenTurn, ToolCall, ToolResult], None]] = []
        self._core = core
        self._journal_key = ""
        core.turns.on_fenced(ToolRequest, self._on_request)
        core.turns.on_fenced(RunTool, self._on_authorised)
        core.turns.on_fenced(ToolResult, lambda turn, result, _: self.finish(turn, result))

    def _on_request(self, turn: OpenTurn, request: ToolRequest, _: Envelope) -> None:
        call, description = request.call, turn.description
        decided = call == description.decided and not turn.calls_made[call.name, call.arguments]
        turn.calls_made[call.name, call.arguments] += 1
        turn.call, self._journal_key = call, ""
        order = ToolOrder(
            call, request.op, description.reach, decided and description.approved, turn.confidential
        )
        try:
            if description.act and call.name not in description.act.tools:
                raise OwnerError("You have no such tool.")
            if decided and not description.approved:
                raise OwnerError("The owner said no. Do not try it another way.")
            standing = order.reach is Reach.ALL and not turn.confidential
            acts = order.approved or (standing and call.name in self._core.toolbox.always)
            if acts and call.name != READ_VAULT and (earlier := self._journal(turn, call)):
                self._answer(turn, earlier)
                return
        except OwnerError as error:
            self.finish(turn, ToolResult(call.id, str(error), is_error=True))
            return
        self._core.turns.show(turn.source, f"Using {shorten(printable(call.name), 64)}…")
        self._core.turns.ask_broker(turn, seal(Actor.CORE, order, turn.id))

    def _journal(self, turn: OpenTurn, call: ToolCall) -> ToolResult | None:
        """What an earlier try of this turn got from the call; or else note, durably, that it begins."""
        db, message = self._core.db, turn.source.first_message
        # A confidential turn acts only by the one call that was approved, whose arguments stay out of here.
        arguments = "" if turn.confidential else call.arguments
        key = f"{call.name} {turn.calls_made[call.name, call.arguments]} {arguments}"
        query = "SELECT result, is_error FROM call_journal WHERE message = ? AND key = ?"
        if earlier := db.execute(query, message, key).fetchone():
            return ToolResult(call.id, earlier[0], bool(earlier[1]))
        with db.transaction():
            db.execute("INSERT INTO call_journal VALUES (?, ?, ?, 1)", message, key, _INTERRUPTED)
        self._journal_key = key
        return None

    def account(self, message: int) -> str:
        """What has been done for a message, to go before a reply that would suggest that nothing was."""
        query = "SELECT key, result = ?, is_error FROM call_journal WHERE message = ? ORDER BY rowid"
        sentences = (
            key.split()[0]
            + (
                " was cut short, and may have taken effect. "
                if cut
                else " ran into an error. "
                if failed
                else " ran. "
            )
            for key, cut, failed in self._core.db.execute(query, _INTERRUPTED, message)
        )
        return "".join(dict.fromkeys(sentences))

    def _on_authorised(self, turn: OpenTurn, run: RunTool, _: Envelope) -> None:
        try:
            if run.op:
                text: str | None = self._core.ops.propose(turn, run.op)
            elif runner := self.runners.get(run.call.name):
                text = runner(turn, run.call)
            else:
                raise OwnerError("That tool has just gone.")
        except OwnerError as error:
            self.finish(turn, ToolResult(run.call.id, str(error), is_error=True))
        else:
            if text is not None:
                self.finish(turn, ToolResult(run.call.id, text))

    def finish(self, turn: OpenTurn, result: ToolResult) -> None:
        if (call := turn.call) is None or call.id != result.call_id or turn is not self._core.turns.current:
            return
        if result.question:
            turn.question = turn.question or Question(call, result.question)
        with suppress(StorageError), self._core.db.transaction(synced=False):
            self._record(turn, call, result)
            for listener in self.on_result:
                listener(turn, call, result)
        if not result.is_error and not result.question:
            self._core.events.emit(ToolUsed(call.name))
        self._answer(turn, result)

    def _answer(self, turn: OpenTurn, result: ToolResult) -> None:
        turn.call = None
        self._core.turns.answer_worker(turn, result, seal(Actor.CORE, result, turn.id))

    def _record(self, turn: OpenTurn, call: ToolCall, result: ToolResult) -> None:
        db = self._core.db
        if self._journal_key:
            text = _NOT_KEPT if turn.confidential else result.text
            db.execute(
                "UPDATE call_journal SET result = ?, is_error = ? WHERE message = ? AND key = ?",
                *(text, result.is_error, turn.source.first_message, self._journal_key),
            )
        # What goes into memory has a log of its own, and what came from the vault has none.
        arguments = (
            "" if call.name in OP_NAMES or turn.confidential else shorten(call.arguments, _LOGGED_CHARS)
        )
        outcome = "asked" if result.question else "failed" if result.is_error else "ran"
        row_id = db.value(
            "INSERT INTO call_log VALUES (NULL, ?, ?, ?, ?) RETURNING id",
            *(self._core.now(), call.name[:64], outcome, arguments),
        )
        if row_id % 100 == 0:
            db.execute("DELETE FROM call_log WHERE id <= ?", row_id - _LOG_ROWS)
