"""What the display shows, for those who want to see it: a screenshot, the dashboard, a button."""

import asyncio
import time
from collections.abc import Callable
from contextlib import suppress
from typing import TYPE_CHECKING, Any

from shelldon_contracts.bodies.display import Frame
from shelldon_contracts.bus.envelope import Actor, Envelope
from shelldon_contracts.errors import OwnerError

from ..daemon.hub import Peer
from . import DISPLAY

if TYPE_CHECKING:
    from ..daemon.core import Core

_LINGER_SECONDS = 60.0
_CATCH_UP_SECONDS = 3.0
_FIRST_FRAME_SECONDS = 45.0


class Frames:
    def __init__(self, core: "Core") -> None:
        self.shown: Frame | None = None
        self._core = core
        self._seq = 0
        self._arrival = asyncio.Event()
        self._waiting = 0
        self._last_seen = 0.0
        self._caption_since = 0.0
        core.hub.on(Frame, self._on_frame)
        core.hub.on_leave.append(self._on_leave)

    async def frame(self, after: int = 0) -> dict[str, Any]:
        """The first frame that is newer than `after`, however long that takes."""
        after = 0 if after > _microseconds() else after  # That is from before the machine restarted.
        return self._described(await self._watch_for(lambda _: self._seq > after))

    async def screenshot(self) -> dict[str, Any]:
        """It waits a little for a change that is on its way, and for a blink to end."""
        latest = max((each.seq for each in self._core.regions.latest.values()), default=0)
        try:
            frame = await asyncio.wait_for(self._watch_for(lambda _: True), _FIRST_FRAME_SECONDS)
        except TimeoutError:
            raise OwnerError(
                "Nothing is drawn yet. A slow panel may be resting; if not, see `shelldon logs`."
            ) from None
        with suppress(TimeoutError):
            settled = self._watch_for(lambda frame: frame.drawn_to >= latest and not frame.passing)
            frame = await asyncio.wait_for(settled, _CATCH_UP_SECONDS)
        return self._described(self.shown or frame)

    def caption_in_full(self, seconds: float) -> str:
        """What a real panel has shown every character of, for at least this long."""
        has_stood = time.monotonic() - self._caption_since >= seconds
        return self.shown.caption if self.shown and self.shown.readable and has_stood else ""

    def _described(self, frame: Frame) -> dict[str, Any]:
        return {"seq": self._seq, "png": frame.png, "expression": frame.expression, "caption": frame.caption}

    async def _watch_for(self, suits: Callable[[Frame], bool]) -> Frame:
        self._waiting += 1
        self._keep_drawing()
        try:
            while not (self.shown and suits(self.shown)):
                await self._arrival.wait()
            return self.shown
        finally:
            self._waiting -= 1
            self._last_seen = time.monotonic()

    def _keep_drawing(self) -> None:
        hosts = self._core.plugins.hosts
        if DISPLAY not in hosts.more_roles:
            hosts.more_roles[DISPLAY] = ""
            hosts.update()
            asyncio.get_running_loop().call_later(_LINGER_SECONDS, self._stop_if_unseen)

    def _stop_if_unseen(self) -> None:
        watched = self._waiting and self._core.hub.peers(Actor.CONTROL)  # A query outlives one who hangs up.
        if (left := _LINGER_SECONDS - (0 if watched else time.monotonic() - self._last_seen)) > 0:
            asyncio.get_running_loop().call_later(left, self._stop_if_unseen)
        else:
            self._core.plugins.hosts.more_roles.pop(DISPLAY)
            self._core.plugins.hosts.update()

    def _on_frame(self, _: Peer, frame: Frame, __: Envelope) -> None:
        last, self.shown = self.shown, frame
        if not last or (last.caption, last.readable) != (frame.caption, frame.readable):
            self._caption_since = time.monotonic()
        if not last or (last.png, last.expression, last.caption) != (
            frame.png,
            frame.expression,
            frame.caption,
        ):
            self._seq = max(_microseconds(), self._seq + 1)
        self._arrival.set()
        self._arrival.clear()

    def _on_leave(self, peer: Peer) -> None:
        if peer.actor is Actor.DISPLAY and not self._core.hub.peer(Actor.DISPLAY):
            self.shown = None


def _microseconds() -> int:
    """It goes on rising when core restarts, and JavaScript can hold it."""
    return time.monotonic_ns() // 1000
