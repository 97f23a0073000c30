"""Files that come with a message: read at once if they are text, and otherwise kept for its turn."""

from contextlib import suppress

from shelldon_contracts.bodies.chat import MAX_ATTACHMENT_BYTES, MAX_ATTACHMENTS, Attachment, InboundMessage
from shelldon_contracts.errors import OwnerError
from shelldon_contracts.files import decode_text
from shelldon_contracts.text import printable

_PICTURES = {b"\xff\xd8\xff": "image/jpeg", b"\x89PNG": "image/png", b"GIF8": "image/gif"}
_DEAF = "I cannot hear voice notes yet. Type it, or set `hearing` under [brain] in config.toml."


def take_in(message: InboundMessage, *, can_hear: bool) -> tuple[str, list[Attachment], list[str]]:
    """The message's whole text, the pictures and recordings to keep, and why any file is left out."""
    texts, kept, refusals = [message.text], list[Attachment](), list[str]()
    if len(message.attachments) > MAX_ATTACHMENTS:
        raise OwnerError(f"I can take {MAX_ATTACHMENTS} files at a time. Send fewer.")
    total = sum(max(file.size, len(file.data)) for file in message.attachments)
    for file in message.attachments:
        name = " ".join(printable(file.name).split())[:100] or "that file"
        if total > MAX_ATTACHMENT_BYTES:
            refusals.append(f"I cannot take {name}: my limit is {MAX_ATTACHMENT_BYTES >> 20} MB a message.")
        elif file.size and not file.data:
            refusals.append(f"I could not fetch {name}. Send it again.")
        elif mime := _picture_type(file.data):
            texts.append("(a picture)")
            kept.append(Attachment(name, mime, file.data))
        elif file.mime.startswith("audio/") and not can_hear:
            refusals.append(_DEAF)
        elif file.mime.startswith("audio/") and file.data:
            texts.append("(a voice note)")
            kept.append(Attachment(name, file.mime, file.data))
        elif text := _as_text(file.data):
            texts.append(f"(the file {name}:)\n{text}")
        else:
            refusals.append(f"I cannot read {name}. I take pictures, voice notes, and text files in UTF-8.")
    return "\n".join(filter(None, texts)), kept, refusals


def _picture_type(data: bytes) -> str:
    """By its content: a provider refuses a picture whose type is misnamed."""
    if data[:4] == b"RIFF" and data[8:12] == b"WEBP":
        return "image/webp"
    return next((mime for start, mime in _PICTURES.items() if data.startswith(start)), "")


def _as_text(data: bytes) -> str:
    with suppress(UnicodeDecodeError):
        if "\0" not in (text := decode_text(data)) and not text.startswith("%PDF-"):
            return text.strip()
    return ""
