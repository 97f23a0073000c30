"""Running one turn at a time behind its fence: whatever comes with another `turn_id` is dropped."""

import asyncio
import logging
from collections import Counter
from collections.abc import Callable
from typing import TypeVar

from msgspec.structs import replace

from shelldon_contracts.bodies.brain import Completion, Delta, Job, Progress, ToolCall
from shelldon_contracts.bodies.chat import Activity, Draft
from shelldon_contracts.bodies.ops import Op
from shelldon_contracts.bodies.turns import CancelJob, CloseTurn, Purpose, Question, Result, Turn, WorkerEnded
from shelldon_contracts.bus.envelope import Actor, Envelope, new_id
from shelldon_contracts.bus.routing import FORK_SERVER_CHANNEL

from ..daemon.hub import Hub, Peer
from ..daemon.outbox import Outbox
from ..store.database import StorageError
from .arbiter import Arbiter
from .source import Next, TurnSource

log = logging.getLogger("shelldon")

_DISK_RETRY_SECONDS = 2.0
_ABSENCE_NOTICE_SECONDS = 10.0

Body = TypeVar("Body")


class OpenTurn:
    def __init__(self, source: TurnSource, description: Turn, fork_server: Peer, broker: Peer) -> None:
        self.id = new_id()
        self.description = description
        self.staged: list[Op] = []
        """The ops that core has validated."""
        self.source = source
        self.fork_server = fork_server
        self.broker = broker
        self.worker: Peer | None = None
        self.waits_on_broker = False
        self.call: ToolCall | None = None
        """The one that is under way."""
        self.calls_made: Counter[tuple[str, str]] = Counter()
        self.question: Question | None = None
        self.confidential = description.confidential


