"""Between core, the fork-server and a worker."""

from .base import Body, Record
from .brain import Failure

OWNER_SCOPE = ""


class Heard(Record, frozen=True):
    text: str
    time: float
    speaker: str = ""
    """Set in a group, where the model must tell people apart."""


class Identity(Record, frozen=True):
    name: str
    language: str
    timezone: str
    persona: str


class Turn(Body, frozen=True, tag="turn"):
    """Core asks the fork-server for a worker."""

    pet: Identity
    scope: str
    """Whose history it reads: `OWNER_SCOPE`, or that of one guest or group."""
    heard: tuple[Heard, ...]
    now: float


class Result(Body, frozen=True, tag="result"):
    """A worker's last word."""

    payload: str = ""
    failure: Failure | None = None
    window_start: int | None = None
    """The first message of the prompt's history, when that has moved."""


class CloseTurn(Body, frozen=True, tag="close-turn"):
    """The fork-server is to kill this turn's worker."""


class CancelJob(Body, frozen=True, tag="cancel-job"):
    """The broker is to drop this turn's work."""


class WorkerEnded(Body, frozen=True, tag="worker-ended"):
    """A worker is gone without having finished."""

    cause: str
