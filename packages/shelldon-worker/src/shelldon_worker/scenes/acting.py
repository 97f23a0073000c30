"""An act is an ordinary tool loop, held to the calls that the governor has left for it."""

import msgspec

from shelldon_contracts.bodies.brain import Cause, Completion, Job
from shelldon_contracts.bodies.scenes import Act, Happening
from shelldon_contracts.bodies.turns import Result
from shelldon_contracts.bus.envelope import AnyBody

from ..link import Reply, TurnLink
from ..tool_loop import ToolLoop
from .context import ContextBuilder
from .parsing import fallback, parse_reply


class _OutOfCalls(Exception):
    pass


class _RationedLink(TurnLink):
    def __init__(self, link: TurnLink, calls: int) -> None:
        self.last = Completion()
        self._link = link
        self._calls = calls

    def ask(self, body: AnyBody, reply_type: type[Reply]) -> Reply:
        if not self._calls:  # Nor is a tool run whose result no model would read.
            raise _OutOfCalls
        self._calls -= isinstance(body, Job)
        reply = self._link.ask(body, reply_type)
        if isinstance(reply, Completion):
            self.last = reply
        return reply


def perform(act: Act, language: str, link: TurnLink) -> Result:
    rationed = _RationedLink(link, act.max_calls)
    try:
        result = ToolLoop(rationed, ContextBuilder(act, language).job()).run()
    except _OutOfCalls:
        return _result(fallback("out-of-calls"))
    if failure := result.failure:
        # Waiting would cure neither of these, so the scene goes on.
        if failure.fruitless or failure.cause is Cause.REJECTED:
            return _result(fallback("empty" if failure.fruitless else "refused"))
        return result
    return _result(parse_reply(rationed.last.text, act, truncated=rationed.last.truncated))


def _result(happening: Happening) -> Result:
    return Result(msgspec.json.encode(happening).decode())
