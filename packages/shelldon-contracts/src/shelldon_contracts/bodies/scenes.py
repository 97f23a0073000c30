"""A scene's events, and what a worker is given for one agent's act."""

from .base import Record

REFLECTED = "agent.reflected"
FALLBACK = "agent.fallback"
MAX_HAPPENING_CHARS = 2000


class SceneEvent(Record, frozen=True):
    """One row of a scene's ledger."""

    seq: int
    turn: int
    agent: str
    kind: str
    text: str
    importance: int
    time: float
    fault: str = ""
    """Why an act gave the fallback event."""


class Happening(Record, frozen=True):
    """What an agent did, before the ledger gives it a place."""

    kind: str
    text: str
    importance: int = 3
    """From 1, a trifle, to 5."""
    fault: str = ""


class Act(Record, frozen=True):
    """The model is stateless, so this is all that an agent knows."""

    agent: str
    identity: str
    goal: str
    opening: str
    turn: int
    may_emit: tuple[str, ...]
    """For a reflection, `REFLECTED` alone."""
    max_chars: int
    scene: tuple[SceneEvent, ...] = ()
    """The latest of each in the cast."""
    belief: str = ""
    memory: tuple[SceneEvent, ...] = ()
    visitor: tuple[SceneEvent, ...] = ()
    extra: str = ""
    tools: tuple[str, ...] = ()
    profile: str = ""
    max_calls: int = 1
