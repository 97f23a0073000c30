"""An event loop whose clock stands still until a test moves it."""

import asyncio
import selectors
import time
from collections.abc import Callable
from typing import Any


class _Selector(selectors.DefaultSelector):
    def __init__(self, on_idle: Callable[[float | None], None]) -> None:
        super().__init__()
        self._on_idle = on_idle

    def select(self, timeout: float | None = None) -> list[tuple[selectors.SelectorKey, int]]:
        ready = super().select(0)
        if not ready and timeout != 0:
            self._on_idle(timeout)
        return ready


class JumpingLoop(asyncio.SelectorEventLoop):
    def __init__(self) -> None:
        self._now = self._goal = 0.0
        self._in_threads = 0
        super().__init__(_Selector(self._on_idle))
        self._clock_resolution = 1e-6  # Finer than this, a timer months ahead could never come due.

    def time(self) -> float:
        return self._now

    def run_for(self, seconds: float) -> None:
        """Until nothing is left to do in that time."""
        self._goal = self._now + seconds
        self.run_forever()

    def run_in_executor(self, executor: Any, func: Callable[..., Any], *args: Any) -> asyncio.Future[Any]:  # type: ignore[override]
        def ended(_: object) -> None:
            self._in_threads -= 1

        self._in_threads += 1
        future = super().run_in_executor(executor, func, *args)
        future.add_done_callback(ended)
        return future

    def _on_idle(self, next_timer: float | None) -> None:
        if self._in_threads:
            time.sleep(0.0005)
        elif next_timer is not None and self._now + next_timer <= self._goal + 1e-6:
            self._now += next_timer
        else:
            self._now = max(self._goal, self._now)
            self.stop()
