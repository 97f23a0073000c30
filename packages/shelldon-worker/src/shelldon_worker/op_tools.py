"""Core's ops as the model sees them. Descriptions are short because every request pays for them."""

from collections.abc import Iterable
from typing import Any, get_args

import msgspec

from shelldon_contracts.bodies import ops
from shelldon_contracts.bodies.brain import ToolCall, ToolSpec
from shelldon_contracts.bodies.ops import Op, op_name

_DESCRIPTIONS: dict[type[Op], str] = {
    ops.Remember: (
        "Keep one lasting fact. person: whom it is about, if not the owner. replaces: #ids of facts that it "
        "corrects. sensitive: lock it in the vault, out of your own sight."
    ),
    ops.Forget: "Erase fact #id and the messages about it for good. Only when the owner asks.",
    ops.RewriteAbout: "Replace all of 'About your owner'. Keep it brief.",
    ops.RewriteSummary: "Replace all of 'Lately', in at most 800 characters.",
    ops.LogEpisode: "Record a memorable event.",
    ops.CaptureLearning: "Note a hunch about the owner, to be weighed later.",
    ops.Promote: "Make learning #id a lasting fact.",
    ops.Prune: "Drop learning or outdated fact #id.",
    ops.SetFace: "Show a strong feeling.",
    ops.Say: "Send your owner a short message.",
    ops.SetReminder: "when, in English and local time: 'in 20 minutes', '2027-03-01 09:00', 'every monday at "
    "8:30' or 'cron 0 9 1 * *'. text: in the owner's language.",
    ops.CancelReminder: "Cancel reminder #id.",
    ops.ListReminders: "List reminders.",
    ops.SearchMemory: "Search facts and old messages by keywords.",
}
_BOUNDS = ("minLength", "maxLength", "minimum", "maximum", "maxItems")


def _without_bounds(schema: dict[str, Any]) -> dict[str, Any]:
    """A model that passes a bound is told so then, which is cheaper than telling it in every request."""
    kept = {key: value for key, value in schema.items() if key not in _BOUNDS}
    if "items" in kept:
        kept["items"] = _without_bounds(kept["items"])
    return {"type": "string"} | kept


def _spec(op: type[Op], *, citing: bool) -> ToolSpec:
    fields = [field for field in msgspec.structs.fields(op) if citing or field.name != "sources"]
    parameters: dict[str, Any] = {
        "type": "object",
        "properties": {field.name: _without_bounds(msgspec.json.schema(field.type)) for field in fields},
    }
    if required := [field.name for field in fields if field.required]:
        parameters["required"] = required
    return ToolSpec(op_name(op), _DESCRIPTIONS[op], parameters)


_OPS: dict[str, type[Op]] = {op_name(op): op for op in get_args(Op)}
_SPECS = {(name, citing): _spec(op, citing=citing) for name, op in _OPS.items() for citing in (False, True)}


def tool_specs(names: Iterable[str], *, citing: bool = False) -> tuple[ToolSpec, ...]:
    """`citing` is for a prompt whose messages are numbered."""
    return tuple(_SPECS[name, citing] for name in names)


def is_op(name: str) -> bool:
    return name in _OPS


def parse_op(call: ToolCall) -> Op:
    """Raises `msgspec.DecodeError` with words that the model can act on."""
    arguments = msgspec.json.decode(call.arguments.strip() or "{}", type=dict[str, Any])
    given = {name: value for name, value in arguments.items() if value is not None}
    return msgspec.convert(given, _OPS[call.name], strict=False)
