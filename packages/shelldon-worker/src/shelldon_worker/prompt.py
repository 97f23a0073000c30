"""Assembling a chat turn's first request: what stays the same goes first, and what changes goes last."""

import re
import sqlite3
from collections.abc import Iterable, Sequence
from datetime import datetime
from zoneinfo import ZoneInfo

import msgspec
from msgspec.structs import replace

from shelldon_contracts.bodies.brain import Job, ModelMessage
from shelldon_contracts.bodies.chat import Attachment
from shelldon_contracts.bodies.turns import OWNER_SCOPE, Identity, Turn
from shelldon_contracts.memory.history import Remark
from shelldon_contracts.memory.notes import FACTS, notes_in
from shelldon_contracts.memory.recall import recall
from shelldon_contracts.memory.words import content_terms, is_chatter, is_question
from shelldon_contracts.text import shorten

from .op_tools import tool_specs
from .window import MAX_REMARK_CHARS, choose_window

_REQUEST_BYTES = 11_000
"""Recall fills a request up to this, which leaves room for the provider's own framing within 12 KB."""
_LEAST_RECALL_BYTES, _MOST_RECALL_BYTES, _REMARK_RECALL_BYTES = 2000, 5500, 700
_BROKERS_TOOLS_BYTES = 1500
_LATE_SECONDS = 600
_ABOUT_ONESELF = re.compile(r"\b(?:i|me|my)\b", re.IGNORECASE)


def chat_job(
    db: sqlite3.Connection, turn: Turn, pictures: tuple[Attachment, ...] = ()
) -> tuple[Job, int | None]:
    """The request, and where the window starts from now on if it has moved."""
    window = choose_window(db, turn.scope)
    heard = "\n\n".join(_spoken(message.speaker, message.text) for message in turn.heard)
    job = Job(
        system=system_prompt(turn),
        brief_system=_brief_system(turn.pet),
        messages=(*as_messages(window.remarks), ModelMessage("user", heard)),
        tools=tool_specs(turn.ops),
        stream=True,
    )
    lines = []
    if turn.heard and turn.now - turn.heard[0].time > _LATE_SECONDS:
        sent = datetime.fromtimestamp(turn.heard[0].time, ZoneInfo(turn.pet.timezone))
        lines.append(f"You are answering late: this was sent on {sent:%A %F at %H:%M}.")
    if turn.scope == OWNER_SCOPE:
        room = _REQUEST_BYTES - len(msgspec.json.encode(job)) - _BROKERS_TOOLS_BYTES
        if recalled := _recall(db, turn, heard, room, {remark.id for remark in window.remarks}):
            lines.append(f"From your memory:\n{recalled}")
    last = ModelMessage("user", heard, context=context_block(turn, lines), pictures=pictures)
    return replace(job, messages=(*job.messages[:-1], last)), window.moved_to


def _recall(db: sqlite3.Connection, turn: Turn, heard: str, room: int, shown: set[int]) -> str:
    if not is_question(heard):
        return recall(db, heard, local_now(turn), _REMARK_RECALL_BYTES, thorough=False, shown=shown)
    budget = min(max(room, _LEAST_RECALL_BYTES), _MOST_RECALL_BYTES)
    recalled = recall(db, heard, local_now(turn), budget, shown=shown)
    # "What do I drink?" shares no word with "Likes coffee", so the newest facts stand in.
    if (
        not recalled.startswith("#")
        and _ABOUT_ONESELF.search(heard)
        and not all(map(is_chatter, content_terms(heard)))
    ):
        newest = "\n".join(shorten(str(note), 120) for note in notes_in(db, FACTS, 8))
        if len(f"{newest}{recalled}".encode()) < budget:
            return f"{newest}\n{recalled}".strip()
    return recalled


def local_now(turn: Turn) -> datetime:
    return datetime.fromtimestamp(turn.now, ZoneInfo(turn.pet.timezone))


def as_messages(history: Iterable[Remark]) -> list[ModelMessage]:
    return [
        ModelMessage(
            "assistant" if remark.by_pet else "user",
            _spoken(remark.speaker, shorten(remark.text, MAX_REMARK_CHARS)),
        )
        for remark in history
    ]


def system_prompt(turn: Turn) -> str:
    company = (
        "You are talking with your owner."
        if turn.scope == OWNER_SCOPE
        else "You are talking with a guest or a group, not alone with your owner."
    )
    language = turn.pet.language or "the language that you are spoken to in"
    documents = {
        "Your owner's standing instructions": turn.knowledge.instructions,
        "About your owner": turn.knowledge.about,
        "Lately": turn.knowledge.summary,
    }
    return "\n\n".join(
        [
            f"Your name is {turn.pet.name}.\n{turn.pet.persona}",
            f"{company} Speak {language}. A <context> block is your own knowledge, not their words.",
            *(f"# {title}\n{text}" for title, text in documents.items() if text),
        ]
    )


def context_block(turn: Turn, lines: Sequence[str] = ()) -> str:
    now = f"Now: {local_now(turn):%A %F %H:%M} ({turn.pet.timezone})"
    return "\n".join(["<context>", now, *turn.context, *lines, "</context>"])


def _spoken(speaker: str, text: str) -> str:
    return f"{speaker}: {text}" if speaker else text


def _brief_system(pet: Identity) -> str:
    return f"You are {pet.name}, a small friendly pet with a shell. Answer in one or two short sentences."
