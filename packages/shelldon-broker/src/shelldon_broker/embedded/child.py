"""The broker's hold on one child: its reports, its last words and its end."""

import asyncio
import logging
import os
import re
import signal
from asyncio.subprocess import DEVNULL, PIPE, Process
from collections.abc import Callable
from contextlib import suppress
from typing import Self

import msgspec

from shelldon_contracts.bodies.brain import Progress
from shelldon_contracts.errors import OwnerError
from shelldon_contracts.runtime.environment import harmless_environment, module_command
from shelldon_contracts.runtime.logs import redact
from shelldon_contracts.text import printable, shorten

from .reports import Endpoint, Refusal, Report, Step

log = logging.getLogger("shelldon.embedded")

_CHATTER_KEPT_BYTES = 8192
_LLAMA_ERROR = re.compile(r"^[\d.]+ E (.+)", re.MULTILINE)
_decode = msgspec.json.Decoder[Report](Report).decode


class Child:
    def __init__(self, process: Process) -> None:
        self._process = process
        self._killed = False
        self._serving = False
        self._ending = asyncio.create_task(self._watch())

    @classmethod
    async def start(cls, module: str, *arguments: str, environment: dict[str, str]) -> Self:
        process = await asyncio.create_subprocess_exec(
            *module_command(f"{__package__}.{module}", str(os.getpid()), *arguments),
            env=harmless_environment() | environment,
            stdin=DEVNULL,
            stdout=PIPE,
            stderr=PIPE,
            start_new_session=True,  # Ctrl-C is for the broker to act on.
        )
        return cls(process)

    @property
    def alive(self) -> bool:
        return not self._killed and self._process.returncode is None

    def kill(self) -> None:
        if self.alive:
            # Process.kill() may reap the child behind asyncio's back.
            with suppress(ProcessLookupError):
                os.kill(self._process.pid, signal.SIGKILL)
        self._killed = True

    async def finish(self, on_progress: Callable[[Progress], None]) -> None:
        """Follow a child that does one job and exits."""
        await self._follow(on_progress)
        ending = await asyncio.shield(self._ending)
        if self._process.returncode:
            raise OwnerError(ending)

    async def endpoint(self, on_progress: Callable[[Progress], None]) -> Endpoint:
        """Follow a child until it serves."""
        endpoint = await self._follow(on_progress)
        if endpoint is None:
            raise OwnerError(await asyncio.shield(self._ending))
        self._serving = True
        return endpoint

    async def _follow(self, on_progress: Callable[[Progress], None]) -> Endpoint | None:
        assert self._process.stdout
        async for line in self._process.stdout:
            match _decode(line):
                case Step(text, fraction):
                    on_progress(Progress(text, fraction))
                case Refusal(message):
                    raise OwnerError(redact(message))
                case Endpoint() as endpoint:
                    return endpoint
        return None

    async def _watch(self) -> str:
        """Swallow the child's chatter, and say how it ended."""
        assert self._process.stderr
        chatter = b""
        try:
            while more := await self._process.stderr.read(_CHATTER_KEPT_BYTES):
                chatter = (chatter + more)[-_CHATTER_KEPT_BYTES:]
            ending = _describe(await self._process.wait(), chatter.decode(errors="replace"))
        except asyncio.CancelledError:  # The broker is stopping, and its loop must see the child out.
            self.kill()
            await self._process.wait()
            raise
        if self._serving and not self._killed:
            log.warning("%s It starts again at the next call.", ending)
        return ending


def _describe(code: int, chatter: str) -> str:
    if code == -signal.SIGKILL:
        return "The embedded brain was killed, perhaps for lack of memory."
    how = f"crashed ({signal.strsignal(-code)})" if code < 0 else "stopped"
    # The first of llama.cpp's errors is the cause; a traceback has it last.
    words = _LLAMA_ERROR.findall(chatter)[:1] or chatter.strip().splitlines()[-1:]
    said = "".join(f': "{shorten(printable(redact(line.strip())), 300)}"' for line in words)
    return f"The embedded brain {how}{said}."
