"""Doing what plugins ask."""

from contextlib import suppress
from functools import partial

from msgspec.structs import replace

from shelldon_contracts.bodies import plugins as wire
from shelldon_contracts.bodies.display import CORES_REGIONS, Region
from shelldon_contracts.bodies.events import BatteryChanged, Event
from shelldon_contracts.bodies.ops import SetFace
from shelldon_contracts.bodies.turns import Turn
from shelldon_contracts.bus.envelope import Envelope
from shelldon_contracts.text import printable

from ..daemon.core import Core
from ..daemon.hub import Peer
from ..life.budget import quiet_until
from ..life.thoughts import Thought
from ..store.database import StorageError
from ..turns.ops import Occasion
from . import channel_of
from .facts import Condition
from .registry import Member

_WISH_SECONDS = 30 * 60


class _AskedThought(Thought):
    def __init__(self, core: Core, asked_at: float, reason: str) -> None:
        super().__init__(core)
        self._asked_at, self._reason = asked_at, reason

    def is_worthwhile(self) -> bool:
        return self._core.now() - self._asked_at < _WISH_SECONDS and super().is_worthwhile()

    def describe(self) -> Turn:
        turn = super().describe()
        return replace(turn, context=(*turn.context, f"You have just noticed: {self._reason}"))


def install(core: Core) -> None:
    registry = core.plugins.registry
    context: dict[str, str] = {}
    gauges: dict[str, str] = {}
    """The plugins that have read the battery, and the trouble that each had then."""

    def on_action(peer: Peer, body: wire.PluginAction, _: Envelope) -> None:
        member = registry.named(body.plugin)
        if member and channel_of(member.facts.role) == peer.channel:
            with suppress(StorageError):  # `status` shows a full disk.
                perform(member, body.action)

    def perform(member: Member, action: wire.Action) -> None:
        facts = member.facts
        match action:
            case wire.Draw(region, content) if region in facts.regions:
                core.regions.put(facts.regions[region], content)
            case wire.Emit(data) if Event(data).key in facts.emits:
                core.events.emit(data)
                if isinstance(data, BatteryChanged):
                    gauges[facts.name] = member.error
            case wire.Nudge(valence, arousal, energy, face):
                core.reflexes.nudge(valence, arousal, energy)
                if face:
                    core.ops.apply([SetFace(face)], Occasion(facts.name))
            case wire.Tell(casual=True) if core.scheduler.is_hushed or quiet_until(
                core.settings.life, core.local_now()
            ):
                pass
            case wire.Tell(text, stale_after):
                core.outbox.tell_owner(text, due=core.now(), expires=stale_after and core.now() + stale_after)
            case wire.WantTurn(reason):
                now = core.now()
                errand = partial(_AskedThought, core, now, reason)
                core.scheduler.add_turn_once(f"plugin {facts.name}", errand, speaks=True)
            case wire.SetContext(line):
                context[facts.name] = printable(line).replace("<", "‹")
            case wire.SaveState(state):
                with core.db.transaction(synced=False):
                    core.db.execute("INSERT OR REPLACE INTO plugin_states VALUES (?, ?)", facts.name, state)
            case wire.CallAnswer():
                core.plugins.calling.answered(action)
            case wire.Health("crashed", words) if member.wanted:
                registry.strike(member, words)
            case wire.Health(condition, words) if member.wanted:
                member.condition = Condition.NEEDS_SETUP if condition == "needs-setup" else Condition.RUNNING
                member.last_error = (
                    member.last_error if condition == "needs-setup" else words or member.last_error
                )
                member.error = words
                registry.announce()

    def clear_up() -> None:
        """What a stopped plugin showed would go stale."""
        alive = [member.facts for member in registry.admitted() if member.wanted]
        for name in context.keys() - {facts.name for facts in alive}:
            del context[name]
        claimed = {region for facts in alive for region in facts.regions.values()}
        for region in set(Region) - claimed - set(CORES_REGIONS):
            core.regions.put(region, None)
        for name, trouble in list(gauges.items()):
            if not (member := registry.named(name)) or not member.wanted or member.error not in ("", trouble):
                del gauges[name]
                core.scheduler.on_battery(None)
                core.reflexes.on_battery(None)
            else:
                gauges[name] = member.error

    core.hub.on(wire.PluginAction, on_action)
    core.turn_context.append(
        lambda private: [line for _, line in sorted(context.items()) if line and private]
    )
    registry.on_change.append(clear_up)
