"""Making any list of messages one that every provider takes."""

import re
from collections.abc import Iterable, Sequence

import msgspec
from msgspec.structs import replace

from shelldon_contracts.bodies.brain import ModelMessage, ToolCall

_PORTABLE_ID = re.compile(r"[A-Za-z0-9_-]{1,40}")
_NOT_IN_NAMES = re.compile(r"[^A-Za-z0-9_-]")
_OPENING = ModelMessage("user", "(The conversation begins.)")
_GO_ON = ModelMessage("user", "(Go on.)")
_NO_RESULT = ModelMessage("tool", "The call was interrupted and has no result.", is_error=True)

_decode_object = msgspec.json.Decoder(dict).decode


def portable_id(wanted: str, taken: set[str]) -> str:
    """`wanted`, or a stand-in if some provider would refuse it. It is added to `taken`."""
    number = len(taken)
    while wanted in taken or not _PORTABLE_ID.fullmatch(wanted):
        number += 1
        wanted = f"call_{number}"
    taken.add(wanted)
    return wanted


def repair(messages: Sequence[ModelMessage], origin: str) -> list[ModelMessage]:
    """With nothing blank, one result straight after each call, and opaque data from `origin` alone."""
    repaired: list[ModelMessage] = []
    taken: set[str] = set()
    for position, message in enumerate(messages):
        if message.role == "assistant" and message.tool_calls:
            calls = tuple(_replayable(call, taken) for call in message.tool_calls)
            opaque = message.opaque if message.opaque and message.opaque.origin == origin else None
            text = message.text if message.text.strip() else ""
            repaired.append(ModelMessage("assistant", text, tool_calls=calls, opaque=opaque))
            results = _results_in(messages[position + 1 :])
            for original, call in zip(message.tool_calls, calls, strict=True):
                result = results[original.id].pop(0) if results.get(original.id) else _NO_RESULT
                text = result.text if result.text.strip() else "(no output)"
                repaired.append(ModelMessage("tool", text, call_id=call.id, is_error=result.is_error))
        elif message.role != "tool" and (message.text.strip() or message.context.strip()):
            repaired.append(replace(message, tool_calls=(), opaque=None))
    if not repaired or repaired[0].role != "user":
        repaired.insert(0, _OPENING)
    return [*repaired, _GO_ON] if repaired[-1].role == "assistant" else repaired


def _results_in(following: Iterable[ModelMessage]) -> dict[str, list[ModelMessage]]:
    results: dict[str, list[ModelMessage]] = {}
    for message in following:
        if message.role == "assistant":
            break
        if message.role == "tool":
            results.setdefault(message.call_id, []).append(message)
    return results


def _replayable(call: ToolCall, taken: set[str]) -> ToolCall:
    arguments = call.arguments
    try:
        _decode_object(arguments)
    except (msgspec.DecodeError, RecursionError):
        arguments = "{}"
    return ToolCall(portable_id(call.id, taken), _NOT_IN_NAMES.sub("_", call.name)[:64] or "_", arguments)
