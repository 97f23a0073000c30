"""A worker's connection, fenced to its turn."""

from typing import TypeVar

from shelldon_contracts.bus.blocking import BlockingBus
from shelldon_contracts.bus.envelope import AnyBody

Reply = TypeVar("Reply")


class TurnLink:
    def __init__(self, bus: BlockingBus, turn_id: str) -> None:
        self._bus = bus
        self._turn_id = turn_id

    def send(self, body: AnyBody) -> None:
        self._bus.send(body, self._turn_id)

    def ask(self, body: AnyBody, reply_type: type[Reply]) -> Reply:
        self.send(body)
        while True:
            envelope = self._bus.receive()
            if envelope.turn_id == self._turn_id and isinstance(envelope.body, reply_type):
                return envelope.body
