"""A `Reply` as the server-sent events of each wire format."""

import json
from collections.abc import Callable, Iterator
from typing import Literal, NamedTuple

from .model_request import Api, Json, ModelRequest
from .model_script import Reply

_ERROR_TYPES = {
    400: "invalid_request_error",
    401: "authentication_error",
    402: "billing_error",
    403: "permission_error",
    404: "not_found_error",
    429: "rate_limit_error",
    529: "overloaded_error",
}
_ANTHROPIC_STOPS = {"length": "max_tokens", "content_filter": "refusal"}


class Piece(NamedTuple):
    data: bytes
    holds: Literal["text", "other", "nothing"] = "nothing"


def error_body(api: Api, reply: Reply) -> Json:
    given = {"message": reply.error} if isinstance(reply.error, str) else dict(reply.error)
    error = {"type": _ERROR_TYPES.get(reply.status, "api_error")} | given
    return {"type": "error", "error": error} if api == "anthropic" else {"error": error}


def event(api: Api, data: Json) -> bytes:
    name = f"event: {data['type']}\n" if api == "anthropic" else ""
    return f"{name}data: {json.dumps(data)}\n\n".encode()


def keep_alive(api: Api) -> bytes:
    return event(api, {"type": "ping"}) if api == "anthropic" else b": still here\n\n"


def stream(request: ModelRequest, reply: Reply, sign: Callable[[str], str]) -> list[Piece]:
    return list((_anthropic if request.api == "anthropic" else _openai)(request, reply, sign))


def _cut_up(text: str, count: int) -> list[str]:
    pieces = (text[len(text) * n // count : len(text) * (n + 1) // count] for n in range(count))
    return [piece for piece in pieces if piece]


def _openai(request: ModelRequest, reply: Reply, sign: Callable[[str], str]) -> Iterator[Piece]:
    model = request.body["model"]
    head = {"id": "chatcmpl-1", "object": "chat.completion.chunk", "created": 1, "model": model}

    def chunk(delta: Json, finish: str | None = None) -> bytes:
        return event("openai", head | {"choices": [{"index": 0, "delta": delta, "finish_reason": finish}]})

    yield Piece(chunk({"role": "assistant", "content": ""}))
    detail = {"type": "reasoning.text", "index": 0}
    detailed = reply.thinking_field == "reasoning_details"
    for piece in _cut_up(reply.thinking, reply.pieces):
        yield Piece(chunk({reply.thinking_field: [detail | {"text": piece}] if detailed else piece}), "other")
    if reply.thinking:
        signature = sign(reply.thinking)
        if detailed:
            yield Piece(chunk({"reasoning_details": [detail | {"signature": signature}]}))
    for piece in _cut_up(reply.text, reply.pieces):
        yield Piece(chunk({"content": piece}), "text")
    for number, call in enumerate(reply.calls):
        index = 0 if reply.call_style == "same-index" else number
        place: Json = {"id": ""} if reply.call_style == "no-index" else {"index": index}
        opening = place | {"type": "function", "function": {"name": call.name, "arguments": ""}}
        yield Piece(
            chunk({"tool_calls": [opening | ({} if reply.call_style == "no-id" else {"id": call.id})]})
        )
        for piece in _cut_up(call.arguments_json, reply.pieces):
            yield Piece(chunk({"tool_calls": [place | {"function": {"arguments": piece}}]}), "other")
        if number == 0 and model.startswith("gemini"):
            extra = {"extra_content": {"google": {"thought_signature": sign("")}}}
            yield Piece(chunk({"tool_calls": [place | extra]}))
    yield Piece(chunk({}, reply.finish or ("tool_calls" if reply.calls else "stop")))
    if reply.usage and request.body.get("stream_options", {}).get("include_usage"):
        used = {"prompt_tokens": reply.usage[0], "completion_tokens": reply.usage[1]}
        yield Piece(
            event("openai", head | {"choices": [], "usage": used | {"total_tokens": sum(reply.usage)}})
        )
    yield Piece(b"data: [DONE]\n\n")


def _anthropic(request: ModelRequest, reply: Reply, sign: Callable[[str], str]) -> Iterator[Piece]:
    def named(kind: str, **fields: object) -> bytes:
        return event("anthropic", {"type": kind, **fields})

    def deltas(kind: str, field: str, text: str) -> list[Json]:
        return [{"type": kind, field: piece} for piece in _cut_up(text, reply.pieces)]

    blocks: list[tuple[Json, list[Json]]] = []
    if reply.thinking:
        signature = {"type": "signature_delta", "signature": sign(reply.thinking)}
        thoughts = [*deltas("thinking_delta", "thinking", reply.thinking), signature]
        blocks.append(({"type": "thinking", "thinking": "", "signature": ""}, thoughts))
    # Claude too may open a text block and leave it empty.
    blocks.append(({"type": "text", "text": ""}, deltas("text_delta", "text", reply.text)))
    for call in reply.calls:
        opening = {"type": "tool_use", "id": call.id, "name": call.name, "input": {}}
        blocks.append((opening, deltas("input_json_delta", "partial_json", call.arguments_json)))

    # As on Z.ai, the true usage comes only at the end.
    usage = {"input_tokens": 0, "output_tokens": 0}
    message = {"id": "msg_1", "type": "message", "role": "assistant", "model": request.body["model"]}
    yield Piece(named("message_start", message=message | {"content": [], "usage": usage}))
    for index, (opening, parts) in enumerate(blocks):
        yield Piece(named("content_block_start", index=index, content_block=opening))
        for part in parts:
            data = named("content_block_delta", index=index, delta=part)
            yield Piece(data, "text" if "text" in part else "other")
        yield Piece(named("content_block_stop", index=index))
    stop = reply.finish or ("tool_use" if reply.calls else "end_turn")
    used = {"usage": dict(zip(usage, reply.usage, strict=True))} if reply.usage else {}
    yield Piece(named("message_delta", delta={"stop_reason": _ANTHROPIC_STOPS.get(stop, stop)}, **used))
    yield Piece(named("message_stop"))
