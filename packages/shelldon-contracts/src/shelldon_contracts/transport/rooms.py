"""One room's way out: typing, drafts, and then each reply in order."""

import asyncio
import math
from collections.abc import Callable, Coroutine
from functools import partial
from typing import Any

from msgspec.structs import replace

from ..bodies.chat import Activity, Draft, OutboundMessage
from .api import Outgoing, ServiceTrouble, Transport
from .persistence import Persistence
from .splitting import split_text

_HESITATION_SECONDS, _FIRST_DRAFT_SECONDS = 0.1, 0.006
"""A reply that comes sooner needs neither typing nor a draft."""
_TYPING_SECONDS, _PATIENCE_SECONDS, _LONGEST_THOUGHT_SECONDS = 4.5, 2.0, 900
_WITHHELD = "That has something from the vault in it, which I do not show here. Ask me in the terminal."


class Room:
    def __init__(
        self,
        name: str,
        transport: Transport,
        persistence: Persistence,
        spawn: Callable[[Coroutine[Any, Any, None]], None],
    ) -> None:
        self._name = name
        self._transport = transport
        self._persistence = persistence
        self._spawn = spawn
        self._loop = asyncio.get_running_loop()
        self._one_at_a_time = asyncio.Lock()
        self._attempt = self._draft = self._showing = self._shown = ""
        self._thinks_until = self._next_draft = self._next_typing = 0.0
        self._timer: asyncio.TimerHandle | None = None

    def take_activity(self, activity: Activity) -> None:
        if activity.held:
            self._rest()
        else:
            self._think(activity.text)

    def take_draft(self, draft: Draft) -> None:
        if draft.confidential and not self._transport.capabilities.vault:
            return
        self._draft = self._draft * (draft.attempt == self._attempt) + draft.text
        self._attempt = draft.attempt
        self._think(self._draft)

    async def deliver(self, message: OutboundMessage) -> None:
        self._rest()
        able = self._transport.capabilities
        if message.confidential and not able.vault:
            message = replace(message, text=_WITHHELD, choices=())
        parts = list(
            split_text(message.text, able.max_length, able.length_unit, markdown=not message.verbatim)
        )

        async def send(number: int) -> None:
            if not (message.expires and self._transport.pet.now().timestamp() > message.expires):
                choices = message.choices if able.buttons and number == len(parts) - 1 else ()
                await self._transport.send(
                    Outgoing(
                        room=self._name,
                        text=parts[number],
                        verbatim=message.verbatim,
                        choices=choices,
                        unasked=not message.replies_to,
                    )
                )

        async with self._one_at_a_time:
            for number in range(len(parts)):
                await self._persistence.until_done(f"Sending to {self._name}", partial(send, number))

    def _think(self, text: str) -> None:
        self._showing = text if self._transport.capabilities.streaming else ""
        self._thinks_until = (now := self._loop.time()) + _LONGEST_THOUGHT_SECONDS
        self._plan(now + (_FIRST_DRAFT_SECONDS if self._showing else _HESITATION_SECONDS))

    def _rest(self) -> None:
        self._showing = self._shown = ""
        self._thinks_until = self._next_typing = 0.0
        if self._timer:
            self._timer.cancel()
        self._timer = None

    def _plan(self, earliest: float) -> None:
        due = max(min(self._next_typing, self._next_draft if self._has_news else math.inf), earliest)
        if due < self._thinks_until and (self._timer is None or due < self._timer.when()):
            if self._timer:
                self._timer.cancel()
            self._timer = self._loop.call_at(due, lambda: self._spawn(self._show()))

    @property
    def _has_news(self) -> bool:
        return self._showing != self._shown and bool(self._showing.strip())

    async def _show(self) -> None:
        """Under the lock, so that no draft arrives after its reply."""
        able = self._transport.capabilities
        async with self._one_at_a_time:
            if (now := self._loop.time()) < self._thinks_until:
                try:
                    async with asyncio.timeout(_PATIENCE_SECONDS):
                        if self._has_news and now >= self._next_draft:
                            self._shown, self._next_draft = self._showing, now + able.draft_seconds
                            self._next_typing = now + _TYPING_SECONDS
                            *_, last = split_text(self._showing, able.max_length, able.length_unit)
                            await self._transport.draft(self._name, last)
                        elif now >= self._next_typing:
                            self._next_typing = now + _TYPING_SECONDS
                            await self._transport.typing(self._name)
                except Exception as error:  # noqa: BLE001 - these are disposable
                    pause = max(error.wait if isinstance(error, ServiceTrouble) else 0, _TYPING_SECONDS)
                    self._next_draft = self._loop.time() + pause
                    self._next_typing = self._next_draft
            if self._timer and self._timer.when() <= self._loop.time() + 0.001:
                self._timer = None
            self._plan(self._loop.time())
