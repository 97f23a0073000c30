"""Calling the model and running its tools until it has an answer, within bounds."""

from collections import Counter

import msgspec
from msgspec.structs import replace

from shelldon_contracts.bodies.brain import Completion, Job, ModelMessage, ToolCall
from shelldon_contracts.bodies.ops import READ_ONLY_OPS, Op
from shelldon_contracts.bodies.tools import ToolRequest, ToolResult
from shelldon_contracts.bodies.turns import Result

from .link import TurnLink
from .op_tools import parse_op

MAX_ROUNDS = 12
MAX_CALLS_PER_ROUND = 40
_MAX_FRUITLESS_ROUNDS = 3


class ToolLoop:
    def __init__(self, link: TurnLink, job: Job) -> None:
        self._link = link
        self._job = job
        self._said: list[str] = []
        self._ops: list[Op] = []
        self._made: Counter[tuple[str, str]] = Counter()

    def run(self) -> Result:
        fruitless = 0
        for _ in range(MAX_ROUNDS):
            completion = self._link.ask(self._job, Completion)
            if completion.failure:
                return Result(failure=completion.failure)
            if (text := completion.text.strip()) and text not in self._said:
                self._said.append(text)
            if not completion.tool_calls:
                cut = " […]" * completion.truncated
                return Result(("\n\n".join(self._said) or "Done.") + cut, proposed_ops=tuple(self._ops))
            results = [self._run(call, place, completion) for place, call in enumerate(completion.tool_calls)]
            fruitless = fruitless + 1 if all(result.is_error for result in results) else 0
            if fruitless == _MAX_FRUITLESS_ROUNDS:
                break
            self._extend(completion, results)
        # What it said along the way may claim things that never happened, so that is left out.
        excuse = "I was going round in circles with my tools, so I stopped. Try asking in smaller steps?"
        return Result(excuse, proposed_ops=tuple(self._ops), unfinished=True)

    def _extend(self, completion: Completion, results: list[ToolResult]) -> None:
        asked = ModelMessage(
            "assistant", completion.text, tool_calls=completion.tool_calls, opaque=completion.opaque
        )
        answers = (ModelMessage("tool", r.text, call_id=r.call_id, is_error=r.is_error) for r in results)
        self._job = replace(self._job, messages=(*self._job.messages, asked, *answers))

    def _run(self, call: ToolCall, place: int, completion: Completion) -> ToolResult:
        if objection := self._objection(call, place, completion):
            return ToolResult(call.id, objection, is_error=True)
        try:
            op = parse_op(call)
        except (msgspec.DecodeError, RecursionError) as error:
            return ToolResult(call.id, f"Bad arguments: {error}. Mend them and call again.", is_error=True)
        result = self._link.ask(ToolRequest(call, op), ToolResult)
        if not result.is_error and not isinstance(op, READ_ONLY_OPS):
            self._ops.append(op)
        return result

    def _objection(self, call: ToolCall, place: int, completion: Completion) -> str:
        offered = [tool.name for tool in self._job.tools]
        self._made[call.name, call.arguments] += 1
        if completion.truncated:
            return "Your output was cut off by the token limit, so nothing was done. Write less."
        if call.name not in offered:
            return f"There is no such tool. You have: {', '.join(offered) or 'none'}."
        if place >= MAX_CALLS_PER_ROUND:
            return f"At most {MAX_CALLS_PER_ROUND} calls run at a time."
        if self._made[call.name, call.arguments] > 1:
            return "You have made this very call already. Use its result, and answer."
        return ""
