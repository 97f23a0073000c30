"""Events, to the parts of core that listen."""

from collections import defaultdict
from collections.abc import Callable
from typing import Any, TypeVar

from shelldon_contracts.bodies.events import PETS_OWN_EVENTS, Event, EventData
from shelldon_contracts.bus.envelope import Envelope

from ..store.database import Database
from .hub import Hub, Peer

Data = TypeVar("Data", bound=EventData)


class Events:
    def __init__(self, hub: Hub, db: Database) -> None:
        self._db = db
        self._listeners: dict[type, list[Callable[[Any], None]]] = defaultdict(list)
        hub.on(Event, self._on_event)

    def on(self, data_type: type[Data], listener: Callable[[Data], None]) -> None:
        self._listeners[data_type].append(listener)

    def emit(self, data: EventData) -> None:
        """Within a transaction, the event happens only if that is committed."""
        self._db.after_commit(lambda: self._broadcast(data))

    def _broadcast(self, data: EventData) -> None:
        for listener in self._listeners[type(data)]:
            listener(data)

    def _on_event(self, peer: Peer, event: Event, _: Envelope) -> None:
        if event.kind in PETS_OWN_EVENTS:
            peer.cut_off(f"only core may emit {event.kind}")
        else:
            self.emit(event.data)
