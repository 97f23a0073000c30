"""A plugin's bounded queue of events, which any number of readers can follow."""

import asyncio
from collections import deque
from collections.abc import AsyncIterator, Callable

from ..bodies.events import Event

MAX_QUEUED_EVENTS = 256


class Backlog:
    """A reader that falls behind loses the oldest. A new one starts at the first that nobody has read."""

    def __init__(self) -> None:
        self._events: deque[Event] = deque(maxlen=MAX_QUEUED_EVENTS)
        self._added = self._furthest_read = 0
        self.on_taken: Callable[[Event], None] = lambda _: None
        self._arrival = asyncio.Event()

    def add(self, event: Event) -> None:
        self._events.append(event)
        self._added += 1
        self._arrival.set()
        self._arrival.clear()

    def follow(self) -> AsyncIterator[Event]:
        return self._from(self._furthest_read)

    async def _from(self, place: int) -> AsyncIterator[Event]:
        while True:
            while place == self._added:
                await self._arrival.wait()
            place = max(place, self._added - len(self._events)) + 1
            self._furthest_read = max(self._furthest_read, place)
            self.on_taken(event := self._events[place - 1 - self._added])
            yield event
