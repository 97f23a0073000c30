"""What real providers refuse. Where they differ, the strictest one counts."""

import hashlib
import json
import re
from itertools import pairwise
from typing import Any

from .model_request import Json, ModelRequest, blocks_of, text_of

_MAX_CACHE_MARKS = 4
_GEMINI_PLACEHOLDER = "skip_thought_signature_validator"


class Refusal(Exception):
    """The request breaks a rule."""


def _require(condition: object, reason: str) -> None:
    if not condition:
        raise Refusal(reason)


def _without_cache_marks(value: Any) -> Any:
    if isinstance(value, dict):
        return {key: _without_cache_marks(item) for key, item in value.items() if key != "cache_control"}
    return [_without_cache_marks(item) for item in value] if isinstance(value, list) else value


def _is_json_object(text: str) -> bool:
    try:
        return isinstance(json.loads(text), dict)
    except ValueError:
        return False


class Rules:
    """One server's rules. It takes back only the thinking that it gave out itself."""

    def __init__(self) -> None:
        self._issued: set[str] = set()

    def sign(self, request: ModelRequest, thinking: str) -> str:
        signature = self._signature(request, thinking, len(request.body["messages"]))
        self._issued.add(signature)
        return signature

    def _verify(self, request: ModelRequest, thinking: str, position: int, signature: str | None) -> None:
        expected = self._signature(request, thinking, position)
        _require(
            expected in self._issued and signature in (None, expected),
            f"messages.{position}: the thinking or its signature is foreign or altered",
        )

    def _signature(self, request: ModelRequest, thinking: str, position: int) -> str:
        body = request.body
        signed = [id(self), body["model"], thinking]
        if request.api == "anthropic":  # Claude ties thinking to all that came before it.
            signed += [body.get("system"), body.get("tools"), body["messages"][:position]]
        return hashlib.sha256(json.dumps(_without_cache_marks(signed), sort_keys=True).encode()).hexdigest()

    def check(self, request: ModelRequest) -> None:
        try:
            body = request.body
            _require(body.get("model"), "model is required")
            _require(body.get("stream") is True, "this server only streams")
            _require(body.get("tools") != [], "tools may not be an empty list")
            _check_names(request.tool_names, "tool name", 64)
            roles = [message["role"] for message in body["messages"] if message["role"] != "system"]
            _require(roles[:1] == ["user"], "the first message must be the user's")
            _require(roles[-1] != "assistant", "the last message may not be the assistant's")
            _require(
                all(role != after or role == "tool" for role, after in pairwise(roles)),
                "roles must alternate",
            )
            (self._check_anthropic if request.api == "anthropic" else self._check_openai)(request)
        except (ValueError, LookupError, TypeError, AttributeError) as error:
            raise Refusal(f"the request is malformed: {error!r}") from None

    def _check_anthropic(self, request: ModelRequest) -> None:
        body = request.body
        _require("anthropic-version" in request.headers, "the anthropic-version header is required")
        _require(isinstance(body.get("max_tokens"), int), "max_tokens is required")
        _require(all("input_schema" in tool for tool in body.get("tools", ())), "input_schema is required")
        every_block = list(blocks_of(body.get("system")))
        awaited: list[str] = []
        for position, message in enumerate(body["messages"]):
            blocks = blocks_of(message["content"])
            every_block += blocks
            _require(message["role"] in ("user", "assistant"), f"unexpected role {message['role']}")
            _require(blocks, "a message must have content")
            results = [block for block in blocks if block["type"] == "tool_result"]
            _require(blocks[: len(results)] == results, "tool results must come first in their message")
            _check_answers(awaited, [result["tool_use_id"] for result in results])
            awaited = [block["id"] for block in blocks if block["type"] == "tool_use"]
            for block in blocks:
                if block["type"] == "thinking":
                    _require("cache_control" not in block, "thinking cannot take a cache mark")
                    self._verify(request, block["thinking"], position, block["signature"])
                elif block["type"] == "tool_result":
                    every_block += blocks_of(block.get("content"))
        _check_answers(awaited, [])
        calls = [block for block in every_block if block["type"] == "tool_use"]
        _check_calls([call["id"] for call in calls], [call["name"] for call in calls])
        _require(all(isinstance(call["input"], dict) for call in calls), "tool input must be an object")
        texts = [block["text"] for block in every_block if block["type"] == "text"]
        _require(all(text.strip() for text in texts), "text blocks must hold more than whitespace")
        marks = sum("cache_control" in part for part in (body, *every_block, *body.get("tools", ())))
        _require(marks <= _MAX_CACHE_MARKS, f"at most {_MAX_CACHE_MARKS} cache marks are allowed")

    def _check_openai(self, request: ModelRequest) -> None:
        body = request.body
        _require(not {"max_tokens", "max_completion_tokens"} <= body.keys(), "give one token limit, not both")
        _require(all("function" in tool for tool in body.get("tools", ())), "a tool must be a function")
        every_call: list[Json] = []
        awaited: list[str] = []
        answered: list[str] = []
        for position, message in enumerate(body["messages"]):
            role, calls = message["role"], message.get("tool_calls", ())
            _require(role in ("user", "assistant", "tool") or position == 0, f"unexpected role {role}")
            _require(calls != [], "tool_calls may not be an empty list")
            _require(calls or text_of(message["content"]).strip(), "content must hold more than whitespace")
            if role == "tool":
                answered.append(message["tool_call_id"])
                continue
            _check_answers(awaited, answered)
            awaited, answered = [call["id"] for call in calls], []
            every_call += calls
            self._check_openai_thinking(request, message, position)
        _check_answers(awaited, answered)
        functions = [call["function"] for call in every_call]
        _check_calls([call["id"] for call in every_call], [function["name"] for function in functions])
        _require(all(_is_json_object(f["arguments"]) for f in functions), "arguments must be a JSON object")

    def _check_openai_thinking(self, request: ModelRequest, message: Json, position: int) -> None:
        for field in {"reasoning_content", "reasoning"} & message.keys():
            self._verify(request, message[field], position, None)
        for detail in message.get("reasoning_details", ()):
            self._verify(request, detail["text"], position, detail["signature"])
        calls = message.get("tool_calls", ())
        gemini = request.body["model"].startswith("gemini")
        _require(not (gemini and calls) or "extra_content" in calls[0], "thought_signature is missing")
        for call in calls:
            if "extra_content" in call:
                signature = call["extra_content"]["google"]["thought_signature"]
                if not (gemini and signature == _GEMINI_PLACEHOLDER):
                    self._verify(request, "", position, signature)


def _check_names(names: list[str], what: str, longest: int) -> None:
    for name in names:
        _require(re.fullmatch(rf"[A-Za-z0-9_-]{{1,{longest}}}", name), f"{name!r} is not a valid {what}")


def _check_calls(ids: list[str], names: list[str]) -> None:
    _check_names(ids, "tool call id", 40)
    _check_names(names, "tool name", 64)
    _require(len(set(ids)) == len(ids), "tool call ids must be unique")


def _check_answers(awaited: list[str], answered: list[str]) -> None:
    _require(set(answered) <= set(awaited), "a tool result has no call just before it")
    _require(sorted(answered) == sorted(awaited), "each tool call needs one result just after it")
