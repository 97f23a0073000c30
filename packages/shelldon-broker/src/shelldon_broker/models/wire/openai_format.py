"""Chat Completions, as OpenAI and the many servers that imitate it speak it."""

from typing import Any

import msgspec
from msgspec import Struct

from shelldon_contracts.bodies.brain import Job, ModelMessage, Provider

from ..faults import Fault, Kind, error_in_stream
from ..pictures import encoded
from ..spend import Usage
from .exchange import Exchange, Json, PartialCall, Stop
from .structured import output_format

_STOPS = {
    "length": Stop.TRUNCATED,
    "content_filter": Stop.FILTERED,
    "sensitive": Stop.FILTERED,
    "model_context_window_exceeded": Stop.OVERFLOW,
}
_FAILED_STOPS = ("error", "network_error")
# Gemini refuses a call that has no signature, unless this says that another model made it.
_UNSIGNED = {"google": {"thought_signature": "skip_thought_signature_validator"}}


class _Function(Struct):
    name: str | None = None
    arguments: str | Json | None = None


class _CallDelta(Struct):
    index: int | None = None
    id: str | None = None
    function: _Function | None = None
    extra_content: Json | None = None


class _Delta(Struct):
    content: str | list[Json] | None = None
    refusal: str | None = None
    reasoning: str | None = None
    reasoning_content: str | None = None
    reasoning_details: list[Json] | None = None
    tool_calls: list[_CallDelta] | None = None


class _Choice(Struct):
    delta: _Delta | None = None
    message: _Delta | None = None
    """From a server that answers whole although it was asked to stream."""
    finish_reason: str | None = None
    error: Any = None


class _CacheUsage(Struct):
    cache_write_tokens: int | None = None


class _Usage(Struct):
    prompt_tokens: int | None = None
    completion_tokens: int | None = None
    total_tokens: int | None = None
    prompt_tokens_details: _CacheUsage | None = None


class _Chunk(Struct):
    choices: list[_Choice] | None = None
    usage: _Usage | None = None
    error: Any = None


_decode = msgspec.json.Decoder(_Chunk).decode


