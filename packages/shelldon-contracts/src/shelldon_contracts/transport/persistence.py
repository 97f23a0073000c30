"""Trying again for as long as it takes, with the trouble shown meanwhile."""

import asyncio
from collections.abc import Awaitable, Callable
from contextlib import suppress

from ..plugin.manifest import NeedsSetup
from ..plugin.pet import Pet
from .api import RoomClosed, ServiceTrouble

_FIRST_SECONDS, _GROWTH, _LONGEST_SECONDS = 0.05, 1.5, 30.0


class Persistence:
    def __init__(self, pet: Pet) -> None:
        self._pet = pet
        self._troubles: dict[str, str] = {}
        self._delays: dict[str, float] = {}
        self._service_is_back = asyncio.Event()

    async def until_done(
        self, subject: str, attempt: Callable[[], Awaitable[None]], *, shown: bool = True
    ) -> None:
        try:
            while True:
                try:
                    return await attempt()
                except (NeedsSetup, RoomClosed):
                    raise
                except Exception as error:  # noqa: BLE001 - a service may fail in any way
                    if shown:
                        self.complain(subject, error)
                    ordered = error.wait if isinstance(error, ServiceTrouble) else 0
                delay = self._delays[subject] = min(
                    self._delays.get(subject, _FIRST_SECONDS) * _GROWTH, _LONGEST_SECONDS
                )
                await asyncio.sleep(ordered)
                with suppress(TimeoutError):
                    await asyncio.wait_for(self._service_is_back.wait(), max(delay - ordered, 0))
        finally:
            self._forget(subject)

    def complain(self, subject: str, error: Exception) -> None:
        words = str(error)
        if not isinstance(error, ServiceTrouble):
            words = f"{subject} fails ({type(error).__name__}: {words[:200]}). I will keep trying."
            if subject not in self._troubles:
                self._pet.log.warning("%s fails", subject, exc_info=error)
        self._troubles[subject] = words
        self._show()

    def recovered(self, subject: str) -> None:
        if subject in self._troubles:
            self._forget(subject)
            self._service_is_back.set()
            self._service_is_back.clear()

    def _forget(self, subject: str) -> None:
        self._delays.pop(subject, None)
        if self._troubles.pop(subject, None):
            self._show()

    def _show(self) -> None:
        if not self._pet._retired:
            self._pet._show_trouble(next(iter(self._troubles.values()), ""))
