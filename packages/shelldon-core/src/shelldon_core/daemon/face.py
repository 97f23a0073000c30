"""The face that transports show: it follows the turn."""

from shelldon_contracts.bodies.chat import Face
from shelldon_contracts.bus.envelope import Actor

from .core import Core
from .hub import Peer


def install(core: Core) -> None:
    def show(peer: Peer) -> None:
        if peer.actor is not Actor.CHAT_TRANSPORT:
            return
        if core.turns.current:
            peer.offer(Face("thinking", "@(o_o)?"))
        elif core.turns.in_outage:
            peer.offer(Face("worried", "@(;_;)"))
        else:
            peer.offer(Face("content", "@(^_^)"))

    def show_all() -> None:
        for peer in core.hub.peers(Actor.CHAT_TRANSPORT):
            show(peer)

    core.hub.on_join.append(show)
    core.turns.on_change.append(show_all)
