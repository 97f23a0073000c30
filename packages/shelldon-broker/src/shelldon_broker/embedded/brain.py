"""Loading the embedded brain when it is wanted, and unloading it when it is not."""

import asyncio
import logging
from collections.abc import AsyncIterator, Callable
from contextlib import asynccontextmanager
from pathlib import Path

from shelldon_contracts.bodies.brain import Progress, Provider
from shelldon_contracts.errors import OwnerError
from shelldon_contracts.home import Home
from shelldon_contracts.runtime.secrets import fetch_secrets

from . import needs, starter
from .child import Child
from .reports import Endpoint

__all__ = ["EmbeddedBrain", "Endpoint"]

log = logging.getLogger("shelldon.embedded")

_OTHER_CHOICES = "For another brain, run `shelldon init` to paste a key or use Ollama."


class EmbeddedBrain:
    def __init__(self, home: Home, provider: Provider) -> None:
        self._home = home
        self._provider = provider
        self._child: Child | None = None
        self._loading: asyncio.Task[Endpoint | OwnerError] | None = None
        self._progress: Progress | None = None
        self._callers: list[Callable[[Progress], object]] = []
        self._idle_timer: asyncio.TimerHandle | None = None

    @asynccontextmanager
    async def serving(self, on_progress: Callable[[Progress], object]) -> AsyncIterator[Endpoint]:
        """Keep the model loaded for one call. Raises `OwnerError` if it cannot be."""
        self._callers.append(on_progress)
        self._reset_idle_timer()
        try:
            if self._loading is None or (self._loading.done() and not (self._child and self._child.alive)):
                self._loading = asyncio.create_task(self._load())
                self._loading.add_done_callback(lambda _: self._reset_idle_timer())
            elif self._progress:
                on_progress(self._progress)
            loading = self._loading
            await asyncio.wait([loading])  # Unlike a plain await, this leaves it running if we are cancelled.
            if loading.cancelled():
                raise OwnerError("The embedded brain was stopped while it loaded. Try again.")
            if isinstance(outcome := loading.result(), OwnerError):
                raise outcome
            yield outcome
        finally:
            self._callers.remove(on_progress)
            self._reset_idle_timer()

    def close(self) -> None:
        """End the child, whatever it is doing. The next call starts another."""
        if self._loading:
            self._loading.cancel()
        if self._child:
            self._child.kill()
        self._loading = self._child = self._progress = None
        self._reset_idle_timer()

    def _reset_idle_timer(self) -> None:
        if self._idle_timer:
            self._idle_timer.cancel()
            self._idle_timer = None
        if self._loading and self._loading.done() and not self._callers:
            self._idle_timer = self._loading.get_loop().call_later(self._provider.idle_seconds, self.close)

    def _tell(self, progress: Progress) -> None:
        self._progress = progress
        for on_progress in self._callers:
            on_progress(progress)

    async def _load(self) -> Endpoint | OwnerError:
        """A failure is returned, not raised, as every caller may have left by then."""
        try:
            return await self._serve(await self._model_file())
        except (OwnerError, OSError) as error:
            if self._child:
                self._child.kill()
            trouble = error if isinstance(error, OwnerError) else f"The embedded brain cannot start: {error}."
            if not self._callers:
                log.warning("%s", trouble)
            return OwnerError(f"{trouble} {_OTHER_CHOICES}")
        finally:
            self._progress = None

    async def _model_file(self) -> Path:
        own = self._provider.model
        path = Path(own) if own else starter.path()
        needs.check_memory(needs.gguf_size(path) if own else starter.GGUF_BYTES)
        needs.check_extra()
        if not own and not path.exists():
            self._tell(Progress("Fetching the starter model"))
            settings = await asyncio.to_thread(fetch_secrets, self._home, starter.DOWNLOAD_VARIABLES)
            self._child = await Child.start("fetch", str(path), environment=settings)
            await self._child.finish(self._tell)
        return path

    async def _serve(self, path: Path) -> Endpoint:
        self._tell(Progress("Loading the embedded brain"))
        size = "tiny" if self._provider.tiny else "full"
        self._child = await Child.start("server", str(path), size, environment={})
        try:
            return await self._child.endpoint(self._tell)
        except OwnerError as error:
            remedy = "Try another GGUF file." if self._provider.model else "Delete it to get a fresh copy."
            raise OwnerError(f"{path} could not be loaded. {error} {remedy}") from None
