"""Between a chat transport and core."""

from enum import StrEnum

from .base import Body, Record

MAX_MESSAGE_CHARS = 100_000
MAX_ATTACHMENTS = 10
MAX_ATTACHMENT_BYTES = 5 * 1024 * 1024
"""For one message, in all."""


class Attachment(Record, frozen=True):
    """One that is too large, or of no use, comes with no data, so that the pet can say so."""

    name: str
    mime: str = ""
    data: bytes = b""
    size: int = 0


class Person(Record, frozen=True):
    owner: bool = False
    name: str = ""


class InboundMessage(Body, frozen=True, tag="inbound-message"):
    """Something that a person said. Send it again until a `Receipt` says that it is stored."""

    channel: str
    room: str
    message_id: str
    """Unique within the room; a repeat is acknowledged and dropped."""
    person: Person
    text: str
    group: bool = False
    attachments: tuple[Attachment, ...] = ()


class Receipt(Body, frozen=True, tag="receipt"):
    channel: str
    room: str
    message_id: str
    error: str = ""
    """Why the message is not stored. Empty once it is safe on disk."""


class Outcome(StrEnum):
    ANSWERED = "answered"
    HELD = "held"
    """No model answered. The messages are kept, and their answer comes later."""
    FAILED = "failed"
    """The messages will get no answer, and the text says why."""


class Choice(Record, frozen=True):
    """A button. Pressing it is the same as sending `command`."""

    label: str
    command: str


class OutboundMessage(Body, frozen=True, tag="outbound-message"):
    """Something that the pet says. Core sends it again on each new connection until it is `Delivered`."""

    channel: str
    room: str
    outbox_id: int
    text: str
    replies_to: tuple[str, ...] = ()
    outcome: Outcome = Outcome.ANSWERED
    choices: tuple[Choice, ...] = ()
    """The text names their commands too, so a transport with no buttons loses nothing."""
    verbatim: bool = False
    """Show every character as it is: this is not Markdown."""
    expires: float | None = None
    """After this Unix time, confirm it unsent."""
    confidential: bool = False
    """It may hold something of the vault."""


class Delivered(Body, frozen=True, tag="delivered"):
    outbox_id: int
    room_closed: bool = False
    """It was not: nobody can be reached there, until a message or a `RoomOpen` says otherwise."""


class RoomOpen(Body, frozen=True, tag="room-open"):
    channel: str
    room: str


class Draft(Body, frozen=True, tag="draft"):
    """Disposable streamed text: it extends the draft of the same attempt, and replaces any other."""

    channel: str
    room: str
    attempt: str
    text: str
    confidential: bool = False


class Activity(Body, frozen=True, tag="activity"):
    """A disposable line about what the pet is doing. An empty one means that it is thinking."""

    channel: str
    room: str
    text: str = ""
    fraction: float | None = None
    held: tuple[str, ...] = ()
    """Messages that go on waiting, for a cause that the room has been told already."""


class Face(Body, frozen=True, tag="face"):
    """The pet's expression, by name and as a line of text."""

    expression: str
    text: str
