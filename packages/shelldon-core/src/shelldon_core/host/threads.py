"""Plugins' threads. Each belongs to the plugin that started it."""

import asyncio
import contextvars
import threading
from collections import Counter
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from typing import Any
from weakref import WeakKeyDictionary

PLUGIN = contextvars.ContextVar("plugin", default="")
OWNERS: WeakKeyDictionary[threading.Thread, str] = WeakKeyDictionary()


def current_plugin() -> str:
    return PLUGIN.get() or OWNERS.get(threading.current_thread(), "")


def live_threads() -> dict[threading.Thread, str]:
    return {thread: plugin for thread, plugin in list(OWNERS.items()) if thread.is_alive()}


def adopt_threads(loop: asyncio.AbstractEventLoop, on_start: Callable[[], None]) -> None:
    """Each plugin also gets an executor of its own, which lasts only while it has work."""
    start_thread, run_in_executor = threading.Thread.start, loop.run_in_executor
    executors: dict[str, ThreadPoolExecutor] = {}
    jobs: Counter[str] = Counter()

    def start(thread: threading.Thread) -> None:
        if plugin := current_plugin():
            OWNERS[thread] = plugin
        start_thread(thread)
        if plugin:
            loop.call_soon_threadsafe(on_start, context=contextvars.Context())

    def in_own_executor(executor: Any, *call: Any) -> Any:
        if executor or not (plugin := current_plugin()):
            return run_in_executor(executor, *call)

        def ended(_: object) -> None:
            jobs[plugin] -= 1
            if not jobs[plugin]:
                executors.pop(plugin).shutdown(wait=False)

        future = run_in_executor(executors.setdefault(plugin, ThreadPoolExecutor(4)), *call)
        jobs[plugin] += 1
        future.add_done_callback(ended)
        return future

    threading.Thread.start = start  # type: ignore[method-assign, assignment]
    loop.run_in_executor = in_own_executor  # type: ignore[method-assign, assignment]
