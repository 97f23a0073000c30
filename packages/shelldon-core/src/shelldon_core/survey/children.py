"""Running a plugin's code in children that may crash or hang, a few at a time."""

import os
import signal
from collections.abc import Callable, Iterable, Iterator
from typing import TypeVar

import msgspec

from shelldon_contracts.runtime.process import describe_exit, die_with

Item = TypeVar("Item")
_AT_ONCE = 4


def in_children(
    items: Iterable[Item], work: Callable[[Item], object], seconds: float
) -> Iterator[tuple[Item, bytes | str]]:
    """As each ends: its result as JSON, or else words for how it died."""
    waiting, parent = list(items), os.getpid()
    running: dict[int, tuple[Item, int]] = {}
    while waiting or running:
        while waiting and len(running) < _AT_ONCE:
            item, result = waiting.pop(0), os.memfd_create("result")
            if (child := os.fork()) == 0:
                try:
                    die_with(parent)
                    os.dup2(nothing := os.open(os.devnull, os.O_RDWR), 0)
                    os.dup2(nothing, 1)
                    os.dup2(nothing, 2)
                    signal.setitimer(signal.ITIMER_REAL, seconds)
                    os.write(result, msgspec.json.encode(work(item)))
                finally:
                    os._exit(0)
            running[child] = item, result
        child, status = os.wait()
        item, result = running.pop(child)
        answer = os.pread(result, 1024 * 1024, 0)
        os.close(result)
        hung = os.waitstatus_to_exitcode(status) == -signal.SIGALRM
        yield item, answer or (f"It hung for {seconds:g} s" if hung else f"It {describe_exit(status)}")
