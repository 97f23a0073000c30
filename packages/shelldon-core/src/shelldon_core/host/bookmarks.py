"""The last event that each plugin took, in memory that outlives its host's crash."""

import mmap
import os
from collections.abc import Iterable

from shelldon_contracts.bodies.events import Event


class Bookmarks:
    def __init__(self, descriptor: int, names: Iterable[str]) -> None:
        self._places = {name: place for place, name in enumerate(sorted(names))}
        os.ftruncate(descriptor, size := 8 * len(self._places) + 8)
        self._marks = memoryview(mmap.mmap(descriptor, size)).cast("q")

    def is_new(self, plugin: str, event: Event) -> bool:
        return event.seq > self._marks[self._places[plugin]]

    def move(self, plugin: str, event: Event) -> None:
        if self.is_new(plugin, event):
            self._marks[self._places[plugin]] = event.seq
