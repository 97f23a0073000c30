"""From the regions' latest snapshots to frames, on the panel at the pace that its care allows."""

import asyncio
import math
from collections.abc import Callable
from contextlib import suppress

from PIL.Image import Image

from shelldon_contracts.bodies.display import DisplayPlan, DisplaySettings, Frame, Region, StateSnapshot
from shelldon_contracts.home import Home
from shelldon_contracts.plugin.panel import Care
from shelldon_contracts.runtime.process import release_free_memory

from .care import Caretaker, Step
from .driver import Driver
from .fonts import close_fonts
from .painter import Painter, as_png
from .wear import care_of, hand_over_care, resume_care

_FIDGETS = {"blink": 0.15, "left": 1.0, "right": 1.0}
"""How many seconds each is held."""
_ROUND = ("blink", "right", "blink", "blink", "left")


class Compositor:
    def __init__(self, home: Home) -> None:
        self._home = home
        self._plan = DisplayPlan(DisplaySettings(), "")
        self._snapshots: dict[Region, StateSnapshot] = {}
        self._driver: Driver | None = None
        self._caretaker = Caretaker(Care.none())
        self._painter = Painter(home, self._plan.settings)
        self._on_panel: Image | None = None
        self._sent: Frame | None = None
        self._changed_at: float | None = None
        self._news = asyncio.Event()
        self._now = asyncio.get_running_loop().time

    def take(self, body: object) -> None:
        if isinstance(body, DisplayPlan):
            self._plan = body
            self._fit()
        elif isinstance(body, StateSnapshot):
            last = self._snapshots.get(body.region)
            if last is None or body.seq > last.seq:
                self._snapshots[body.region] = body
                self._note_change()

    def attach(self, driver: Driver | None) -> None:
        self._driver, self._on_panel = driver, None
        self._caretaker = resume_care(self._home, driver.panel.care) if driver else Caretaker(Care.none())
        self._fit()

    def detach(self, *, farewell: bool) -> None:
        if driver := self._driver:
            caretaker, painter, goodbye = self._caretaker, self._painter, None
            if farewell and driver.can_say_goodbye and (self._on_panel or caretaker.has_room(self._now())):
                caretaker.refresh(self._now(), Step.REDRAW)
                goodbye = painter.for_panel(painter.goodbye(self._plan.pet_name))
            hand_over_care(self._home, caretaker)
            driver.end(goodbye)
        self.attach(None)

    def _fit(self) -> None:
        settings, panel = self._plan.settings, self._driver.panel if self._driver else None
        self._painter = Painter(self._home, settings, panel)
        if panel and self._plan.pet_name:
            self._caretaker.change_care(care_of(panel, settings), self._now())
        self._note_change()

    def _note_change(self) -> None:
        if self._changed_at is None and self._plan.pet_name:  # With no plan, it could be upside down.
            self._changed_at = self._now()
            self._news.set()

    async def run(self, send: Callable[[Frame], None]) -> None:
        self._send = send
        while True:
            self._news.clear()
            lively = self._plan.settings.blinks and self._painter.can_fidget(self._text(Region.FACE))
            when, step = self._caretaker.next_step(self._changed_at, lively=lively)
            if when > self._now():
                await self._await_news(when - self._now())
            elif step is Step.SLEEP:
                self._caretaker.slept()
                if self._driver:
                    await self._driver.sleep()
                close_fonts()
                release_free_memory()
            elif step is Step.FIDGET:
                await self._fidget()
            else:
                await self._present(step)

    async def _await_news(self, seconds: float) -> None:
        with suppress(TimeoutError):
            await asyncio.wait_for(self._news.wait(), None if seconds == math.inf else seconds)

    async def _fidget(self) -> None:
        fidget = _ROUND[self._caretaker.fidgets % len(_ROUND)]
        self._caretaker.fidgets += 1
        await self._present(Step.FIDGET, fidget)
        await self._await_news(_FIDGETS[fidget])
        await self._present(Step.FIDGET if self._changed_at is None else Step.SHOW)

    async def _present(self, step: Step, fidget: str = "") -> None:
        self._changed_at = None
        driver, caretaker, painter = self._driver, self._caretaker, self._painter
        contents = {r: each.content for r, each in self._snapshots.items() if each.content is not None}
        drawn_to = max((each.seq for each in self._snapshots.values()), default=0)
        face, caption = self._text(Region.FACE) or "content", self._text(Region.CAPTION)
        canvas, whole = painter.paint(contents, fidget)
        image = painter.for_panel(canvas)
        # A fidget is counted even if it changes nothing, or the next would be due at once.
        if step is Step.REDRAW or ((fidget or image != self._on_panel) and not caretaker.failures):
            full, same = caretaker.refresh(self._now(), step), image == self._on_panel and bool(fidget)
            if not driver or same or await driver.show(image.copy(), full=full):
                caretaker.failures = 0
                self._on_panel = image if driver is self._driver else None
            else:
                caretaker.failed(self._now())
        readable = whole and driver is not None and not caretaker.failures
        frame = Frame(as_png(painter.upright(canvas)), face, caption, drawn_to, readable, bool(fidget))
        if frame != self._sent:
            self._sent = frame
            self._send(frame)

    def _text(self, region: Region) -> str:
        content = self._snapshots[region].content if region in self._snapshots else None
        return content if isinstance(content, str) else ""
