"""One turn that tries the brain and leaves no history, for hatching."""

import asyncio

from shelldon_contracts.bodies.turns import Heard, Purpose, Result, Turn
from shelldon_contracts.bus.routing import TERMINAL_CHANNEL
from shelldon_contracts.errors import OwnerError

from ..daemon.core import Core
from ..store.inbox import Conversation
from .describe import describe_turn
from .source import Next, TurnSource


class _BrainCheck(TurnSource):
    def __init__(self, core: Core, room: str) -> None:
        self.audience = Conversation(TERMINAL_CHANNEL, room)
        self.greeting: asyncio.Future[str] = asyncio.get_running_loop().create_future()
        self._core = core

    def begin(self) -> Turn:
        return describe_turn(
            self._core, Purpose.CHAT, "check", (Heard("Hi, who are you?", self._core.now()),)
        )

    def complete(self, result: Result) -> Next:
        if result.failure:
            self.greeting.set_exception(OwnerError(result.failure.message))
        else:
            self.greeting.set_result(result.payload)
        return Next.DONE

    def worker_died(self) -> Next:
        self.greeting.set_exception(OwnerError("The worker died. See `shelldon logs`."))
        return Next.DONE


def install(core: Core) -> None:
    async def check_brain(room: str) -> str:
        check = _BrainCheck(core, room)
        core.turns.request(check)
        return await check.greeting

    core.queries.add("check-brain", check_brain)
