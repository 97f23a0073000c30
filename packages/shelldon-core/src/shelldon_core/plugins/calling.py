"""Calling into a plugin, and what becomes of the call if the plugin fails first."""

import asyncio
from collections.abc import Callable
from typing import NamedTuple

from shelldon_contracts.bodies.plugins import CallAnswer, PluginCall

from ..daemon.hub import Hub, Peer
from .facts import Condition
from .hosts import Hosts
from .registry import Registry

CALL_SECONDS = 30


class _Open(NamedTuple):
    call: PluginCall
    on_answer: Callable[[CallAnswer], None]
    timer: asyncio.TimerHandle


class Calling:
    def __init__(self, registry: Registry, hosts: Hosts, hub: Hub) -> None:
        self._registry = registry
        self._hosts = hosts
        self._open: dict[str, _Open] = {}
        self._sent_to: dict[str, Peer] = {}
        registry.on_change.append(self._review)
        hub.on_leave.append(lambda peer: self._review() if self._open else None)

    def call(
        self, call: PluginCall, on_answer: Callable[[CallAnswer], None], seconds: float = CALL_SECONDS
    ) -> None:
        """`on_answer` is called once, whatever happens. A plugin that is starting is waited for."""
        loop = asyncio.get_running_loop()
        timer = loop.call_later(seconds, self._fail, call, f"did not answer in {seconds:g} s")
        self._open[call.call_id] = _Open(call, on_answer, timer)
        loop.call_soon(self._review)

    def answered(self, answer: CallAnswer) -> None:
        self._sent_to.pop(answer.call_id, None)
        if waiting := self._open.pop(answer.call_id, None):
            waiting.timer.cancel()
            waiting.on_answer(answer)

    def _fail(self, call: PluginCall, how: str) -> None:
        self.answered(CallAnswer(call.call_id, f"The plugin {call.plugin} {how}.", is_error=True))

    def _review(self) -> None:
        for call, _, _ in list(self._open.values()):
            member, sent_to = self._registry.named(call.plugin), self._sent_to.get(call.call_id)
            peer = self._hosts.peer(member.facts.role) if member else None
            resting = member and member.condition is Condition.RESTARTING and not sent_to
            if member is None or not (member.wanted or resting):
                self._fail(call, f"is not running: {member.error.rstrip('.') if member else 'it has gone'}")
            elif sent_to and sent_to is not peer:
                self._fail(call, "was restarted before it could answer")
            elif peer and not sent_to and member.wanted:
                self._sent_to[call.call_id] = peer
                peer.send(call)