class TurnRunner:
    def __init__(self, hub: Hub, outbox: Outbox, hang_seconds: Callable[[], float]) -> None:
        self.current: OpenTurn | None = None
        self.answered = 0
        """How many turns a model has seen through."""
        self.on_change: list[Callable[[], None]] = []
        self._closed = False
        self._hub = hub
        self._outbox = outbox
        self._hang_seconds = hang_seconds
        self._arbiter: Arbiter[TurnSource] = Arbiter()
        self._timers: dict[str, asyncio.TimerHandle] = {}
        self.on_fenced(Job, self._on_job)
        self.on_fenced(Delta, self._on_delta)
        self.on_fenced(Progress, lambda turn, body, _: self.show(turn.source, body.text, body.fraction))
        self.on_fenced(Completion, self.answer_worker)
        self.on_fenced(Result, self._on_result)
        self.on_fenced(WorkerEnded, lambda turn, body, _: self._lose_worker(turn, body.cause))
        hub.on_join.append(self._on_join)
        hub.on_leave.append(self._on_leave)

    @property
    def in_outage(self) -> bool:
        return self._arbiter.has_held

    def on_fenced(self, body_type: type[Body], handler: Callable[[OpenTurn, Body, Envelope], None]) -> None:
        """Handle a kind only when it belongs to the open turn."""

        def fenced(peer: Peer, body: Body, envelope: Envelope) -> None:
            if (turn := self.current) and envelope.turn_id == turn.id:
                if peer.actor is Actor.WORKER and not peer.channel:
                    turn.worker = peer
                handler(turn, body, envelope)

        self._hub.on(body_type, fenced)

    def request(self, source: TurnSource) -> None:
        self._arbiter.request(source, by_person=source.by_person)
        if self.current and self._arbiter.should_yield:
            self._interrupt(self.current, Next.AGAIN)
        self._start_next()
        if self._arbiter.running is None and source.audience:
            self._set_timer("absence", _ABSENCE_NOTICE_SECONDS, lambda: self._explain_absence(source))

    def cancel(self, source: TurnSource) -> None:
        self._arbiter.withdraw(source)
        if self.current and self.current.source == source:
            self._interrupt(self.current, Next.DONE)
        elif self._arbiter.running == source:  # Its result was waiting for the disk.
            self._advance(Next.DONE)

    def restart_own_turn(self) -> None:
        if self.current and self.current.description.purpose is not Purpose.CHAT:
            self._interrupt(self.current, Next.AGAIN)

    def close(self) -> None:
        self._closed = True
        for name in list(self._timers):
            self._cancel_timer(name)

    def retry_held(self) -> None:
        """Let the oldest held turn find out whether a model is back."""
        self._arbiter.release(oldest_only=True)
        self._start_next()

    def show(self, source: TurnSource, text: str = "", fraction: float | None = None) -> None:
        if audience := source.audience:
            self._outbox.show(Activity(audience.channel, audience.room, text, fraction))

    def ask_broker(self, turn: OpenTurn, envelope: Envelope) -> None:
        """While the worker waits for the broker, the broker's deadlines rule."""
        turn.waits_on_broker = True
        self._cancel_timer("turn")
        turn.broker.forward(envelope)

    def answer_worker(self, turn: OpenTurn, _: object, envelope: Envelope) -> None:
        turn.waits_on_broker = False
        self._watch_worker(turn)
        if turn.worker:
            turn.worker.forward(envelope)

    def _start_next(self) -> None:
        fork_server, broker = self._hub.peer(Actor.WORKER, FORK_SERVER_CHANNEL), self._hub.peer(Actor.BROKER)
        while not self._closed and fork_server and broker and (source := self._arbiter.start_next()):
            if (description := source.begin()) is None:
                self._arbiter.finish()
                continue
            self.current = OpenTurn(source, description, fork_server, broker)
            fork_server.send(description, self.current.id)
            self._cancel_timer("absence")
            self._watch_worker(self.current)
            self.show(source)
            self._announce()

    def _watch_worker(self, turn: OpenTurn) -> None:
        self._set_timer("turn", self._hang_seconds(), lambda: self._lose_worker(turn, "the worker hung"))

    def _on_job(self, turn: OpenTurn, _: Job, envelope: Envelope) -> None:
        self.ask_broker(turn, envelope)

    def _on_delta(self, turn: OpenTurn, delta: Delta, _: Envelope) -> None:
        if audience := turn.source.audience:
            self._outbox.show(
                Draft(audience.channel, audience.room, delta.attempt, delta.text, turn.confidential)
            )

    def _on_result(self, turn: OpenTurn, result: Result, _: Envelope) -> None:
        self.current = None
        result = replace(
            result,
            proposed_ops=tuple(op for op in turn.staged if op in result.proposed_ops),
            question=turn.question,
            confidential=turn.confidential,
        )
        if turn.description.act:
            pass  # It may have another chain, and so says nothing of the pet's own.
        elif result.failure is None:
            self.answered += 1
            self._arbiter.release()
        else:
            self._set_timer("held", max(result.failure.retry_seconds, 1.0), self.retry_held)
        self._store_ending(turn.source, lambda: turn.source.complete(result))

    def _lose_worker(self, turn: OpenTurn, cause: str) -> None:
        log.error("a turn failed: %s", cause)
        self._close(turn)
        self._store_ending(turn.source, turn.source.worker_died)

    def _store_ending(self, source: TurnSource, ending: Callable[[], Next]) -> None:
        """On a full disk the ending, which has been paid for, waits here until it can be stored."""
        try:
            verdict = ending()
        except StorageError as error:
            self.show(source, f"{error} Your answer is waiting.")
            self._set_timer("turn", _DISK_RETRY_SECONDS, lambda: self._store_ending(source, ending))
        else:
            self._advance(verdict)

    def _interrupt(self, turn: OpenTurn, verdict: Next) -> None:
        self._close(turn)
        self._advance(verdict)

    def _close(self, turn: OpenTurn) -> None:
        self.current = None
        turn.fork_server.send(CloseTurn(), turn.id)
        if turn.waits_on_broker:
            turn.broker.send(CancelJob(), turn.id)
        if audience := turn.source.audience:
            self._outbox.show(Draft(audience.channel, audience.room, attempt=turn.id, text=""))

    def _advance(self, verdict: Next) -> None:
        self._cancel_timer("turn")
        {Next.DONE: self._arbiter.finish, Next.AGAIN: self._arbiter.retry, Next.HOLD: self._arbiter.hold}[
            verdict
        ]()
        if self._arbiter.has_held and "held" not in self._timers:
            self._arbiter.release(oldest_only=True)
        self._start_next()
        if self.current is None:
            self._announce()

    def _on_join(self, peer: Peer) -> None:
        if peer.actor is Actor.BROKER:
            self.retry_held()
        elif peer.channel == FORK_SERVER_CHANNEL:
            self._start_next()

    def _on_leave(self, peer: Peer) -> None:
        if self.current and peer in (self.current.fork_server, self.current.broker):
            self._interrupt(self.current, Next.AGAIN)

    def _explain_absence(self, source: TurnSource) -> None:
        missing = "fork-server" if self._hub.peer(Actor.BROKER) else "broker"
        self.show(source, f"My {missing} is not running. Your message is safe, and waits for it.")

    def _announce(self) -> None:
        for listener in self.on_change:
            listener()

    def _set_timer(self, name: str, seconds: float, action: Callable[[], None]) -> None:
        def fire() -> None:
            del self._timers[name]
            action()

        self._cancel_timer(name)
        self._timers[name] = asyncio.get_running_loop().call_later(seconds, fire)

    def _cancel_timer(self, name: str) -> None:
        if timer := self._timers.pop(name, None):
            timer.cancel()
