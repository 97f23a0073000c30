"""The little of scenes that every pet pays for."""

from collections.abc import Sequence
from functools import cache
from typing import TYPE_CHECKING

from shelldon_contracts.bus.envelope import Actor

from ..daemon.core import Core
from ..daemon.hub import Peer
from . import AWAKE

if TYPE_CHECKING:
    from ..memory.traces import Trace
    from .slash import SceneCommand

ON_STAGE = "scene"


def install(core: Core) -> None:
    @cache
    def loaded() -> "SceneCommand":
        from .wiring import assemble

        return assemble(core)

    def on_join(peer: Peer) -> None:
        if peer.actor is Actor.BROKER and core.state.get(AWAKE, bool, False):
            loaded().director.carry_on()

    def has_played() -> bool:
        return bool(core.state.get(ON_STAGE, tuple[str, ...], ()))

    def find_mentions(words: "Trace") -> list[str]:
        if not has_played():
            return []
        from .forgetting import mentions

        return mentions(loaded().director, words)

    def on_forget(traces: Sequence["Trace"]) -> None:
        if has_played():
            from .forgetting import forget

            forget(core, loaded().director, traces)

    core.find_mentions.append(find_mentions)
    core.on_forget.append(on_forget)
    core.hub.on_join.append(on_join)
    core.queries.loaders["scene"] = loaded
    core.commands.add("scene", "start, stop, step or speak to a scene", lambda *given: loaded().run(*given))
    core.commands.answer_later["scene"] = lambda reply: loaded().answer_later(reply)
