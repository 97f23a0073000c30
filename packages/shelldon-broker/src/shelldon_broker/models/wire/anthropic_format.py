"""The Messages API, as Anthropic and Z.ai speak it."""

import hashlib

import msgspec
from msgspec import Struct

from shelldon_contracts.bodies.brain import Job, ModelMessage, Provider

from ..faults import error_in_stream
from ..pictures import encoded
from ..spend import Usage
from .exchange import Exchange, Json, PartialCall, Stop
from .structured import output_format

_STOPS = {
    "max_tokens": Stop.TRUNCATED,
    "refusal": Stop.FILTERED,
    "sensitive": Stop.FILTERED,
    "model_context_window_exceeded": Stop.OVERFLOW,
}
_CACHE_MARK = {"type": "ephemeral"}


class _Usage(Struct):
    input_tokens: int | None = None
    output_tokens: int | None = None
    cache_read_input_tokens: int | None = None
    cache_creation_input_tokens: int | None = None


class _Message(Struct):
    usage: _Usage | None = None


class _Delta(Struct):
    text: str | None = None
    thinking: str | None = None
    signature: str | None = None
    partial_json: str | None = None
    stop_reason: str | None = None


class _Event(Struct):
    type: str = ""
    index: int = 0
    delta: _Delta | None = None
    content_block: Json | None = None
    message: _Message | str | None = None
    usage: _Usage | None = None
    error: Json | str | None = None


_decode = msgspec.json.Decoder(_Event).decode


def _text_blocks(*texts: str) -> list[Json]:
    return [{"type": "text", "text": text} for text in texts if text.strip()]


class AnthropicExchange(Exchange):
    path = "/v1/messages"

    def __init__(self, provider: Provider, job: Job) -> None:
        super().__init__(provider, job)
        self._counts: dict[str, int] = {}
        self._open: dict[int, PartialCall | Json] = {}
        self._thoughts: list[tuple[int, Json]] = []
        """Each with the number of calls that came before it."""

    def _body(self, extras: Json) -> Json:
        messages: list[Json] = []
        last_stable: Json | None = None
        for position, message in enumerate(self._messages):
            if message.context and messages:
                last_stable = messages[-1]["content"][-1]
            role = "assistant" if message.role == "assistant" else "user"
            if not messages or messages[-1]["role"] != role:
                messages.append({"role": role, "content": []})
            messages[-1]["content"] += self._blocks(message, position)
        body = extras | {"max_tokens": self._provider.max_tokens}
        if self._job.tools:
            body["tools"] = [
                {"name": tool.name, "description": tool.description, "input_schema": tool.parameters}
                for tool in self._job.tools
            ]
        if system := _text_blocks(self._job.system):
            body["system"] = [system[0] | {"cache_control": _CACHE_MARK}]
        if last_stable:
            last_stable["cache_control"] = _CACHE_MARK
        return body | output_format(self._provider, self._job, extras) | {"messages": messages}

    def _blocks(self, message: ModelMessage, position: int) -> list[Json]:
        if message.role == "tool":
            result: Json = {"type": "tool_result", "tool_use_id": message.call_id, "content": message.text}
            return [result | {"is_error": True} if message.is_error else result]
        opaque = message.opaque.data if message.opaque else None
        thoughts = opaque["thoughts"] if opaque and opaque["after"] == self._digest(position) else ()
        blocks = [thought for calls_before, thought in thoughts if calls_before == 0]
        blocks += _text_blocks(message.context, message.text)
        blocks += [
            {
                "type": "image",
                "source": {"type": "base64", "media_type": picture.mime, "data": encoded(picture)},
            }
            for picture in message.pictures
        ]
        for number, call in enumerate(message.tool_calls, 1):
            arguments = msgspec.Raw(call.arguments)
            blocks.append({"type": "tool_use", "id": call.id, "name": call.name, "input": arguments})
            blocks += [thought for calls_before, thought in thoughts if calls_before == number]
        return blocks

    def _digest(self, position: int) -> str:
        """Claude refuses its thinking back if anything before it has changed, as shrinking may do."""
        prefix = (self._job.system, self._job.tools, self._messages[:position])
        return hashlib.sha256(msgspec.msgpack.encode(prefix)).hexdigest()

    def take(self, event: bytes) -> bool:
        if event == b"[DONE]":  # Some gateways add it.
            return False
        parsed = _decode(event)
        if parsed.error:
            raise error_in_stream(event)
        if used := parsed.usage or (parsed.message.usage if isinstance(parsed.message, _Message) else None):
            self._count(used)
        if parsed.content_block:
            self._open_block(parsed.index, parsed.content_block)
        elif parsed.delta:
            self._add(self._open.get(parsed.index), parsed.delta)
        elif parsed.type == "content_block_stop":
            self._open.pop(parsed.index, None)
        # While thinking is withheld, pings are all that shows of it.
        return parsed.type != "ping" or any(isinstance(block, dict) for block in self._open.values())

    def _count(self, used: _Usage) -> None:
        """Later numbers replace earlier ones, unless they are missing or zero."""
        self._counts |= {name: count for name, count in msgspec.structs.asdict(used).items() if count}
        output = self._counts.get("output_tokens", 0)
        writes = self._counts.get("cache_creation_input_tokens", 0)
        self.usage = Usage(sum(self._counts.values()) - output, output, writes)

    def _open_block(self, index: int, block: Json) -> None:
        if block["type"] == "text":
            self._say(block.get("text") or "")
        elif block["type"] == "tool_use":
            call = self._open[index] = PartialCall(
                block.get("id") or "", block["name"], extra=block.get("input")
            )
            self._calls.append(call)
            if call.extra:  # Some servers give the input whole, here.
                call.arguments = msgspec.json.encode(call.extra).decode()
        elif block["type"] in ("thinking", "redacted_thinking"):
            self._open[index] = block
            self._thoughts.append((len(self._calls), block))

    def _add(self, block: PartialCall | Json | None, delta: _Delta) -> None:
        if delta.stop_reason:
            self.stop = _STOPS.get(delta.stop_reason, Stop.DONE)
        elif isinstance(block, dict):
            self.generated += len(delta.thinking or "")
            for field, more in (("thinking", delta.thinking), ("signature", delta.signature)):
                if more:
                    block[field] = (block.get(field) or "") + more
        elif block and delta.partial_json:
            self.generated += len(delta.partial_json)
            block.arguments = ("" if block.extra else block.arguments) + delta.partial_json
            block.extra = None
        elif delta.text:
            self._say(delta.text)

    def _opaque_data(self) -> Json | None:
        if not self._thoughts:
            return None
        return {"after": self._digest(len(self._messages)), "thoughts": self._thoughts}
