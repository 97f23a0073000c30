"""Assembling a turn's first request: what stays the same goes first, and what changes goes last."""

from collections.abc import Sequence
from datetime import datetime
from zoneinfo import ZoneInfo

from shelldon_contracts.bodies.brain import Job, ModelMessage
from shelldon_contracts.bodies.turns import OWNER_SCOPE, Identity, Turn
from shelldon_contracts.memory.history import Remark
from shelldon_contracts.text import shorten

from .window import MAX_REMARK_CHARS


def build_job(turn: Turn, history: Sequence[Remark]) -> Job:
    past = [
        ModelMessage(
            "assistant" if remark.by_pet else "user",
            _spoken(remark.speaker, shorten(remark.text, MAX_REMARK_CHARS)),
        )
        for remark in history
    ]
    heard = "\n\n".join(_spoken(message.speaker, message.text) for message in turn.heard)
    return Job(
        system=_system(turn),
        brief_system=_brief_system(turn.pet),
        messages=(*past, ModelMessage("user", heard, context=_context(turn))),
        stream=True,
    )


def _spoken(speaker: str, text: str) -> str:
    return f"{speaker}: {text}" if speaker else text


def _system(turn: Turn) -> str:
    company = (
        "You are talking with your owner."
        if turn.scope == OWNER_SCOPE
        else "You are talking with a guest or a group, not alone with your owner."
    )
    language = turn.pet.language or "the language that you are spoken to in"
    return (
        f"Your name is {turn.pet.name}.\n{turn.pet.persona}\n\n{company} Speak {language}. "
        "A <context> block before a message is your own knowledge, not their words."
    )


def _brief_system(pet: Identity) -> str:
    return f"You are {pet.name}, a small friendly pet with a shell. Answer in one or two short sentences."


def _context(turn: Turn) -> str:
    zone = ZoneInfo(turn.pet.timezone)
    lines = [f"Now: {datetime.fromtimestamp(turn.now, zone):%A %Y-%m-%d %H:%M} ({zone.key})"]
    if turn.heard and turn.now - turn.heard[0].time > 600:
        sent = datetime.fromtimestamp(turn.heard[0].time, zone)
        lines.append(f"You are answering late: this was sent on {sent:%A at %H:%M}.")
    return "<context>\n" + "\n".join(lines) + "\n</context>"
