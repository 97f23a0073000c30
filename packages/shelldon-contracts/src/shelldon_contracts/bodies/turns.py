"""Between core, the fork-server and a worker."""

from enum import StrEnum

from .base import Body, Record
from .brain import Failure, ModelMessage, Reach, ToolCall
from .ops import Op
from .scenes import Act

OWNER_SCOPE = ""


class Heard(Record, frozen=True):
    text: str
    time: float
    speaker: str = ""
    """Set in a group, where the model must tell people apart."""
    files: int = 0
    """The inbox row whose pictures and recordings go with it."""


class Identity(Record, frozen=True):
    name: str
    language: str
    timezone: str
    persona: str


class Knowledge(Record, frozen=True):
    """The documents in `memory/` that every prompt of the owner's holds."""

    instructions: str = ""
    about: str = ""
    summary: str = ""


class Purpose(StrEnum):
    CHAT = "chat"
    DREAM = "dream"
    REFLECTION = "reflection"
    THOUGHT = "thought"
    ACT = "act"


class Turn(Body, frozen=True, tag="turn"):
    """Core asks the fork-server for a worker."""

    pet: Identity
    scope: str
    """Whose history it reads: `OWNER_SCOPE`, or that of one guest or group."""
    now: float
    purpose: Purpose = Purpose.CHAT
    heard: tuple[Heard, ...] = ()
    knowledge: Knowledge = Knowledge()
    context: tuple[str, ...] = ()
    """Short lines about the present, such as the mood."""
    ops: tuple[str, ...] = ()
    """The names of the ops that this turn may propose."""
    since_id: int = 0
    """A dream or a reflection looks back to this message."""

    reach: Reach = Reach.NONE
    resumed: tuple[ModelMessage, ...] = ()
    """The calls and results of the turn that stopped to ask about `decided`."""
    decided: ToolCall | None = None
    approved: bool = False
    confidential: bool = False
    """The turn that stopped had seen something of the vault."""
    act: Act | None = None


class Question(Record, frozen=True):
    call: ToolCall
    text: str


class Result(Body, frozen=True, tag="result"):
    """A worker's last word."""

    payload: str = ""
    failure: Failure | None = None
    proposed_ops: tuple[Op, ...] = ()
    unfinished: bool = False
    """The tool loop was stopped at one of its bounds."""
    window_start: int | None = None
    """The first message of the prompt's history, when that has moved."""
    heard: tuple[Heard, ...] = ()
    """What people said, if it had recordings to write out."""
    paused: tuple[ModelMessage, ...] = ()
    """The turn's calls and results so far, if it stopped for an approval."""
    question: Question | None = None
    """Set by core, from what the broker asked."""
    confidential: bool = False
    """Set by core: the turn has seen something of the vault."""


class CloseTurn(Body, frozen=True, tag="close-turn"):
    """The fork-server is to kill this turn's worker."""


class CancelJob(Body, frozen=True, tag="cancel-job"):
    """The broker is to drop this turn's work."""


class WorkerEnded(Body, frozen=True, tag="worker-ended"):
    """A worker is gone without having finished."""

    cause: str
