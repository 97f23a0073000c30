"""Events, to the parts of core that listen."""

from collections import defaultdict
from collections.abc import Callable
from typing import Any, TypeVar

from shelldon_contracts.bodies.events import Event, EventData

from ..store.database import Database

Data = TypeVar("Data", bound=EventData)


class Events:
    def __init__(self, db: Database) -> None:
        self.on_any: list[Callable[[Event], None]] = []
        self._db = db
        self._listeners: dict[type, list[Callable[[Any], None]]] = defaultdict(list)

    def on(self, data_type: type[Data], listener: Callable[[Data], None]) -> None:
        self._listeners[data_type].append(listener)

    def emit(self, data: EventData) -> None:
        """Within a transaction, the event happens only if that is committed."""
        self._db.after_commit(lambda: self._broadcast(data))

    def _broadcast(self, data: EventData) -> None:
        for forward in self.on_any:
            forward(Event(data))
        for listener in self._listeners[type(data)]:
            listener(data)
