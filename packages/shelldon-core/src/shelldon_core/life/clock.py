"""The wall clock, and one alarm that follows it through jumps and suspends with no polling."""

import asyncio
import ctypes
import math
import os
import time
from collections.abc import Callable
from contextlib import suppress

from shelldon_contracts.runtime.process import libc

_ABSOLUTE_AND_CANCELLED_BY_A_JUMP = 3


class Clock:
    def __init__(self) -> None:
        self._timer: int | None = None

    def now(self) -> float:
        return time.time()

    def set_alarm(self, when: float, ring: Callable[[], None]) -> None:
        """Replaces the last alarm. It also rings whenever the clock is set."""
        if self._timer is None:
            self._timer = libc.timerfd_create(time.CLOCK_REALTIME, os.O_NONBLOCK | os.O_CLOEXEC)
        timer = self._timer

        def rang() -> None:
            with suppress(OSError):  # ECANCELED: the clock was set.
                os.read(timer, 8)
            ring()

        fraction, seconds = math.modf(max(when, 1) + 0.001)
        expiry = (ctypes.c_long * 4)(0, 0, int(seconds), int(fraction * 1e9))
        libc.timerfd_settime(timer, _ABSOLUTE_AND_CANCELLED_BY_A_JUMP, expiry, None)
        asyncio.get_running_loop().add_reader(timer, rang)