class OpenAIExchange(Exchange):
    path = "/chat/completions"

    def __init__(self, provider: Provider, job: Job) -> None:
        super().__init__(provider, job)
        self._by_index: dict[int, PartialCall] = {}
        self._reasoning = ""
        self._details: list[Json] = []

    def _body(self, extras: Json) -> Json:
        messages: list[Json] = []
        if self._job.system.strip():
            messages.append({"role": "system", "content": self._job.system})
        for message in self._messages:
            entry = self._entry(message)
            # Many chat templates insist that roles alternate.
            if messages and messages[-1]["role"] == message.role != "tool":
                entry["content"] = "\n\n".join(filter(None, (messages.pop()["content"], entry["content"])))
            if message.pictures:
                entry["pictures"] = message.pictures
            messages.append(entry)
        for entry in (entry for entry in messages if "pictures" in entry):
            urls = (f"data:{picture.mime};base64,{encoded(picture)}" for picture in entry.pop("pictures"))
            parts = ({"type": "image_url", "image_url": {"url": url}} for url in urls)
            entry["content"] = [{"type": "text", "text": entry["content"]}, *parts]
        body: Json = {"stream_options": {"include_usage": True}} | extras
        body[self._provider.max_tokens_field] = self._provider.max_tokens
        if self._job.tools:
            body["tools"] = [{"type": "function", "function": tool} for tool in self._job.tools]
        return body | output_format(self._provider, self._job, extras) | {"messages": messages}

    def _entry(self, message: ModelMessage) -> Json:
        text = f"{message.context}\n\n{message.text}" if message.context else message.text
        if message.role == "tool":
            return {
                "role": "tool",
                "tool_call_id": message.call_id,
                "content": "Error: " * message.is_error + text,
            }
        if not message.tool_calls:
            return {"role": message.role, "content": text}
        opaque = message.opaque.data if message.opaque else {}
        calls: list[Json] = [
            {"id": call.id, "type": "function", "function": {"name": call.name, "arguments": call.arguments}}
            for call in message.tool_calls
        ]
        for call, extra in zip(calls, opaque.get("extras", ()), strict=False):
            if extra:
                call["extra_content"] = extra
        if self._provider.model.removeprefix("models/").startswith("gemini"):
            calls[0].setdefault("extra_content", _UNSIGNED)
        return {"role": "assistant", "content": text, "tool_calls": calls, **opaque.get("fields", {})}

    def take(self, event: bytes) -> bool:
        if event == b"[DONE]":
            return False
        chunk = _decode(event)
        if chunk.error:
            raise error_in_stream(event)
        if used := chunk.usage:
            prompt = used.prompt_tokens or 0
            # Gemini counts thinking in the total alone.
            output = max(used.completion_tokens or 0, (used.total_tokens or 0) - prompt)
            writes = used.prompt_tokens_details and used.prompt_tokens_details.cache_write_tokens
            self.usage = Usage(prompt, output, writes or 0)
        if not chunk.choices:
            return False
        choice, before = chunk.choices[0], self.generated
        if choice.error or choice.finish_reason in _FAILED_STOPS:
            raise error_in_stream(event)
        if delta := choice.delta or choice.message:
            self._add(delta)
        if reason := choice.finish_reason:
            if "MALFORMED_FUNCTION_CALL" in reason.upper():
                raise Fault(Kind.BAD_CALL, reason)
            self.stop = _STOPS.get(reason.partition(":")[0], Stop.DONE)
        return self.generated > before or bool(reason)

    def _add(self, delta: _Delta) -> None:
        if isinstance(delta.content, list):
            for part in delta.content:
                if part.get("type") == "text":
                    self._say(part["text"])
                else:
                    self.generated += 1
        elif text := delta.content or delta.refusal:
            self._say(text)
        if thought := delta.reasoning_content or delta.reasoning:
            self.generated += len(thought)
            self._reasoning += delta.reasoning_content or ""
        for detail in delta.reasoning_details or ():
            self._add_detail(detail)
        for call in delta.tool_calls or ():
            self._add_call(call)

    def _add_detail(self, detail: Json) -> None:
        """OpenRouter streams each block of reasoning in fragments, and wants it back whole."""
        self.generated += 1
        last = self._details[-1] if self._details else None
        if last is None or "data" in detail or any(last.get(k) != detail.get(k) for k in ("type", "index")):
            self._details.append(detail)
            return
        for key, value in detail.items():
            if value:
                last[key] = (last.get(key) or "") + value if key in ("text", "summary") else value

    def _add_call(self, delta: _CallDelta) -> None:
        function = delta.function or _Function()
        call = self._continued_call(delta, named=bool(function.name))
        if call is None:
            call = PartialCall(delta.id or "")
            self._calls.append(call)
        if delta.index is not None:
            self._by_index[delta.index] = call
        arguments = function.arguments or ""
        text = arguments if isinstance(arguments, str) else msgspec.json.encode(arguments).decode()
        call.name = call.name or function.name or ""
        call.arguments += text
        call.extra = delta.extra_content or call.extra
        self.generated += len(text) + len(function.name or "")

    def _continued_call(self, delta: _CallDelta, *, named: bool) -> PartialCall | None:
        """Servers leave out the index, repeat it, or leave out the id, so each is trusted only so far."""
        latest = self._calls[-1] if self._calls else None
        if delta.index is not None:
            call = self._by_index.get(delta.index, None if named else latest)
        elif delta.id:
            call = next((call for call in self._calls if call.id == delta.id), None)
        else:
            call = None if named and latest and latest.name else latest
        return None if call and delta.id and delta.id != call.id and named else call

    def _opaque_data(self) -> Json | None:
        fields = {"reasoning_content": self._reasoning, "reasoning_details": self._details}
        fields = {name: value for name, value in fields.items() if value}
        extras = [call.extra for call in self._calls]
        return {"fields": fields, "extras": extras} if fields or any(extras) else None
