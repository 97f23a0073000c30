"""A turn's pictures and voice notes."""

import sqlite3

from msgspec.structs import replace

from shelldon_contracts.bodies.brain import HEARING, Completion, Failure, Job
from shelldon_contracts.bodies.chat import Attachment
from shelldon_contracts.bodies.turns import Turn

from .link import TurnLink


def listen(
    db: sqlite3.Connection, turn: Turn, link: TurnLink
) -> tuple[Turn, tuple[Attachment, ...]] | Failure:
    """The turn with its recordings written out, and its pictures."""
    heard, pictures = [], []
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
            if transcript.failure:
                return transcript.failure
            message = replace(message, text=f"{message.text}\n{transcript.text}")
        heard.append(message)
    return replace(turn, heard=tuple(heard)), tuple(pictures)
