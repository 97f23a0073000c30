"""Cutting a job down to what a model can take. Sizes are characters of messages."""

from collections.abc import Iterator, Sequence

from msgspec.structs import replace

from shelldon_contracts.bodies.brain import Job, ModelMessage
from shelldon_contracts.text import shorten

_TINY_HISTORY = 4
_TINY_HISTORY_CHARS = 300
_TINY_MESSAGE_CHARS = 2000
_SHORTEST_RESULT_CHARS = 400
_SHRINK_STEPS = (0.7, 0.45, 0.25, 0.1, 0.0)


def size_of(messages: Sequence[ModelMessage]) -> int:
    return sum(
        len(message.text) + len(message.context) + sum(len(call.arguments) for call in message.tool_calls)
        for message in messages
    )


def _turn_start(messages: Sequence[ModelMessage]) -> int:
    return max((n for n, message in enumerate(messages) if message.role == "user"), default=0)


def for_tiny_model(job: Job) -> tuple[Job, str]:
    """The job, and what its answer must admit."""
    start = _turn_start(job.messages)
    said = [message for message in job.messages[:start] if message.role != "tool" and message.text]
    history = [ModelMessage(m.role, shorten(m.text, _TINY_HISTORY_CHARS)) for m in said[-_TINY_HISTORY:]]
    turn = [
        ModelMessage(m.role, shorten(m.text, _TINY_MESSAGE_CHARS)) for m in job.messages[start : start + 1]
    ]
    was_cut = any(len(m.text) > _TINY_MESSAGE_CHARS for m in job.messages[start : start + 1])
    caveat = f"\n(My tiny brain read only {_TINY_MESSAGE_CHARS:,} characters of that.)" * was_cut
    return replace(job, system=job.brief_system or job.system, messages=(*history, *turn), tools=()), caveat


def fit(job: Job, room: int) -> Job:
    """Give up the oldest history, then the context, then the middle of long results; never what was asked."""
    messages, start, excess = job.messages, _turn_start(job.messages), size_of(job.messages) - room
    first = 0
    # Cutting only before a user's message never parts a call from its result.
    while first < start and (excess > 0 or (first and messages[first].role != "user")):
        excess -= size_of([messages[first]])
        first += 1
    messages = messages[first:]
    if excess > 0:
        messages = tuple(replace(message, context="") if message.text else message for message in messages)
    longest = max((len(message.text) for message in messages if message.role == "tool"), default=0)
    while size_of(messages) > room and longest > _SHORTEST_RESULT_CHARS:
        longest = max(longest * 3 // 4, _SHORTEST_RESULT_CHARS)
        messages = tuple(
            replace(m, text=shorten(m.text, longest)) if m.role == "tool" else m for m in messages
        )
    return replace(job, messages=messages)


def shrinking(job: Job) -> Iterator[tuple[Job, int]]:
    """Ever smaller forms of a job, down to the least that it can be, each with the room that it was given."""
    whole = last = size_of(job.messages)
    for share in _SHRINK_STEPS:
        room = int(whole * share)
        smaller = fit(job, room)
        if (size := size_of(smaller.messages)) < last:
            last = size
            yield smaller, max(room, size)
