"""The closed list of what a model may ask of core. Each op's tag is the name of its tool."""

from typing import Annotated, Literal, TypeAlias, get_args

from msgspec import Meta, Struct

MAX_FACT_CHARS = 500

Line = Annotated[str, Meta(min_length=1, max_length=MAX_FACT_CHARS)]
NoteId = Annotated[int, Meta(ge=1, le=2**53)]
Reaction = Literal[
    "happy", "excited", "curious", "love", "wink", "proud", "surprised", "sad", "worried", "grumpy"
]


class _Op(Struct, frozen=True, forbid_unknown_fields=True, omit_defaults=True, tag_field="op"):
    pass


class Remember(_Op, frozen=True, tag="remember"):
    text: Line
    person: Annotated[str, Meta(max_length=60)] = ""
    replaces: Annotated[tuple[NoteId, ...], Meta(max_length=50)] = ()
    sensitive: bool = False
    sources: Annotated[tuple[NoteId, ...], Meta(max_length=20)] = ()
    """In a dream, the messages that it came from."""


class Forget(_Op, frozen=True, tag="forget"):
    id: NoteId


class RewriteAbout(_Op, frozen=True, tag="rewrite_about"):
    text: Annotated[str, Meta(min_length=1, max_length=32_000)]


class RewriteSummary(_Op, frozen=True, tag="rewrite_summary"):
    text: Annotated[str, Meta(min_length=1, max_length=800)]


class LogEpisode(_Op, frozen=True, tag="log_episode"):
    text: Line


class CaptureLearning(_Op, frozen=True, tag="capture_learning"):
    text: Line


class Promote(_Op, frozen=True, tag="promote"):
    id: NoteId
    sensitive: bool = False


class Prune(_Op, frozen=True, tag="prune"):
    id: NoteId


class SetFace(_Op, frozen=True, tag="set_face"):
    expression: Reaction


class Say(_Op, frozen=True, tag="say"):
    text: Annotated[str, Meta(min_length=1, max_length=1000)]


class SetReminder(_Op, frozen=True, tag="set_reminder"):
    when: Annotated[str, Meta(max_length=100)]
    text: Line


class CancelReminder(_Op, frozen=True, tag="cancel_reminder"):
    id: NoteId


class ListReminders(_Op, frozen=True, tag="list_reminders"):
    pass


class SearchMemory(_Op, frozen=True, tag="search_memory"):
    query: Line


Op: TypeAlias = (
    Remember
    | Forget
    | RewriteAbout
    | RewriteSummary
    | LogEpisode
    | CaptureLearning
    | Promote
    | Prune
    | SetFace
    | Say
    | SetReminder
    | CancelReminder
    | ListReminders
    | SearchMemory
)

READ_ONLY_OPS = (ListReminders, SearchMemory)


def op_name(op: Op | type[Op]) -> str:
    return str(op.__struct_config__.tag)


OP_NAMES = frozenset(map(op_name, get_args(Op)))
