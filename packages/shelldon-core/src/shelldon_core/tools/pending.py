"""Calls that wait for the owner. Writes belong in the caller's transaction."""

from contextlib import suppress

import msgspec
from msgspec import Struct
from msgspec.structs import replace

from shelldon_contracts.bodies.brain import ModelMessage, ToolCall
from shelldon_contracts.bodies.chat import Choice
from shelldon_contracts.bodies.tools import PROPOSE_TOOL
from shelldon_contracts.bodies.turns import Question
from shelldon_contracts.files import write_atomically

from ..daemon.core import Core
from ..daemon.outbox import Manner

MAX_PENDING = 10
_IN_VAULT = ".question-"


class Approval(Struct, frozen=True):
    question: Question
    steps: tuple[ModelMessage, ...]
    """The turn so far, from which the next goes on."""
    errand: str
    """What the owner had asked for."""
    confidential: bool = False
    """The turn had seen the vault, so its calls may hold a secret. They wait there, not in the database."""


def put_question(core: Core, approval: Approval) -> tuple[str, Manner]:
    """Returns what to say, and how."""
    db, minutes = core.db, core.settings.tools.approval_minutes
    blank = Question(ToolCall("", "", ""), "")
    stored = replace(approval, question=blank, steps=()) if approval.confidential else approval
    number = db.value(
        "INSERT INTO approvals VALUES (NULL, ?, NULL, ?) RETURNING id",
        *(core.now() + 60 * minutes, msgspec.json.encode(stored).decode()),
    )
    if approval.confidential:
        write_atomically(core.home.vault / f"{_IN_VAULT}{number}", msgspec.json.encode(approval))
    for stale in list(pending(core))[:-MAX_PENDING]:
        db.execute("DELETE FROM approvals WHERE id = ?", stale)
    db.after_commit(core.scheduler.replan)
    return show_question(number, approval)


def show_question(number: int, approval: Approval) -> tuple[str, Manner]:
    choices = [Choice("Approve", f"/approve {number}"), Choice("Deny", f"/deny {number}")]
    if approval.question.call.name != PROPOSE_TOOL:
        choices.append(Choice("Always", f"/approve {number} always"))
    text = f"{approval.question.text}\nAnswer with {' or '.join(choice.command for choice in choices)}"
    return text, Manner(
        tuple(choices), verbatim=True, topic=topic_of(number), confidential=approval.confidential
    )


def quotes_the_vault(core: Core, text: str) -> bool:
    """As a list of the waiting questions may."""
    return any(each.confidential and each.question.text in text for each in pending(core).values())


def topic_of(number: int) -> str:
    return f"approval {number}"


def pending(core: Core) -> dict[int, Approval]:
    """Oldest first. One that a clock set back has made too young counts as expired."""
    now, longest = core.now(), 60 * core.settings.tools.approval_minutes + 60
    query = "SELECT id, body FROM approvals WHERE approved ISNULL AND expires BETWEEN ? AND ? ORDER BY id"
    rows = core.db.execute(query, now, now + longest)
    return {number: approval for number, body in rows if (approval := read_approval(core, number, body))}


def read_approval(core: Core, number: int, body: str) -> Approval | None:
    """None if it has been taken out of the vault."""
    if not (approval := msgspec.json.decode(body, type=Approval)).confidential:
        return approval
    with suppress(OSError, msgspec.DecodeError):
        return msgspec.json.decode((core.home.vault / f"{_IN_VAULT}{number}").read_bytes(), type=Approval)
    return None


def tidy_vault(core: Core) -> None:
    """Remove the calls for which neither a question nor its answer waits any more."""
    query = """SELECT 1 FROM approvals WHERE id = ?1 AND (approved ISNULL
        OR EXISTS (SELECT 1 FROM inbox WHERE text IN ('/approve ' || ?1, '/deny ' || ?1)))"""
    with suppress(OSError):
        for path in core.home.vault.glob(f"{_IN_VAULT}*"):
            if not core.db.value(query, path.name.removeprefix(_IN_VAULT)):
                path.unlink()
