"""To and from the broker: model calls, their settings and their cost."""

from enum import StrEnum
from typing import Any, Literal

from .base import Body, Record
from .chat import Attachment

EMBEDDED = "embedded"
HEARING = "(hearing)"
"""The profile that transcribes."""


class Price(Record, frozen=True):
    """US dollars per million tokens."""

    input: float = 0.0
    output: float = 0.0


class Provider(Record, frozen=True):
    """One provider, with its preset and the owner's overrides merged. It names its key and never holds it."""

    name: str
    api: Literal["openai", "anthropic", "embedded"]
    base_url: str = ""
    model: str = ""
    """For the embedded brain, the path of a GGUF file, or empty for the starter model."""
    key_names: tuple[str, ...] = ()
    """Secrets that may hold the key; the first that is set counts. Empty if no key is needed."""
    price: Price = Price()
    local: bool = False
    """On this machine or its network, so reached without a proxy."""
    tiny: bool = False
    """Too small for tools or a long prompt."""
    vision: bool = False
    max_tokens: int = 4096
    max_tokens_field: Literal["max_tokens", "max_completion_tokens"] = "max_tokens"
    json_output: Literal["schema", "object", "off"] = "schema"
    """How it is asked for a job's `schema`."""
    extra_body: dict[str, Any] = {}
    headers: dict[str, str] = {}
    silence_seconds: float = 120.0
    deadline_seconds: float = 600.0
    idle_seconds: float = 300.0
    """How long the embedded brain stays loaded after a call."""


class BrokerSettings(Body, frozen=True, tag="broker-settings"):
    """To the broker, when it connects and after each reload."""

    chain: tuple[Provider, ...]
    profiles: dict[str, tuple[Provider, ...]] = {}


class ToolSpec(Record, frozen=True):
    name: str
    description: str
    parameters: dict[str, Any]
    """A JSON Schema of type object."""


class ToolCall(Record, frozen=True):
    id: str
    name: str
    arguments: str
    """JSON text as the model wrote it, so it may be invalid."""


class Opaque(Record, frozen=True):
    """What a model needs back within one turn, such as signed thinking. No other model is shown it."""

    origin: str
    data: Any


class ModelMessage(Record, frozen=True):
    role: Literal["user", "assistant", "tool"]
    text: str = ""
    context: str = ""
    """What changes each turn (time, mood, recall). It is sent before `text`; all earlier messages cache."""
    tool_calls: tuple[ToolCall, ...] = ()
    opaque: Opaque | None = None
    call_id: str = ""
    is_error: bool = False
    pictures: tuple[Attachment, ...] = ()


class Reach(StrEnum):
    """Which of the broker's tools a turn may use."""

    NONE = "none"
    FREE = "free"
    ALL = "all"
    """Also those that need approval."""


class Job(Body, frozen=True, tag="job"):
    """One model call. The last user message and what follows it are the turn; the rest is history."""

    system: str
    messages: tuple[ModelMessage, ...]
    tools: tuple[ToolSpec, ...] = ()
    brief_system: str = ""
    """Takes the place of `system` for a tiny model."""
    stream: bool = False
    """Somebody is watching, so send `Delta`s."""
    needs_tools: bool = False
    """Pointless without tools, so tiny models are passed over."""
    reach: Reach = Reach.NONE
    """The broker adds these tools to `tools`."""
    recording: Attachment | None = None
    """The job is only to write this out."""
    only_tools: tuple[str, ...] = ()
    """If any are named, it adds no others."""
    profile: str = ""
    """Names a chain. One that is not set is the pet's own."""
    schema: dict[str, Any] | None = None
    """The reply is to be JSON of this form."""


class Delta(Body, frozen=True, tag="delta"):
    """More of an attempt's visible text. A new attempt starts from nothing."""

    attempt: str
    text: str


class Progress(Body, frozen=True, tag="progress"):
    """Slow work that the turn waits for, such as a download."""

    text: str
    fraction: float | None = None


class Cause(StrEnum):
    UNAVAILABLE = "unavailable"
    CAPPED = "capped"
    REJECTED = "rejected"
    """The prompt itself is at fault (too long, or filtered), so waiting will not help."""


class Failure(Record, frozen=True):
    cause: Cause
    message: str
    """Plain words for the owner: each provider's trouble and the next step."""
    retry_seconds: float = 60.0
    fruitless: bool = False
    """A model was paid, and gave nothing of use."""


class Completion(Body, frozen=True, tag="completion"):
    """The one answer to a `Job`: text or tool calls, or else a failure."""

    text: str = ""
    tool_calls: tuple[ToolCall, ...] = ()
    opaque: Opaque | None = None
    truncated: bool = False
    """Cut off by the token limit. Its tool calls must not run."""
    provider: str = ""
    failure: Failure | None = None


class Reserve(Body, frozen=True, tag="reserve"):
    """The broker asks to spend up to `cost` dollars on one call."""

    call_id: str
    provider: str
    cost: float


class Grant(Body, frozen=True, tag="grant"):
    call_id: str
    refusal: Failure | None = None


class Settle(Body, frozen=True, tag="settle"):
    """What a granted call used, whatever its outcome."""

    call_id: str
    input_tokens: int = 0
    output_tokens: int = 0
    cost: float = 0.0


class ProviderState(Record, frozen=True):
    name: str
    model: str
    trouble: str = ""
    """Empty while it answers, or has not been tried."""


class BrainHealth(Body, frozen=True, tag="brain-health"):
    """The chain's state, sent after `BrokerSettings` and whenever it changes."""

    providers: tuple[ProviderState, ...]
