"""A request to a `ModelServer`, read the same way whatever its wire format."""

import json
from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import Any, Literal, TypeAlias

Api: TypeAlias = Literal["openai", "anthropic"]
Json: TypeAlias = dict[str, Any]


def blocks_of(content: str | list[Json] | None) -> list[Json]:
    return [{"type": "text", "text": content}] if isinstance(content, str) else content or []


def text_of(content: str | list[Json] | None) -> str:
    return "\n\n".join(block["text"] for block in blocks_of(content) if block["type"] == "text")


@dataclass(frozen=True)
class ModelRequest:
    api: Api
    headers: Mapping[str, str]
    """With names in lower case."""
    raw: bytes

    @cached_property
    def body(self) -> Json:
        body: Json = json.loads(self.raw)
        return body

    @property
    def system(self) -> str:
        if self.api == "anthropic":
            return text_of(self.body.get("system"))
        return "\n\n".join(text_of(m["content"]) for m in self.body["messages"] if m["role"] == "system")

    @property
    def messages(self) -> list[tuple[str, str]]:
        """Each message's role ("user", "assistant" or "tool") and text."""
        messages = []
        for message in self.body["messages"]:
            blocks = blocks_of(message.get("content"))
            results = [("tool", text_of(b.get("content"))) for b in blocks if b["type"] == "tool_result"]
            messages += results
            if message["role"] != "system" and (text_of(blocks) or not results):
                messages.append((message["role"], text_of(blocks)))
        return messages

    @property
    def text(self) -> str:
        return "\n".join([self.system, *(text for _, text in self.messages)])

    @property
    def last_user_text(self) -> str:
        return [text for role, text in self.messages if role == "user"][-1]

    @property
    def tool_names(self) -> list[str]:
        return [tool.get("function", tool)["name"] for tool in self.body.get("tools", ())]

    @property
    def tool_results(self) -> list[str]:
        return [text for role, text in self.messages if role == "tool"]
