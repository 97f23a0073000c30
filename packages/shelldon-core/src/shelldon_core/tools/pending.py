"""Calls that wait for the owner. Writes belong in the caller's transaction."""

import msgspec
from msgspec import Struct

from shelldon_contracts.bodies.brain import ModelMessage
from shelldon_contracts.bodies.chat import Choice
from shelldon_contracts.bodies.tools import PROPOSE_TOOL
from shelldon_contracts.bodies.turns import Question

from ..daemon.core import Core
from ..daemon.outbox import Manner

MAX_PENDING = 10


class Approval(Struct, frozen=True):
    question: Question
    steps: tuple[ModelMessage, ...]
    """The turn so far, from which the next goes on."""
    errand: str
    """What the owner had asked for."""


def put_question(core: Core, approval: Approval) -> tuple[str, Manner]:
    """Returns what to say, and how."""
    db, minutes = core.db, core.settings.tools.approval_minutes
    number = db.value(
        "INSERT INTO approvals VALUES (NULL, ?, NULL, ?) RETURNING id",
        *(core.now() + 60 * minutes, msgspec.json.encode(approval).decode()),
    )
    for stale in list(pending(core))[:-MAX_PENDING]:
        db.execute("DELETE FROM approvals WHERE id = ?", stale)
    db.after_commit(core.scheduler.replan)
    return show_question(number, approval)


def show_question(number: int, approval: Approval) -> tuple[str, Manner]:
    choices = [Choice("Approve", f"/approve {number}"), Choice("Deny", f"/deny {number}")]
    if approval.question.call.name != PROPOSE_TOOL:
        choices.append(Choice("Always", f"/approve {number} always"))
    text = f"{approval.question.text}\nAnswer with {' or '.join(choice.command for choice in choices)}"
    return text, Manner(tuple(choices), verbatim=True, topic=topic_of(number))


def topic_of(number: int) -> str:
    return f"approval {number}"


def pending(core: Core) -> dict[int, Approval]:
    """Oldest first. One that a clock set back has made too young counts as expired."""
    now, longest = core.now(), 60 * core.settings.tools.approval_minutes + 60
    query = "SELECT id, body FROM approvals WHERE approved ISNULL AND expires BETWEEN ? AND ? ORDER BY id"
    return {row[0]: read_approval(row[1]) for row in core.db.execute(query, now, now + longest)}


def read_approval(body: str) -> Approval:
    return msgspec.json.decode(body, type=Approval)
