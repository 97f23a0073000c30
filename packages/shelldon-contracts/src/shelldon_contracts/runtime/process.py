"""Being one of the pet's processes."""

import ctypes
import mmap
import os
import signal
import time
from collections.abc import Callable, Coroutine
from contextlib import suppress
from typing import Any

from msgspec import Struct
from setproctitle import setproctitle

from ..home import Home

libc = ctypes.CDLL(None, use_errno=True)
_PR_SET_PDEATHSIG, _M_ARENA_MAX = 1, -8
_NOTE_BYTES = 160


class Pulse:
    """An actor's sign of life, in memory that it shares with the supervisor, so a beat wakes nobody."""

    def __init__(self, hang_seconds: float) -> None:
        self.period = hang_seconds / 3
        self._memory = mmap.mmap(-1, 8 + _NOTE_BYTES)
        self._last_beat = memoryview(self._memory)[:8].cast("d")
        self.beat()

    def beat(self) -> None:
        self._last_beat[0] = time.monotonic()

    @property
    def last_beat(self) -> float:
        return self._last_beat[0]

    def leave_note(self, note: str) -> None:
        """For the supervisor to find, should this process die."""
        self._memory[8:] = note.encode()[:_NOTE_BYTES].ljust(_NOTE_BYTES)

    @property
    def note(self) -> str:
        return self._memory[8:].decode(errors="replace").strip(" \0")


class Launch(Struct, frozen=True):
    """What an entry point in the group `shelldon.actors` is called with."""

    home: Home
    pulse: Pulse
    last_words: int = 2
    """A descriptor for the stacks of a crash."""
    keepsake: int = -1
    """A file in memory, which a host finds again after a crash."""


def show_role(role: str) -> None:
    setproctitle(f"shelldon {role}")


def die_with(parent_pid: int) -> None:
    """Have the kernel kill this process when the thread that forked it ends."""
    libc.prctl(_PR_SET_PDEATHSIG, signal.SIGKILL, 0, 0, 0)
    if os.getppid() != parent_pid:
        os._exit(1)


def describe_exit(wait_status: int) -> str:
    code = os.waitstatus_to_exitcode(wait_status)
    return f"was killed by signal {-code} ({signal.strsignal(-code)})" if code < 0 else f"exited with {code}"


def close_descriptors(keep: set[int]) -> None:
    """Close all that a fork inherited, but for the standard streams and `keep`."""
    first = 3
    for kept in sorted(keep):
        os.closerange(first, kept)
        first = max(first, kept + 1)
    os.closerange(first, 2**31 - 1)


def release_free_memory() -> None:
    """Hand the C heap's free pages back to the system, where the C library can."""
    if hasattr(libc, "malloc_trim"):
        libc.malloc_trim(0)


def use_one_heap() -> None:
    """glibc would give each thread a heap of its own, whose free pages cannot all be handed back."""
    if hasattr(libc, "mallopt"):
        libc.mallopt(_M_ARENA_MAX, 1)


def run_actor(launch: Launch, main: Callable[[], Coroutine[Any, Any, None]]) -> None:
    """Run `main` with a beating pulse. SIGTERM or SIGINT cancels it."""
    import asyncio  # Helpers that need the rest of this module start 25 ms sooner without it.

    async def beating() -> None:
        loop = asyncio.get_running_loop()
        task = loop.create_task(main())
        for signal_number in (signal.SIGTERM, signal.SIGINT):
            loop.add_signal_handler(signal_number, task.cancel)
        while not task.done():
            launch.pulse.beat()
            await asyncio.wait([task], timeout=launch.pulse.period)
            release_free_memory()  # Or the heap would stay at the size of its busiest moment.
        with suppress(asyncio.CancelledError):
            task.result()

    asyncio.run(beating())
