"""What a turn is for, apart from who waits for it."""

from abc import ABC, abstractmethod

from shelldon_contracts.bodies.turns import Result, Turn

from ..daemon.outbox import PLAINLY


class Errand(ABC):
    waits_out_outages = False
    """If no model answers, its messages are held and it is tried again."""

    manner = PLAINLY
    """How the reply that `finish` returns is to be shown."""

    def is_worthwhile(self) -> bool:
        """Asked before a scheduled errand spends a credit."""
        return True

    @abstractmethod
    def describe(self) -> Turn: ...

    @abstractmethod
    def finish(self, result: Result) -> str:
        """Store a successful turn's effects, in the caller's transaction. Returns the reply, if
        one is due.
        """
