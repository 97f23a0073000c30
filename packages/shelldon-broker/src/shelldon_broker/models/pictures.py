"""Pictures in a job."""

from base64 import b64encode

from msgspec.structs import replace

from shelldon_contracts.bodies.brain import Job
from shelldon_contracts.bodies.chat import Attachment

_BYTES_COUNTED = 9000
"""As many as the text that costs the same, at most."""


def pictures_in(job: Job) -> list[Attachment]:
    return [picture for message in job.messages for picture in message.pictures]


def encoded(picture: Attachment) -> str:
    return b64encode(picture.data).decode()


def costed_size(job: Job, body: bytes) -> int:
    return len(body) + sum(_BYTES_COUNTED - len(picture.data) * 4 // 3 for picture in pictures_in(job))


def blindfolded(job: Job) -> Job:
    note = "\n(You cannot see the picture. Do not guess what it shows.)"
    return replace(
        job,
        messages=tuple(
            replace(m, pictures=(), text=m.text + note) if m.pictures else m for m in job.messages
        ),
    )
