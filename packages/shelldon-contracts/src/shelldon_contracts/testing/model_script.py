"""What a `ModelServer` is told to say."""

import json
import os
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from threading import Event
from typing import Any, Literal


@dataclass(frozen=True)
class Call:
    name: str
    arguments: Mapping[str, Any] | str = field(default_factory=dict)
    """A string is sent as it is, so it can be empty or invalid."""
    id: str = field(default_factory=lambda: f"call_{os.urandom(6).hex()}")

    @property
    def arguments_json(self) -> str:
        return self.arguments if isinstance(self.arguments, str) else json.dumps(self.arguments)


@dataclass(frozen=True)
class Reply:
    text: str = ""
    calls: Sequence[Call] = ()
    thinking: str = ""
    pieces: int = 3
    """How many deltas each of the thinking, the text and a call's arguments is cut into."""
    usage: tuple[int, int] | None = (10, 5)
    """Tokens in and out, or None to report nothing."""
    finish: str | None = None
    """The stop reason as the wire spells it; but "length" and "content_filter" suit both formats."""

    status: int = 200
    error: str | Mapping[str, Any] = "The server was scripted to fail."
    """The message, or the whole error object, for another status or for `cut="error"`."""
    headers: Mapping[str, str] = field(default_factory=dict)
    body: str | None = None
    """Sent in place of the stream or the error."""
    cut: Literal["drop", "close", "error"] | None = None
    """After the first piece: drop the connection, end the stream cleanly, or send an error event."""

    gate: Event | None = None
    """Waited for before the first byte."""
    pause: Event | None = None
    """Waited for after the first piece of text, or of anything if there is no text."""
    keep_alive: bool = False
    """Send keep-alives during the pause."""
    delay: float = 0.0
    """Seconds before each event that follows the first words."""

    call_style: Literal["indexed", "no-index", "same-index", "no-id"] = "indexed"
    """How the OpenAI format tells calls apart: as OpenAI, as Gemini, as Ollama, or by index alone."""
    thinking_field: Literal["reasoning_content", "reasoning", "reasoning_details"] = "reasoning_content"
    """Where the OpenAI format carries thinking."""
