"""One request and its streamed reply, whatever the format. Nothing here touches a socket."""

from abc import ABC, abstractmethod
from enum import Enum, auto
from typing import Any, ClassVar, TypeAlias

import msgspec
from msgspec import Struct

from shelldon_contracts.bodies.brain import Job, Opaque, Provider, ToolCall

from ..reasoning import ReasoningFilter
from ..repair import portable_id, repair
from ..spend import Usage

Json: TypeAlias = dict[str, Any]


class Stop(Enum):
    DONE = auto()
    TRUNCATED = auto()
    FILTERED = auto()
    OVERFLOW = auto()


class PartialCall(Struct):
    id: str = ""
    name: str = ""
    arguments: str = ""
    extra: Json | None = None


class Exchange(ABC):
    path: ClassVar[str]

    def __init__(self, provider: Provider, job: Job) -> None:
        self.visible = ReasoningFilter()
        self.usage = Usage()
        self.stop: Stop | None = None
        self.generated = 0
        """Characters so far, of every kind."""
        self._provider = provider
        self._job = job
        self._origin = f"{provider.name} {provider.api} {provider.model}"
        self._messages = repair(job.messages, self._origin)
        self._calls: list[PartialCall] = []

    def request(self) -> bytes:
        fixed = {"model": self._provider.model, "stream": True}
        return msgspec.json.encode(self._body(dict(self._provider.extra_body)) | fixed)

    def tool_calls(self) -> tuple[ToolCall, ...]:
        taken = {call.id for message in self._messages for call in message.tool_calls}
        return tuple(
            ToolCall(portable_id(call.id, taken), call.name, call.arguments.strip() or "{}")
            for call in self._calls
        )

    def opaque(self) -> Opaque | None:
        """Only a reply with calls is ever sent back within its turn."""
        data = self._opaque_data() if self._calls else None
        return Opaque(self._origin, data) if data else None

    def _say(self, text: str) -> None:
        self.generated += len(text)
        self.visible.feed(text)

    @abstractmethod
    def take(self, event: bytes) -> bool:
        """Add an event's data to the reply. False if it is a mere keep-alive."""

    @abstractmethod
    def _body(self, extras: Json) -> Json: ...

    @abstractmethod
    def _opaque_data(self) -> Json | None: ...
