"""Ops: validated when a worker proposes them, and applied with its result.

Validation is a rehearsal: the turn's ops so far are applied for real in a transaction that is then rolled
back. So the model hears exactly what will happen, and each rule is written once.
"""

from collections.abc import Callable, Sequence
from typing import Any, TypeVar

from msgspec import Struct

from shelldon_contracts.bodies.ops import READ_ONLY_OPS, Forget, Op, Say, SetFace, op_name
from shelldon_contracts.bodies.turns import Knowledge
from shelldon_contracts.errors import OwnerError

from ..store.database import Database
from .runner import OpenTurn

MAX_OPS_PER_TURN = 80
_MOST_PER_TURN: dict[type[Op], int] = {Forget: 5, Say: 1}

SomeOp = TypeVar("SomeOp", bound=Op)


class Occasion(Struct, frozen=True):
    author: str
    knowledge: Knowledge = Knowledge()
    """The documents as the model saw them."""
    messages: tuple[int, int] | None = None
    """The first and last id of the exchange that led to this."""
    digest_of: tuple[int, int] | None = None
    rehearsal: bool = False
    """Nothing outside the database may change."""


class Ops:
    def __init__(self, db: Database) -> None:
        self._db = db
        self._handlers: dict[type, Callable[[Any, Occasion], str]] = {}

    def add(self, op_type: type[SomeOp], handler: Callable[[SomeOp, Occasion], str]) -> None:
        """The handler returns what the model is told, or raises `OwnerError` to refuse."""
        self._handlers[op_type] = handler

    def apply(self, proposed: Sequence[Op], occasion: Occasion) -> list[str]:
        """In the caller's transaction. Returns a line for each op that the owner's edits have overtaken."""
        failures = []
        for op in proposed:
            try:
                with self._db.savepoint():
                    self._handlers[type(op)](op, occasion)
            except OwnerError as error:
                failures.append(f"(In the end, {op_name(op)} failed: {error})")
        return failures

    def propose(self, turn: OpenTurn, op: Op) -> str:
        if turn.confidential and not isinstance(op, (*READ_ONLY_OPS, SetFace)):
            raise OwnerError("A turn that has looked in the vault may store nothing.")
        if op_name(op) not in turn.description.ops:
            raise OwnerError(f"{op_name(op)} is not allowed in this turn.")
        alike = sum(type(staged) is type(op) for staged in turn.staged)
        if len(turn.staged) >= MAX_OPS_PER_TURN or alike >= _MOST_PER_TURN.get(type(op), MAX_OPS_PER_TURN):
            raise OwnerError(f"That is more {op_name(op)} calls than one turn may make.")
        occasion = Occasion("", turn.description.knowledge, rehearsal=True)
        if isinstance(op, READ_ONLY_OPS):
            return self._handlers[type(op)](op, occasion)
        with self._db.rehearsal():
            self.apply(turn.staged, occasion)
            told = self._handlers[type(op)](op, occasion)
        turn.staged.append(op)
        return told
