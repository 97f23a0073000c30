"""Between any client and the hub."""

from typing import Any

from .base import Body, Record


class Hello(Body, frozen=True, tag="hello"):
    """A connection's first frame."""

    room: str | None = None
    """The one room that this connection serves, where several share a channel."""
    adopts: bool = False
    """Also take replies for rooms whose connection has gone, and what the pet says unasked."""
    watches_face: bool = False


class CommandInfo(Record, frozen=True):
    name: str
    summary: str


class Welcome(Body, frozen=True, tag="welcome"):
    """To a transport, after its `Hello` and whenever one of these changes."""

    pet_name: str
    commands: tuple[CommandInfo, ...] = ()


class Refused(Body, frozen=True, tag="refused"):
    """The hub's last frame to a connection that it cuts off."""

    reason: str


class Query(Body, frozen=True, tag="query"):
    """The owner asks core to report or change something."""

    name: str
    arguments: dict[str, Any] = {}


class Answer(Body, frozen=True, tag="answer"):
    query_id: str
    data: Any = None
    error: str = ""
