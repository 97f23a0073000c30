"""What a transport's author writes, and is given."""

from abc import ABC, abstractmethod
from collections.abc import Awaitable, Callable, Sequence
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Annotated, ClassVar, Literal, Protocol

from msgspec import Meta

from ..bodies.chat import MAX_MESSAGE_CHARS, Attachment, Choice
from ..bodies.link import CommandInfo

if TYPE_CHECKING:
    from ..plugin.pet import Pet


@dataclass(kw_only=True)
class TransportSettings:
    """A transport's settings are this, or extend it."""

    allowed_users: Annotated[
        list[int | str], Meta(description="the owner first, then guests; empty to pair")
    ] = field(default_factory=list)
    groups: Annotated[
        list[int | str],
        Meta(description="the groups in which it may answer", extra_json_schema={"advanced": True}),
    ] = field(default_factory=list)


@dataclass(frozen=True, kw_only=True)
class Capabilities:
    max_length: int = 4 * MAX_MESSAGE_CHARS
    """Longer messages reach `send` in parts."""
    length_unit: Literal["characters", "utf-16", "bytes"] = "characters"
    streaming: bool = False
    draft_seconds: float = 1.0
    """The least time between two drafts."""
    buttons: bool = False
    attachments: bool = False
    vault: bool = True
    """False: what may hold something of the vault is replaced by a notice."""


@dataclass(frozen=True, kw_only=True)
class Incoming:
    sender: int | str
    """The service's id for the person, which nobody else can take."""
    room: str
    """A topic within a group is GROUP/TOPIC."""
    id: str
    """The same each time that the service hands this message over, and otherwise unique in the room."""
    text: str = ""
    sender_name: str = ""
    group: bool = False
    addressed: bool = False
    """In a group: it names the pet, or replies to it."""
    quoted: str = ""
    """Words that it replies to or forwards, which are never taken for a command."""
    edited: bool = False
    attachments: Callable[[], Awaitable[Sequence[Attachment]]] | None = None
    """Called only if the sender is allowed, so that a stranger costs no download."""


@dataclass(frozen=True, kw_only=True)
class Outgoing:
    room: str
    text: str
    verbatim: bool = False
    """Otherwise it is Markdown."""
    choices: tuple[Choice, ...] = ()
    """Buttons. Hand a press to the inbox as a message whose text is its `command`."""
    unasked: bool = False


class Inbox(Protocol):
    cursor: str
    """The last one that was given to `put`, also before a restart."""

    def connected(self) -> None:
        """The service answers, so any trouble is over."""

    def room_open(self, room: str) -> None:
        """A room that was closed can be reached again."""

    async def put(self, message: Incoming, cursor: str = "") -> None:
        """Returns once the message is on disk, or is not wanted. Only then acknowledge it to the service."""


class ServiceTrouble(Exception):
    """Words for `status`, with the fix. It is tried again, as after any exception, but not before `wait`."""

    def __init__(self, words: str, wait: float = 0) -> None:
        super().__init__(words)
        self.wait = wait


class RoomClosed(Exception):
    """From `send`: nobody can be reached there. What is for the owner goes to another of their channels."""


class Transport(ABC):
    capabilities: ClassVar[Capabilities] = Capabilities()

    def __init__(self, pet: "Pet") -> None:
        self.pet = pet

    @abstractmethod
    async def receive(self, inbox: Inbox) -> None:
        """Connect, and `put` each message in order, for ever. If it ends or raises, it is called again."""

    @abstractmethod
    async def send(self, message: Outgoing) -> None:
        """Return only once the service has it. If it raises, it is called again."""

    async def draft(self, room: str, text: str) -> None:  # noqa: B027 - it is optional
        """With `streaming`: show the reply so far. A failure is ignored."""

    async def typing(self, room: str) -> None:  # noqa: B027
        """Called every few seconds while the pet thinks. A failure is ignored."""

    async def show_commands(self, commands: Sequence[CommandInfo]) -> None:  # noqa: B027
        """The slash commands, for a menu. If it raises, it is called again."""
