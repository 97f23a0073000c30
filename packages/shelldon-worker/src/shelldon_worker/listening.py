"""A turn's pictures and voice notes."""

import sqlite3
from typing import NamedTuple

from msgspec.structs import replace

from shelldon_contracts.bodies.brain import HEARING, Completion, Job
from shelldon_contracts.bodies.chat import Attachment
from shelldon_contracts.bodies.turns import OWNER_SCOPE, Turn

from .link import TurnLink


class Listened(NamedTuple):
    turn: Turn
    """With its recordings written out."""
    pictures: tuple[Attachment, ...]
    apology: str


def listen(db: sqlite3.Connection, turn: Turn, link: TurnLink) -> Listened:
    """A recording that cannot be heard holds up nothing that was typed."""
    heard, pictures, apology = [], [], ""
    for message in turn.heard:
        rows = (
            db.execute(
                "SELECT name, mime, data FROM attachments WHERE message = ?", [message.files]
            ).fetchall()
            if message.files
            else ()
        )
        for file in (Attachment(*row) for row in rows):
            if file.mime.startswith("image/"):
                pictures.append(file)
                continue
            transcript = link.ask(Job("", (), profile=HEARING, recording=file), Completion)
            if failure := transcript.failure:
                why = f" {failure.message}" * (turn.scope == OWNER_SCOPE)
                apology = f"(I could not hear your voice note.{why})\n"
            message = replace(
                message, text=f"{message.text}\n{transcript.text or '(You could not hear it.)'}"
            )
        heard.append(message)
    return Listened(replace(turn, heard=tuple(heard)), tuple(pictures), apology)
