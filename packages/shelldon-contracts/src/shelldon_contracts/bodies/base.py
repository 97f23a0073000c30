"""The base types of everything on the bus."""

from msgspec import Struct


class Record(Struct, frozen=True, omit_defaults=True):
    """Part of a body. Unknown fields are skipped, so a new optional one needs no new schema version."""


class Body(Record, frozen=True, tag_field="type"):
    """A whole body. Its tag is the value of its `MsgKind`."""
