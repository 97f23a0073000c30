"""Calling the model and running its tools until it has an answer, within bounds."""

from collections import Counter
from collections.abc import Sequence

import msgspec
from msgspec.structs import replace

from shelldon_contracts.bodies.brain import Completion, Job, ModelMessage, ToolCall
from shelldon_contracts.bodies.ops import READ_ONLY_OPS, Op
from shelldon_contracts.bodies.tools import MAX_RESULT_CHARS, ToolRequest, ToolResult
from shelldon_contracts.bodies.turns import Result
from shelldon_contracts.text import shorten

from .link import TurnLink
from .op_tools import is_op, parse_op

MAX_ROUNDS = 12
MAX_CALLS_PER_ROUND = 40
MAX_RESULT_CHARS_PER_TURN = 200_000
_MAX_FRUITLESS_ROUNDS = 3
_MOST_REPEATS = 3


class ToolLoop:
    def __init__(self, link: TurnLink, job: Job, resumed: tuple[ModelMessage, ...] = ()) -> None:
        self._link = link
        self._job = job
        self._steps = list(resumed)
        """This turn's calls and results."""
        self._said: list[str] = []
        self._ops: list[Op] = []
        self._made: Counter[tuple[str, str]] = Counter()
        self._last_run = ("", "")
        self._room = MAX_RESULT_CHARS_PER_TURN

    def run(self) -> Result:
        fruitless, calls, truncated = 0, self._unanswered(), False
        for rounds in range(MAX_ROUNDS + 1):
            results = self._run_round(calls, truncated)
            if len(results) < len(calls):
                return Result("\n\n".join(self._said), proposed_ops=tuple(self._ops), paused=self._storable())
            fruitless = fruitless + 1 if results and all(result.is_error for result in results) else 0
            if fruitless == _MAX_FRUITLESS_ROUNDS or rounds == MAX_ROUNDS:
                break
            job = replace(self._job, messages=(*self._job.messages, *self._steps))
            completion = self._link.ask(job, Completion)
            if completion.failure:
                return Result(failure=completion.failure)
            if (text := completion.text.strip()) and text not in self._said:
                self._said.append(text)
            calls, truncated = completion.tool_calls, completion.truncated
            if not calls:
                reply = ("\n\n".join(self._said) or "Done.") + " […]" * truncated
                return Result(reply, proposed_ops=tuple(self._ops))
            self._steps.append(
                ModelMessage("assistant", completion.text, tool_calls=calls, opaque=completion.opaque)
            )
        # What it said along the way may claim things that never happened, so that is left out.
        excuse = "I was going round in circles with my tools, so I stopped. Try asking in smaller steps?"
        return Result(excuse, proposed_ops=tuple(self._ops), unfinished=True)

    def _unanswered(self) -> tuple[ToolCall, ...]:
        answered = {step.call_id for step in self._steps}
        return tuple(call for step in self._steps for call in step.tool_calls if call.id not in answered)

    def _run_round(self, calls: Sequence[ToolCall], truncated: bool) -> list[ToolResult]:
        """In order, since one call may need another's effect. So all but ops wait behind a question."""
        results, waiting = [], False
        for place, call in enumerate(calls):
            if waiting and not is_op(call.name):
                continue
            objection = self._objection(call, place, truncated)
            result = ToolResult(call.id, objection, is_error=True) if objection else self._run(call)
            if result.question:
                waiting = True
                continue
            text = shorten(result.text, MAX_RESULT_CHARS)
            self._room -= len(text)
            self._steps.append(ModelMessage("tool", text, call_id=call.id, is_error=result.is_error))
            results.append(result)
        return results

    def _run(self, call: ToolCall) -> ToolResult:
        try:
            op = parse_op(call) if is_op(call.name) else None
        except (msgspec.DecodeError, RecursionError) as error:
            return ToolResult(call.id, f"Bad arguments: {error}. Mend them and call again.", is_error=True)
        result = self._link.ask(ToolRequest(call, op), ToolResult)
        if op is None:
            self._last_run = call.name, call.arguments
        elif not result.is_error and not isinstance(op, READ_ONLY_OPS):
            self._ops.append(op)
        return result

    def _objection(self, call: ToolCall, place: int, truncated: bool) -> str:
        this = call.name, call.arguments
        self._made[this] += 1
        if truncated:
            return "Your output was cut off by the token limit, so nothing was done. Write less."
        if place >= MAX_CALLS_PER_ROUND:
            return f"At most {MAX_CALLS_PER_ROUND} calls run at a time."
        if self._room <= 0:
            return "You have had all the output that one turn may have. Answer with what you know."
        # After another tool has run, the same call may give something new.
        if self._made[this] > (1 if is_op(call.name) or this == self._last_run else _MOST_REPEATS):
            return "You have made this very call already. Use its result, and answer."
        return ""

    def _storable(self) -> tuple[ModelMessage, ...]:
        """Without signed thinking, which no other turn may use, and without what ops were given or gave."""
        private = {
            c.id
            for step in self._steps
            for c in step.tool_calls
            if is_op(c.name) and c.name != "search_memory"
        }
        return tuple(
            replace(
                step,
                opaque=None,
                text="Done." if step.call_id in private and not step.is_error else step.text,
                tool_calls=tuple(
                    replace(c, arguments="{}") if c.id in private else c for c in step.tool_calls
                ),
            )
            for step in self._steps
        )
