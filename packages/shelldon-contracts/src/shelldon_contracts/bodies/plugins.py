"""Between core and a process that runs plugins."""

from typing import Annotated, Any, Literal, TypeAlias

from msgspec import Meta

from .base import Body, Record
from .display import Content, Region
from .events import EventData
from .ops import Reaction

MAX_STATE_BYTES = 64 * 1024
MAX_CONTEXT_CHARS = 120
PAIRING_SECONDS = 600
_Amount = Annotated[float, Meta(ge=-1, le=1)]


class PluginOrder(Record, frozen=True):
    name: str
    source: str
    """A file's path, or a module's name."""
    settings: dict[str, Any] = {}
    secrets: tuple[str, ...] = ()
    state: bytes = b""
    run: int = 0
    """0 while it is to rest. A new number starts it afresh."""


class HostPlan(Body, frozen=True, tag="host-plan"):
    """What a host is to run: sent when it connects, and whenever that changes."""

    plugins: tuple[PluginOrder, ...]
    pet_name: str = ""
    timezone: str = "UTC"
    stall_seconds: float = 5.0
    memory_mb: int = 64
    ending: bool = False
    """The pet is stopping: finish up, and hang up."""


class PluginCall(Body, frozen=True, tag="plugin-call"):
    plugin: str
    call_id: str
    what: Literal["command", "tool", "pair", "act"]
    name: str
    argument: str


class Draw(Record, frozen=True, tag="draw"):
    region: Region
    content: Content | None


class Emit(Record, frozen=True, tag="emit"):
    data: EventData


class Nudge(Record, frozen=True, tag="nudge"):
    valence: _Amount = 0
    arousal: _Amount = 0
    energy: _Amount = 0
    face: Reaction | None = None


class Tell(Record, frozen=True, tag="tell"):
    text: Annotated[str, Meta(min_length=1, max_length=4000)]
    stale_after: Annotated[float, Meta(gt=0)] | None = None
    casual: bool = False


class WantTurn(Record, frozen=True, tag="want-turn"):
    reason: Annotated[str, Meta(min_length=1, max_length=500)]


class SetContext(Record, frozen=True, tag="set-context"):
    line: Annotated[str, Meta(max_length=MAX_CONTEXT_CHARS)]


class SaveState(Record, frozen=True, tag="save-state"):
    state: Annotated[bytes, Meta(max_length=MAX_STATE_BYTES)]


class CallAnswer(Record, frozen=True, tag="call-answer"):
    call_id: str
    text: str
    is_error: bool = False


class Health(Record, frozen=True, tag="health"):
    condition: Literal["running", "troubled", "needs-setup", "crashed"]
    words: str = ""


Action: TypeAlias = Draw | Emit | Nudge | Tell | WantTurn | SetContext | SaveState | CallAnswer | Health


class PluginAction(Body, frozen=True, tag="plugin-action"):
    plugin: str
    action: Action
