"""One metered call to an OpenAI-compatible transcription endpoint."""

import asyncio
import re

import httpx2
import msgspec
from msgspec import Struct

from shelldon_contracts.bodies.brain import Completion
from shelldon_contracts.bodies.chat import MAX_MESSAGE_CHARS, Attachment

from .attempt import Caller
from .brain import Brain
from .faults import Fault, Kind

_BYTES_A_TOKEN = 40
"""Speech at 16 kbit/s, at 50 tokens a second."""
_MAX_REPLY_BYTES = 1024 * 1024
_ENDINGS = {"audio/mpeg": "mp3", "audio/mp4": "m4a", "audio/opus": "ogg"}


class _Transcript(Struct):
    text: str


async def transcribe(brain: Brain, recording: Attachment, caller: Caller) -> Completion:
    provider, tokens = brain.provider, len(recording.data) // _BYTES_A_TOKEN + 1
    mime = re.sub(r"[^\w/.+-].*", "", recording.mime, flags=re.DOTALL)
    # Servers go by the name's ending.
    name = f"voice.{_ENDINGS.get(mime, mime.rpartition('/')[2].removeprefix('x-'))}"
    form = {
        "body": {"model": provider.model},
        "files": [("file", (name, recording.data, mime))],
        "options": {"headers": {"Content-Type": "multipart/form-data"}},
    }
    async with brain.connected(caller.send) as client, caller.reserved(provider, 2 * tokens) as used:
        used.input, reply = tokens, b""
        try:
            async with (
                asyncio.timeout(provider.silence_seconds),
                client.post("/audio/transcriptions", **form) as stream,
            ):
                async for data in stream:
                    if len(reply := reply + data) > _MAX_REPLY_BYTES:
                        break
            text = msgspec.json.decode(reply, type=_Transcript).text
        except Fault as fault:
            used.input *= not fault.free
            raise (
                Fault(Kind.UNHEARD, fault.detail) if fault.kind in (Kind.REQUEST, Kind.TOO_LONG) else fault
            ) from None
        except (TimeoutError, httpx2.HTTPError, msgspec.DecodeError) as error:
            raise Fault(
                Kind.SILENT if isinstance(error, TimeoutError) else Kind.BROKEN, repr(error)
            ) from None
    return Completion(text.strip()[:MAX_MESSAGE_CHARS] or "(no words)", provider=provider.name)
