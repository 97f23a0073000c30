"""A plugin's panel, called on one thread and with a deadline."""

import asyncio
import contextvars
from collections.abc import Callable
from concurrent.futures import Future, ThreadPoolExecutor, wait
from functools import partial

from PIL.Image import Image

from shelldon_contracts.plugin.panel import Panel

_FAREWELL_SECONDS = 8.0
"""What core and the supervisor allow between them."""
_SLOWEST_GOODBYE_SECONDS = 5.0
_SLOWER_THAN_DECLARED = 3


class Driver:
    """Make it in the plugin's task, so that what the panel prints or starts has the plugin's name."""

    def __init__(
        self, panel: Panel, patience: float, on_trouble: Callable[[str], None], on_hang: Callable[[str], None]
    ) -> None:
        self.panel = panel
        self.fault: asyncio.Future[None] = asyncio.get_running_loop().create_future()
        """It gets any error that trying again would not mend."""
        self._deadline = patience + _SLOWER_THAN_DECLARED * panel.refresh_seconds
        self._on_trouble, self._on_hang = on_trouble, on_hang
        self._context = contextvars.copy_context()
        self._thread = ThreadPoolExecutor(1, "panel")
        self._awake = self._failed = self._ended = False

    async def show(self, image: Image, *, full: bool) -> bool:
        """False if it failed."""
        self._awake = True
        return await self._call(partial(self.panel.show, image, full=full))

    async def sleep(self) -> bool:
        self._awake = False
        return await self._call(self.panel.sleep)

    @property
    def can_say_goodbye(self) -> bool:
        return not self._failed and self.panel.refresh_seconds <= _SLOWEST_GOODBYE_SECONDS

    def end(self, goodbye: Image | None) -> None:
        """It blocks, so that the signals of a pet that is stopping cannot leave the panel under power."""
        calls: list[Callable[[], None]] = [self.panel.sleep] * self._awake
        if goodbye:
            calls = [partial(self.panel.show, goodbye, full=True), self.panel.sleep]
        pending = [self._submit(call) for call in calls]
        self._ended = True
        self._thread.shutdown(wait=False)
        wait(pending, _FAREWELL_SECONDS)

    def _submit(self, call: Callable[[], None]) -> Future[BaseException | None]:
        def guarded() -> BaseException | None:
            try:
                call()
            except BaseException as error:  # noqa: BLE001 - whatever it raises is its own fault
                return error
            return None

        return self._thread.submit(self._context.run, guarded)

    async def _call(self, call: Callable[[], None]) -> bool:
        if self._ended:
            return False
        try:
            error = await asyncio.wait_for(asyncio.wrap_future(self._submit(call)), self._deadline)
        except TimeoutError:
            self._on_hang(f"Its panel did not answer for {self._deadline:.0f} s.")
            return False
        self._failed = error is not None
        if error is None or isinstance(error, OSError):
            self._on_trouble("" if error is None else str(error) or type(error).__name__)
        elif not self.fault.done():
            self.fault.set_exception(error)
        return not self._failed
