"""Knowing whose code is running, so that whatever goes wrong has a name.

Each callback of the event loop runs in its plugin's context. Around it the host notes the name in memory that
the supervisor can read after a crash, sets an alarm whose default action ends the process, and counts the
time and memory taken.
"""

import asyncio
import contextvars
import faulthandler
import gc
import logging
import mmap
import os
import signal
import sys
import threading
import time
import weakref
from collections import Counter, defaultdict
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any, NoReturn
from weakref import WeakSet

from shelldon_contracts.runtime.process import Launch

from .threads import OWNERS, PLUGIN, adopt_threads, current_plugin, live_threads

log = logging.getLogger("shelldon")
_MAX_TASKS, _MAX_THREADS = 2000, 32


class Account:
    def __init__(self) -> None:
        self.tasks: WeakSet[asyncio.Task[Any]] = WeakSet()
        self.pages = 0
        self.cpu = 0.0
        self.since = time.monotonic()


class Watch:
    def __init__(self, launch: Launch, on_failure: Callable[[str, BaseException], None]) -> None:
        self.stall_seconds, self.memory_mb = 5.0, 64
        self.most_cpu = 0.5
        """Over two stalls' length. Waiting for the processor counts, so a busy machine hides no spinning."""
        self._pulse = launch.pulse
        self._on_failure = on_failure
        self._accounts: dict[str, Account] = defaultdict(Account)
        self._loop = loop = asyncio.get_running_loop()
        self._statm = os.open("/proc/self/statm", os.O_RDONLY)
        self._pages_seen = self._pages()
        self._idle_note = ""
        self._no_plugin = contextvars.Context()
        self._thread_cpu: dict[threading.Thread, float] = {}
        self._thread_check: asyncio.TimerHandle | None = None
        faulthandler.enable(launch.last_words)
        faulthandler.register(signal.SIGALRM, launch.last_words, chain=True)
        run_handle = self._run_unwatched = asyncio.Handle._run
        self._exit = os._exit

        def run(handle: Any) -> None:
            if plugin := handle._context.get(PLUGIN):
                self._account_for(plugin, lambda: run_handle(handle))
            else:
                run_handle(handle)

        def signed_exit(status: int) -> NoReturn:
            if os.getpid() == host:
                self._pulse.leave_note(current_plugin())
            self._exit(status)

        host = os.getpid()
        asyncio.Handle._run = run  # type: ignore[method-assign, assignment]
        os._exit = signed_exit
        adopt_threads(loop, self._watch_threads)
        loop.set_task_factory(self._new_task)
        loop.set_exception_handler(self._on_stray_failure)
        threading.excepthook = self._on_thread_failure

    def leave_to(self, plugin: str) -> None:
        """Alone in its process, it answers for all of it, and its callbacks need no watching one by one."""
        asyncio.Handle._run = self._run_unwatched  # type: ignore[method-assign]
        OWNERS[threading.main_thread()] = plugin
        self._watch_threads()

    def has_threads(self, plugin: str) -> bool:
        return any(
            owner == plugin and thread is not threading.main_thread()
            for thread, owner in live_threads().items()
        )

    def context_of(self, plugin: str) -> contextvars.Context:
        context = contextvars.Context()
        context.run(PLUGIN.set, plugin)
        return context

    @contextmanager
    def importing(self, plugin: str) -> Iterator[None]:
        """An import gets longer, and what it takes is not a leak."""
        token = PLUGIN.set(plugin)
        self._pulse.leave_note(plugin)
        signal.setitimer(signal.ITIMER_REAL, self.stall_seconds * 4)
        try:
            yield
        finally:
            signal.setitimer(signal.ITIMER_REAL, 0)
            self._pulse.leave_note(self._idle_note)
            self._pulse.beat()
            self._pages_seen = self._pages()
            PLUGIN.reset(token)

    def tasks_of(self, plugin: str) -> list[asyncio.Task[Any]]:
        return [task for task in self._accounts[plugin].tasks if not task.done()]

    def _account_for(self, plugin: str, step: Callable[[], None]) -> None:
        began, account, pages, modules = (
            time.monotonic(),
            self._accounts[plugin],
            self._pages(),
            len(sys.modules),
        )
        self._pulse.leave_note(plugin)
        signal.setitimer(signal.ITIMER_REAL, self.stall_seconds)
        try:
            step()
        except (SystemExit, KeyboardInterrupt) as error:
            self._on_failure(plugin, error)
        signal.setitimer(signal.ITIMER_REAL, 0)
        self._pulse.leave_note(self._idle_note)
        grown = self._pages() - pages
        self._pages_seen += grown
        if len(sys.modules) == modules:  # A late import is neither a leak nor a spin.
            self._charge(plugin, account, time.monotonic() - began, grown)

    def _charge(self, plugin: str, account: Account, cpu: float, pages: int) -> None:
        account.pages = max(account.pages + pages, 0)
        account.cpu += cpu
        if account.pages * mmap.PAGESIZE > self.memory_mb << 20:
            self.give_up(plugin, f"It took more than {self.memory_mb} MB of memory.")
        if len(account.tasks) > _MAX_TASKS:
            self.give_up(plugin, f"It started more than {_MAX_TASKS} tasks.")
        if (elapsed := time.monotonic() - account.since) > 2 * self.stall_seconds:
            if account.cpu > self.most_cpu * elapsed:
                self.give_up(plugin, f"It kept the processor busy for {elapsed:.0f} s.")
            account.cpu, account.since = 0.0, time.monotonic()

    def _watch_threads(self) -> None:
        owners = Counter(live_threads().values())
        self._idle_note = f"?{next(iter(owners))}" if len(owners) == 1 else ""
        self._pulse.leave_note(self._idle_note)
        for plugin in (plugin for plugin, count in owners.items() if count > _MAX_THREADS):
            self.give_up(plugin, f"It started more than {_MAX_THREADS} threads.")
        if owners and self._thread_check is None:
            self._thread_check = self._loop.call_later(
                min(2 * self.stall_seconds, 20), self._charge_threads, context=contextvars.Context()
            )

    def _charge_threads(self) -> None:
        """Memory that no callback took is put down to the plugin whose threads were busiest."""
        used: dict[str, float] = defaultdict(float)
        before, self._thread_cpu = self._thread_cpu, {}
        for thread, plugin in live_threads().items():
            with suppress(OSError):
                ticks = Path(f"/proc/self/task/{thread.native_id}/schedstat").read_text().split()[:2]
                self._thread_cpu[thread] = sum(map(int, ticks)) / 1e9
                used[plugin] += self._thread_cpu[thread] - before.get(thread, 0)
        grown, self._pages_seen = self._pages() - self._pages_seen, self._pages()
        for plugin, cpu in used.items():
            self._charge(plugin, self._accounts[plugin], cpu, grown * (cpu == max(used.values())))
        self._thread_check = None
        self._watch_threads()

    def give_up(self, plugin: str, why: str) -> NoReturn:
        """Only the end of the process takes back memory or stops a thread."""
        self._pulse.leave_note(f"{plugin}:{why}")
        self._exit(1)

    def end_blameless(self) -> NoReturn:
        self._pulse.leave_note("")
        self._exit(0)

    def _pages(self) -> int:
        _, resident, shared, *_ = os.pread(self._statm, 100, 0).split()
        return int(resident) - int(shared)

    def _new_task(self, loop: asyncio.AbstractEventLoop, work: Any, **options: Any) -> asyncio.Task[Any]:
        task = asyncio.Task(work, loop=loop, **options)
        context = options.get("context")
        if plugin := PLUGIN.get() if context is None else context.get(PLUGIN):
            self._accounts[plugin].tasks.add(task)
            task.plugin = plugin  # type: ignore[attr-defined]
            task.add_done_callback(self._on_task_end, context=self._no_plugin)
        return task

    def _on_task_end(self, task: asyncio.Task[Any]) -> None:
        """A failure that is held in a variable may yet be awaited, so it is only logged."""

        def mention(held: "weakref.ref[asyncio.Task[Any]]") -> None:
            gc.collect()  # One that nobody holds is reported as it goes.
            if (failed := held()) and failed._log_traceback:
                log.error("plugin %s: a task failed, unawaited", failed.plugin, exc_info=failed.exception())  # type: ignore[attr-defined]

        if task._log_traceback:
            self._loop.call_later(1, mention, weakref.ref(task))

    def _on_stray_failure(self, loop: asyncio.AbstractEventLoop, details: dict[str, Any]) -> None:
        """From a callback, or from a task that nobody awaited."""
        error, handle, task = details.get("exception"), details.get("handle"), details.get("future")
        plugin = handle._context.get(PLUGIN) if handle else getattr(task, "plugin", "")
        if error and plugin:
            self._on_failure(plugin, error)
        else:
            loop.default_exception_handler(details)

    def _on_thread_failure(self, details: threading.ExceptHookArgs) -> None:
        if details.exc_value and details.exc_type is not SystemExit:
            self._loop.call_soon_threadsafe(self._on_failure, current_plugin(), details.exc_value)
