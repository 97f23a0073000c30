"""The owner's yes or no. It is taken once, when it arrives; a new turn then goes on from the stored call."""

import re
from functools import partial
from typing import Any

from msgspec.structs import replace

from shelldon_contracts.bodies.tools import PROPOSE_TOOL
from shelldon_contracts.bodies.turns import Heard, Result, Turn
from shelldon_contracts.errors import OwnerError

from ..daemon.core import Core
from ..life.cadence import NEVER
from ..store.inbox import Conversation
from ..turns.errand import Errand
from ..turns.talk import Talk
from .pending import Approval, pending, read_approval, show_question, tidy_vault, topic_of

_KEEP_DECIDED_SECONDS = 30 * 86_400
_GONE = "That has expired or been answered already. /approvals lists what is waiting."


class Resumption(Talk):
    def __init__(
        self, core: Core, conversation: Conversation, number: int, approval: Approval, approved: bool
    ) -> None:
        super().__init__(
            core, conversation, [Heard("Yes, go ahead." if approved else "No, do not.", core.now())]
        )
        self._number, self._approval, self._approved = number, approval, approved
        self.errand = approval.errand

    def describe(self) -> Turn:
        turn, approval = super().describe(), self._approval
        return replace(
            turn,
            context=(*turn.context, f"You are going on with this request: {approval.errand}"),
            resumed=approval.steps,
            decided=approval.question.call,
            approved=self._approved,
            confidential=approval.confidential,
        )

    def finish(self, result: Result) -> str:
        self._core.db.execute("DELETE FROM approvals WHERE id = ?", self._number)
        return super().finish(result)


def install(core: Core) -> None:
    def decide(argument: str, *, approved: bool) -> str:
        words = re.fullmatch(r"(?i)\s*#?(\d{1,15})?\s*(always)?\s*", argument)
        if not words or (words[2] and not approved):
            raise OwnerError("Say /approve or /deny, with the question's number if more than one is waiting.")
        waiting = pending(core)
        number = int(words[1]) if words[1] else only_one(waiting)
        if number not in waiting:
            raise OwnerError(_GONE)
        if words[2]:
            if (name := waiting[number].question.call.name) == PROPOSE_TOOL:
                raise OwnerError(f"Each new tool needs your own reading. Say /approve {number}.")
            core.toolbox.set_always(name, allowed=True)
        core.db.execute(
            "UPDATE approvals SET approved = ?, expires = ? WHERE id = ?",
            *(approved, core.now() + _KEEP_DECIDED_SECONDS, number),
        )
        return str(number)

    def only_one(waiting: dict[int, Approval]) -> int:
        """A bare yes must not land on a question that the owner has not seen."""
        if not waiting:
            raise OwnerError("Nothing is waiting for approval. A question expires after a while.")
        if len(waiting) > 1 or core.outbox.is_undelivered(topic_of(min(waiting))):
            raise OwnerError(f"Say which, by its number.\n{listing()}")
        return min(waiting)

    def resume(conversation: Conversation, number: str) -> Errand:
        query = "SELECT body, approved FROM approvals WHERE id = ? AND approved NOTNULL"
        row = core.db.execute(query, int(number)).fetchone()
        if not row or not (approval := read_approval(core, int(number), row[0])):
            raise OwnerError(_GONE)
        return Resumption(core, conversation, int(number), approval, bool(row[1]))

    def listing(*_: object) -> str:
        waiting = pending(core)
        core.outbox.truncate_log_after_delivery |= any(each.confidential for each in waiting.values())
        return "\n\n".join(show_question(*each)[0] for each in waiting.items()) or "Nothing is waiting."

    def expire() -> None:
        with core.db.transaction():
            core.db.execute("DELETE FROM approvals WHERE expires <= ?", core.now() + 0.001)
        tidy_vault(core)

    def list_pending() -> list[dict[str, Any]]:
        return [{"id": number, "question": each.question.text} for number, each in pending(core).items()]

    core.commands.add("approve", "say yes to a tool", resume, on_arrival=partial(decide, approved=True))
    core.commands.add("deny", "say no to a tool", resume, on_arrival=partial(decide, approved=False))
    core.commands.add("approvals", "list what waits for your yes", listing, verbatim=True)
    core.turns.on_change.append(partial(tidy_vault, core))
    core.queries.add("approvals", list_pending)
    core.scheduler.add_reflex(
        "approvals", lambda _: core.db.value("SELECT min(expires) FROM approvals") or NEVER, expire
    )
