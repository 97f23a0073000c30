"""Showing an attempt's text as it grows, without a message for every token."""

import asyncio
from collections.abc import Callable

from shelldon_contracts.bodies.brain import Delta
from shelldon_contracts.bus.envelope import new_id

_INTERVAL_SECONDS = 0.05


class Draft:
    def __init__(self, send: Callable[[Delta], None]) -> None:
        self._send = send
        self._attempt = new_id()
        self._shown = self._latest = ""
        self._timer: asyncio.TimerHandle | None = None

    def show(self, text: str) -> None:
        """`text` is the whole draft so far."""
        self._latest = text
        if self._timer is None:
            self._tick()

    def flush(self) -> None:
        if not self._latest.startswith(self._shown):
            self._attempt, self._shown = new_id(), ""
        elif self._latest == self._shown:
            return
        self._send(Delta(self._attempt, self._latest[len(self._shown) :]))
        self._shown = self._latest

    def withdraw(self) -> None:
        self._latest = ""
        self.flush()

    def stop(self) -> None:
        if self._timer:
            self._timer.cancel()

    def _tick(self) -> None:
        self._timer = None
        if self._latest != self._shown:
            self.flush()
            self._timer = asyncio.get_running_loop().call_later(_INTERVAL_SECONDS, self._tick)
