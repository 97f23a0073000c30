"""All that a page can send."""

from typing import Annotated, Any, Literal

from msgspec import Meta, Struct

from shelldon_contracts import MAX_ATTACHMENT_BYTES

MAX_REQUEST_BYTES = MAX_ATTACHMENT_BYTES * 4 // 3 + 512 * 1024

QUERIES = frozenset(
    {"status", "memory-remember", "memory-forget", "list-reminders", "add-reminder", "cancel-reminder"}
    | {f"scene-{name}" for name in ("list", "start", "step", "say", "pause", "stop", "config", "ledger")}
    | {f"dashboard-{name}" for name in ("talk", "spend", "plugins", "describe-plugin", "change-plugin")}
    | {
        f"dashboard-{name}"
        for name in ("search", "reword", "document", "rewrite", "diary", "changes", "undo")
    }
)
"""Core has more, which no browser can reach."""

Topic = Literal["news", "panel", "scene"]
_Name = Annotated[str, Meta(min_length=1, max_length=100)]


class File(Struct, frozen=True):
    name: str
    mime: str
    data: bytes


class Say(Struct, frozen=True, tag="say"):
    """The page sends it again, with the same id, until it hears that it is stored."""

    id: _Name
    text: str
    files: Annotated[tuple[File, ...], Meta(max_length=10)] = ()


class Listen(Struct, frozen=True, tag="listen"):
    """The page is ready to show what the pet says."""


class Shown(Struct, frozen=True, tag="shown"):
    id: _Name


class Watch(Struct, frozen=True, tag="watch"):
    topics: frozenset[Topic]


class Ask(Struct, frozen=True, tag="ask"):
    id: int
    name: _Name
    arguments: dict[str, Any] = {}


Request = Say | Listen | Shown | Watch | Ask
