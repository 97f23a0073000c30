"""Running the survey's process, and again later if it is killed."""

import asyncio
import subprocess
from collections.abc import AsyncIterator, Callable

import msgspec

from shelldon_contracts.bus.framing import MAX_FRAME_BYTES
from shelldon_contracts.home import Home
from shelldon_contracts.runtime.environment import harmless_environment, module_command

from ..supervisor.backoff import Backoff
from .facts import Facts, SurveyRequest


class Surveyor:
    def __init__(self, home: Home, try_again: Callable[[], object]) -> None:
        self.failed = False
        """The last survey did not list every plugin."""
        self._home = home
        self._try_again = try_again
        self._backoff = Backoff()

    async def survey(self, request: SurveyRequest) -> AsyncIterator[Facts]:
        helper = await asyncio.create_subprocess_exec(
            *module_command("shelldon_core.survey", str(self._home.root)),
            env=harmless_environment(),
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            limit=MAX_FRAME_BYTES,
        )
        assert helper.stdin and helper.stdout
        helper.stdin.write(msgspec.json.encode(request))
        helper.stdin.close()
        async for line in helper.stdout:
            for facts in msgspec.json.decode(line, type=list[Facts]) if line.endswith(b"\n") else ():
                yield facts
        if (status := await helper.wait()) < 0:  # It was killed, as for want of memory.
            asyncio.get_running_loop().call_later(self._backoff.delay_after(0), self._try_again)
        else:
            self._backoff = Backoff()
        self.failed = status != 0
