"""What the runner needs from anything that wants a turn."""

from abc import ABC, abstractmethod
from enum import Enum, auto

from shelldon_contracts.bodies.turns import Result, Turn

from ..store.inbox import Conversation


class Next(Enum):
    DONE = auto()
    AGAIN = auto()
    """Run once more, from the same place in the queue."""
    HOLD = auto()
    """Run again when a model is back."""


class TurnSource(ABC):
    """Equal sources share one place in the queue. The two endings may raise `StorageError`, to be retried."""

    by_person = True
    audience: Conversation | None = None
    """Where drafts and progress are shown."""

    first_message = 0
    """The inbox row that this turn answers, by which another try is recognised."""

    @abstractmethod
    def begin(self) -> Turn | None:
        """Describe the turn, or return None if there is no longer anything to do."""

    @abstractmethod
    def complete(self, result: Result) -> Next: ...

    @abstractmethod
    def worker_died(self) -> Next: ...
