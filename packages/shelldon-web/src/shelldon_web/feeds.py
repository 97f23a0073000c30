"""Following what changes in core, by queries that wait, and only while some page shows it."""

import asyncio
from collections import defaultdict
from typing import Any

from shelldon_contracts import OwnerError, Pet

from .audience import Listener
from .requests import Topic

_PACE_SECONDS: dict[Topic, float] = {"news": 0.3, "panel": 0.05, "scene": 0.1}
_RETRY_SECONDS = 3
_QUERIES_AT_ONCE = 16
"""For all pages together: the command line needs some of core's connections too."""


class Feeds:
    def __init__(self, pet: Pet) -> None:
        self._pet = pet
        self._watchers: dict[Topic, set[Listener]] = defaultdict(set)
        self._tasks: dict[Topic, asyncio.Task[None]] = {}
        self._latest: dict[Topic, Any] = {}
        self._connections = asyncio.Semaphore(_QUERIES_AT_ONCE)

    async def ask(self, name: str, arguments: dict[str, Any]) -> Any:
        """Core leaves out of the answer whatever would give a secret away."""
        async with self._connections:
            return await self._pet.query("dashboard-discreetly", name=name, arguments=arguments)

    def watch(self, page: Listener, topics: frozenset[Topic]) -> None:
        """These, and no others."""
        for topic in _PACE_SECONDS:
            watchers = self._watchers[topic]
            if topic not in topics:
                watchers.discard(page)
            elif page not in watchers:
                watchers.add(page)
                if topic in self._latest:
                    page.tell(topic, data=self._latest[topic])
            if watchers and topic not in self._tasks:
                self._tasks[topic] = asyncio.create_task(self._follow(topic))
            elif not watchers and topic in self._tasks:
                self._tasks.pop(topic).cancel()
                self._latest.pop(topic, None)

    async def _follow(self, topic: Topic) -> None:
        while True:
            try:
                data = await self._next(topic, self._latest.get(topic, {}))
            except OwnerError as error:
                for page in self._watchers[topic]:
                    page.tell("trouble", text=str(error))
                await asyncio.sleep(_RETRY_SECONDS)
                continue
            if data != self._latest.get(topic):
                self._latest[topic] = data
                for page in self._watchers[topic]:
                    page.tell(topic, data=data)
            await asyncio.sleep(_PACE_SECONDS[topic])  # A burst of changes becomes one.

    async def _next(self, topic: Topic, last: dict[str, Any]) -> Any:
        if topic == "panel":
            return await self._pet.query("frame", after=last.get("seq", 0))
        since = {"since": last.get("version", 0)}
        if topic == "news":
            return await self._pet.query("dashboard-news", **since)
        return await self.ask("scene-view", since | {"wait": 300, "limit": 50})
