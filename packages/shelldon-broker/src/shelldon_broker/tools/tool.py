"""What the broker knows of a tool, and checking a call's arguments against it."""

from collections.abc import Awaitable, Callable
from typing import Any, NamedTuple, TypeAlias

import msgspec

from shelldon_contracts.bodies.brain import ToolCall, ToolSpec

Arguments: TypeAlias = dict[str, Any]

MAX_SHOWN_CHARS = 20_000
BUILT_IN, SELF_WRITTEN = "built in", "self-written"
_TYPES: dict[str, tuple[type, ...]] = {
    "string": (str,),
    "integer": (int,),
    "number": (int, float),
    "boolean": (bool,),
    "array": (list,),
    "object": (dict,),
}


class ToolError(Exception):
    """Words for the model."""


class ToolBroke(ToolError):
    """The tool is at fault, not the call."""


class Tool(NamedTuple):
    spec: ToolSpec
    run: Callable[[Arguments], Awaitable[str]] | None
    """None if it runs in core or in a plugin."""
    gated: bool = False
    origin: str = BUILT_IN
    vet: Callable[[Arguments], Awaitable[None]] | None = None
    """Raises `ToolError` for a call that is not worth asking the owner about."""


def spec_of(name: str, description: str, *required: str, **optional: str) -> ToolSpec:
    """Required parameters are strings."""
    types = dict.fromkeys(required, "string") | optional
    properties = {key: {"type": kind} for key, kind in types.items()}
    return ToolSpec(
        name, description, {"type": "object", "properties": properties, "required": list(required)}
    )


def read_arguments(call: ToolCall, spec: ToolSpec) -> Arguments:
    try:
        written = msgspec.json.decode(call.arguments.strip() or "{}", type=dict[str, Any])
    except (msgspec.DecodeError, RecursionError) as error:
        raise ToolError(f"Bad arguments: {error}. Mend them and call again.") from None
    properties, required = spec.parameters.get("properties", {}), spec.parameters.get("required", ())
    arguments = {name: value for name, value in written.items() if value is not None or name in required}
    problems = [f"'{name}' is missing" for name in required if name not in arguments]
    for name, value in arguments.items():
        if name not in properties:
            if not spec.parameters.get("additionalProperties"):
                problems.append(f"there is no '{name[:40]}', only: {', '.join(properties) or 'nothing'}")
        elif isinstance(schema := properties[name], dict):
            kind = schema.get("type")
            if isinstance(kind, str) and kind in _TYPES and type(value) not in _TYPES[kind]:
                problems.append(f"'{name}' must be of type {kind}")
    if problems:
        raise ToolError(f"Bad arguments: {'; '.join(problems[:10])}. Mend them and call again.")
    return arguments


def question_about(tool: Tool, arguments: Arguments) -> str:
    """The whole call. Each line of a value is marked, so that none can pass for the broker's words."""
    lines = [f"May I use {tool.spec.name}?"]
    for name, value in arguments.items():
        text = value if isinstance(value, str) else msgspec.json.encode(value).decode()
        lines += [f"{_visible(name)}:", *(f"│ {_visible(line)}" for line in text.split("\n"))]
    if len(question := "\n".join(lines)) > MAX_SHOWN_CHARS:
        raise ToolError(
            f"The owner must read all of this call, so keep it under {MAX_SHOWN_CHARS:,} characters."
        )
    return question


def _visible(text: str) -> str:
    return "".join(c if c.isprintable() or c == "\t" else c.encode("unicode_escape").decode() for c in text)
