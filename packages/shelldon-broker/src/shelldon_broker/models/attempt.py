"""One metered HTTP call to one provider, under the broker's own deadlines."""

import asyncio
from collections.abc import AsyncIterator, Callable
from contextlib import AbstractAsyncContextManager
from typing import TYPE_CHECKING, NamedTuple

import msgspec

from shelldon_contracts.bodies.brain import Completion, Delta, Job, Opaque, Progress, Provider, ToolCall
from shelldon_contracts.bodies.chat import MAX_MESSAGE_CHARS
from shelldon_contracts.runtime.logs import without_keys

from .brain import Brain
from .drafts import Draft
from .faults import Fault, Kind, classify
from .pictures import costed_size
from .spend import Usage, estimate_tokens
from .wire.anthropic_format import AnthropicExchange
from .wire.events import EventSplitter
from .wire.exchange import Stop
from .wire.openai_format import OpenAIExchange

if TYPE_CHECKING:
    from .wire.client import Client

MAX_CALL_BYTES = 1024 * 1024
_PLAUSIBLE_TOKENS = range(20_000_000)
# After the stop reason come only the usage and the stream's end, which frees the connection for reuse.
_WIND_DOWN_SECONDS = 2.0


class Caller(NamedTuple):
    """A job's way to core."""

    send: Callable[[Delta | Progress], None]
    reserved: Callable[[Provider, int], AbstractAsyncContextManager[Usage]]


class Attempt:
    def __init__(self, brain: Brain, job: Job, caller: Caller) -> None:
        self._brain = brain
        self._provider = provider = brain.provider
        self._caller = caller
        self._job = job
        self._exchange = (AnthropicExchange if provider.api == "anthropic" else OpenAIExchange)(provider, job)
        self._watched = job.stream
        self._follows_tools = bool(job.messages) and job.messages[-1].role == "tool"
        self._draft = Draft(caller.send)

    async def run(self) -> Completion:
        """The answer. Anything less raises `Fault`, or `SpendRefused`."""
        body = without_keys(self._exchange.request())
        size = costed_size(self._job, body)
        async with (
            self._brain.connected(self._caller.send) as client,
            self._caller.reserved(self._provider, size) as used,
        ):
            free = False
            try:
                await self._call(client, body)
                return self._completion()
            except Fault as fault:
                free = fault.free
                self._draft.withdraw()
                raise
            finally:
                self._draft.stop()
                if not free:
                    self._tally(used, size)

    def _tally(self, used: Usage, size: int) -> None:
        exchange = self._exchange
        counts = msgspec.structs.astuple(exchange.usage)
        reported = Usage(*(count if count in _PLAUSIBLE_TOKENS else 0 for count in counts))
        estimate = estimate_tokens(exchange.generated)
        used.input = reported.input or estimate_tokens(size)
        used.output = reported.output if exchange.stop and reported.output else max(reported.output, estimate)
        used.cache_writes = reported.cache_writes

    async def _call(self, client: "Client", body: bytes) -> None:
        deadline = asyncio.timeout(self._provider.deadline_seconds)
        try:
            async with (
                deadline,
                asyncio.timeout(self._provider.silence_seconds) as silence,
                client.post(self._exchange.path, content=body) as stream,
            ):
                await self._read(stream, silence)
        except Fault:
            raise
        except Exception as error:  # noqa: BLE001 - whatever a provider sends moves the chain on
            if self._exchange.stop:
                return
            if isinstance(error, TimeoutError):
                raise Fault(Kind.OVERDUE if deadline.expired() else Kind.SILENT) from None
            nonsense = isinstance(error, msgspec.DecodeError) and not self._exchange.generated
            raise Fault(Kind.GARBLED if nonsense else Kind.BROKEN, repr(error)) from None

    async def _read(self, stream: AsyncIterator[bytes], silence: asyncio.Timeout) -> None:
        exchange, splitter, now = self._exchange, EventSplitter(), asyncio.get_running_loop().time
        async for data in stream:
            if self._take(splitter.feed(data)):
                silence.reschedule(
                    now() + (_WIND_DOWN_SECONDS if exchange.stop else self._provider.silence_seconds)
                )
                if len(exchange.visible.text) > MAX_MESSAGE_CHARS:
                    exchange.stop = Stop.TRUNCATED
                    return
                if self._watched and not self._may_be_reasoning:
                    self._draft.show(exchange.visible.text)
        self._take(splitter.finish())
        if exchange.stop:
            return
        start = splitter.start.decode(errors="replace")
        if not start or start.startswith((":", "data:", "event:")):
            raise Fault(Kind.BROKEN, "the stream ended with no stop reason")
        kind = classify(None, start) if start.startswith("{") else Kind.BUSY
        raise Fault(Kind.GARBLED if kind is Kind.BUSY else kind, start, free=True)

    def _take(self, events: list[bytes]) -> bool:
        """Whether any of them was a sign of life."""
        alive = False
        for event in events:
            alive |= self._exchange.take(event)
        self._brain.begins_in_thought |= self._exchange.visible.began_inside
        return alive

    @property
    def _may_be_reasoning(self) -> bool:
        return self._brain.begins_in_thought and not self._exchange.visible.saw_tag

    def _completion(self) -> Completion:
        exchange = self._exchange
        if exchange.stop in (Stop.FILTERED, Stop.OVERFLOW):
            raise Fault(Kind.FILTERED if exchange.stop is Stop.FILTERED else Kind.TOO_LONG)
        truncated = exchange.stop is Stop.TRUNCATED
        text = "" if truncated and self._may_be_reasoning else exchange.visible.finish()[:MAX_MESSAGE_CHARS]
        calls, opaque = self._calls()
        if exchange.stop is Stop.DONE and text and not exchange.visible.saw_tag:
            self._brain.begins_in_thought = False
        # After its tools have run, a model may have nothing to add.
        if not text and not calls and (truncated or not self._follows_tools):
            raise Fault(Kind.OVERTHOUGHT if truncated else Kind.EMPTY)
        if calls:
            self._draft.flush()  # No final reply follows to complete it.
        return Completion(text, calls, opaque, truncated, self._provider.name)

    def _calls(self) -> tuple[tuple[ToolCall, ...], Opaque | None]:
        """These hold parts of the reply as they came, and core cuts off a broker that sends it nonsense."""
        try:
            packed = msgspec.msgpack.encode((self._exchange.tool_calls(), self._exchange.opaque()))
            if len(packed) > MAX_CALL_BYTES:
                raise Fault(Kind.BAD_CALL, "the tool calls are too large")
            return msgspec.msgpack.decode(packed, type=tuple[tuple[ToolCall, ...], Opaque | None])
        except (TypeError, OverflowError, RecursionError, msgspec.DecodeError) as error:
            raise Fault(Kind.BAD_CALL, repr(error)) from None
