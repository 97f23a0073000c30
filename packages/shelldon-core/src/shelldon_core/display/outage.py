"""What keeps the pet from answering, as a caption with the machine's name and address."""

import asyncio

from shelldon_contracts.bodies.brain import Completion
from shelldon_contracts.bus.envelope import Actor, Envelope

from ..daemon.core import Core
from ..daemon.hub import Peer
from ..plugins import SHARED_HOST
from ..turns.runner import OpenTurn
from . import DISPLAY
from .whereabouts import with_whereabouts

_ADDRESS_SECONDS = 30.0
_BROKER_RETURNS_SECONDS = 10.0
_GRAVE = ("disk", "config")


class Outage:
    def __init__(self, core: Core) -> None:
        self._core = core
        self._model_trouble = ""
        self._broker_overdue = False
        self._timer: asyncio.TimerHandle | None = None
        core.turns.on_fenced(Completion, self._on_completion)
        core.turns.on_change.append(self._update)
        core.problems.on_change.append(self._update)
        core.hub.on_join.append(self._on_presence)
        core.hub.on_leave.append(self._on_presence)

    def _on_completion(self, _: OpenTurn, completion: Completion, __: Envelope) -> None:
        self._model_trouble = completion.failure.message if completion.failure else ""

    def _on_presence(self, peer: Peer) -> None:
        if peer.actor in (Actor.BROKER, Actor.DISPLAY):
            self._broker_overdue = False
            self._update()
            if not self._core.hub.peer(Actor.BROKER):
                asyncio.get_running_loop().call_later(_BROKER_RETURNS_SECONDS, self._miss_broker)

    def _miss_broker(self) -> None:
        self._broker_overdue = not self._core.hub.peer(Actor.BROKER)
        self._update()

    def _cause(self) -> str:
        core = self._core
        if self._broker_overdue:
            return "My broker is not running. See `shelldon logs`."
        # While a held message is tried again, the outage stays up rather than flicker.
        if self._model_trouble and (core.turns.in_outage or (core.turns.current and core.caption.outage)):
            return f"I can't think. {self._model_trouble}"
        members = core.plugins.registry.members.values()
        transports = [f"plugin {m.facts.name}" for m in members if m.facts.role not in (SHARED_HOST, DISPLAY)]
        for subject in (*_GRAVE, *transports):
            if problem := core.problems.current.get(subject):
                words = problem.removeprefix("running: ").replace(f"{core.home.root}/", "")
                name = subject.removeprefix("plugin ")
                return words if words.startswith(name) else f"{name}: {words}"
        return ""

    def _update(self) -> None:
        cause = self._cause()
        self._core.caption.set_outage(cause and with_whereabouts(cause))
        if self._timer:
            self._timer.cancel()
        if cause and self._core.hub.peer(Actor.DISPLAY):  # The network may come up, with a new address.
            self._timer = asyncio.get_running_loop().call_later(_ADDRESS_SECONDS, self._update)
