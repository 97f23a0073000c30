"""The latest snapshot of each region of the panel."""

import time
from collections.abc import Callable

from shelldon_contracts.bodies.display import Content, Region, StateSnapshot

from .queries import Queries


class Regions:
    def __init__(self, queries: Queries) -> None:
        self.latest: dict[Region, StateSnapshot] = {}
        self.on_change: list[Callable[[StateSnapshot], None]] = []
        queries.add(
            "regions",
            lambda: {r: each.content for r, each in self.latest.items() if each.content is not None},
        )

    def put(self, region: Region, content: Content | None) -> None:
        last = self.latest.get(region)
        if content != (last.content if last else None):
            # This clock goes on rising when core restarts, whatever the date does.
            seq = max(time.monotonic_ns(), last.seq + 1 if last else 0)
            self.latest[region] = snapshot = StateSnapshot(region, seq, content)
            for listener in self.on_change:
                listener(snapshot)
