"""Tools on the bus: each turn is offered those within its reach, and each call is authorised here."""

import logging

import msgspec
from msgspec.structs import replace

from shelldon_contracts.bodies.brain import Job, Reach, ToolSpec
from shelldon_contracts.bodies.ops import op_name
from shelldon_contracts.bodies.tools import (
    MAX_RESULT_CHARS,
    PROPOSE_TOOL,
    READ_VAULT,
    RunTool,
    ToolOrder,
    ToolResult,
    ToolSettings,
)
from shelldon_contracts.runtime.logs import without_secrets
from shelldon_contracts.text import encodable, shorten

from ..broker import Broker
from .tool import BUILT_IN, SELF_WRITTEN, Tool, ToolBroke, ToolError, question_about, read_arguments
from .toolbox import Toolbox

log = logging.getLogger("shelldon")


class ToolService:
    def __init__(self, broker: Broker) -> None:
        self._broker = broker
        self.toolbox = Toolbox(broker.home, broker.send)
        self._offer: tuple[str | None, tuple[ToolSpec, ...]] = None, ()

    async def equip(self, job: Job, turn_id: str | None) -> Job:
        """A turn keeps its first list, since a model's signed thinking is tied to it."""
        if turn_id is None or self._offer[0] != turn_id:
            if job.reach is not Reach.NONE:
                await self.toolbox.settled()
            ops = (spec for spec in job.tools if spec.name not in self.toolbox.settings.disabled)
            within = self._within(job.reach)
            wanted = (within[name].spec for name in job.only_tools or within if name in within)
            self._offer = turn_id, (*ops, *wanted)
        return replace(job, tools=self._offer[1])

    def _within(self, reach: Reach) -> dict[str, Tool]:
        tools = self.toolbox.tools if reach is not Reach.NONE else {}
        return {name: tool for name, tool in tools.items() if reach is Reach.ALL or not tool.gated}

    async def serve(self, order: ToolOrder, turn_id: str | None) -> None:
        answer: ToolResult | RunTool
        try:
            answer = await self._answer(order)
        except ToolError as error:
            answer = ToolResult(order.call.id, _fit(str(error)), True, broke=isinstance(error, ToolBroke))
        except Exception as error:  # A worker is waiting, and must get its one answer.
            log.exception("the tool %s failed", order.call.name)
            answer = ToolResult(order.call.id, _fit(f"The tool failed: {error!r}"), is_error=True)
        self._broker.send(answer, turn_id)

    async def _answer(self, order: ToolOrder) -> ToolResult | RunTool:
        call, settings = order.call, self.toolbox.settings
        if order.op and op_name(order.op) not in settings.disabled:
            return RunTool(call, order.op)
        await self.toolbox.settled()
        if (tool := self._within(order.reach).get(call.name)) is None:
            names = ", ".join(spec.name for spec in self._offer[1])
            raise ToolError(f"There is no such tool. You have: {names or 'none'}.")
        arguments = read_arguments(call, tool.spec)
        if not order.approved and self._must_ask(tool, order):
            question = question_about(tool, arguments)
            if tool.vet:
                await tool.vet(arguments)
            return ToolResult(call.id, "", question=question)
        if tool.run is None:
            return RunTool(replace(call, arguments=msgspec.json.encode(arguments).decode()))
        return ToolResult(call.id, _fit(await tool.run(arguments)))

    def _must_ask(self, tool: Tool, order: ToolOrder) -> bool:
        name = tool.spec.name
        if order.confidential and name != READ_VAULT:
            # Only our own free tools are known to keep nothing and send nothing.
            return tool.gated or tool.origin not in (BUILT_IN, SELF_WRITTEN)
        return tool.gated and (name not in self.toolbox.settings.always or name == PROPOSE_TOOL)


def _fit(text: str) -> str:
    return shorten(encodable(without_secrets(text)), MAX_RESULT_CHARS)


def install(broker: Broker) -> None:
    service = ToolService(broker)
    broker.on(ToolSettings, lambda settings, _: service.toolbox.configure(settings))
    broker.on(ToolOrder, lambda order, turn_id: broker.start(service.serve(order, turn_id), turn_id))
    broker.job_steps.append(service.equip)
    broker.on_stop.append(service.toolbox.close)
