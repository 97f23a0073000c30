"""Core's side of the display: it is told the settings and every region, and tells what it shows."""

from shelldon_contracts.bodies.display import DisplayPlan, StateSnapshot
from shelldon_contracts.bus.envelope import Actor

from ..daemon.core import Core
from ..daemon.hub import Peer
from . import DISPLAY
from .buttons import Buttons
from .frames import Frames
from .known_panel import KnownPanel, remember_panel
from .outage import Outage


def install(core: Core) -> None:
    frames = Frames(core)
    Buttons(core, frames)
    Outage(core)
    registry = core.plugins.registry

    def brief(peer: Peer) -> None:
        if peer.actor is Actor.DISPLAY:
            core.reflexes.settle()
            peer.send(DisplayPlan(core.settings.display, core.settings.pet.name))
            for snapshot in core.regions.latest.values():
                peer.send(snapshot)

    def pass_on(snapshot: StateSnapshot) -> None:
        if peer := core.hub.peer(Actor.DISPLAY):
            peer.send(snapshot)

    def on_reload() -> None:
        core.caption.recheck()
        for peer in core.hub.peers(Actor.DISPLAY):
            brief(peer)

    def on_plugins() -> None:
        drivers = [member.facts for member in registry.admitted() if member.facts.role == DISPLAY]
        if registry.surveyed and not registry.safe_mode:
            known = (KnownPanel(d.source, registry.table_of(d), core.settings.display) for d in drivers)
            remember_panel(core.home, next(known, None))

    def on_turn() -> None:
        turn = core.turns.current
        if turn and turn.source.audience and turn.source.audience.private:
            core.caption.show("")  # The last answer must not pass for this one.

    core.hub.on_join.append(brief)
    core.regions.on_change.append(pass_on)
    core.on_reload.append(on_reload)
    core.turns.on_change.append(on_turn)
    core.outbox.on_tell = core.caption.show
    registry.on_change.append(on_plugins)
    core.queries.add("frame", frames.frame)
    core.queries.add("screenshot", frames.screenshot)
