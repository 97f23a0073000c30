"""Speaking unasked: seldom, only if the model chooses to, and less and less while the owner is away."""

from msgspec.structs import replace

from shelldon_contracts.bodies import ops
from shelldon_contracts.bodies.brain import Reach
from shelldon_contracts.bodies.turns import Purpose, Result, Turn

from ..daemon.core import Core
from ..store.history import record_remark
from ..store.inbox import TO_OWNER
from ..turns.describe import describe_turn
from ..turns.errand import Errand
from ..turns.ops import Occasion
from .budget import quiet_until
from .cadence import Idle

_HOUR = 3600
_AFTER_SILENCES = (5 * _HOUR, 30 * _HOUR, 80 * _HOUR, 170 * _HOUR)
_STALE_AFTER_HOURS = 2


class Thought(Errand):
    def __init__(self, core: Core) -> None:
        self._core = core

    def is_worthwhile(self) -> bool:
        """Nobody pays for a thought that nobody is there to hear."""
        return self._core.settings.life.thoughts and self._core.outbox.can_reach_owner()

    def describe(self) -> Turn:
        turn = describe_turn(self._core, Purpose.THOUGHT, allowed=(ops.Say, ops.SetFace, ops.SearchMemory))
        return replace(turn, reach=Reach.FREE)

    def finish(self, result: Result) -> str:
        self._core.ops.apply(result.proposed_ops, Occasion("a thought"))
        return ""


def speak_unasked(core: Core, text: str) -> None:
    """A nudge: it is dropped if it cannot be delivered soon, and before the quiet hours."""
    now, life = core.now(), core.settings.life
    steps = (now + minutes * 60 for minutes in range(10, _STALE_AFTER_HOURS * 60 + 1, 10))
    for stale in steps:
        if quiet_until(life, core.local_time(stale)):
            break
    with core.db.transaction():
        record_remark(core.db, TO_OWNER, text, now, by_pet=True)
        core.outbox.tell_owner(text, expires=stale)


def install(core: Core) -> None:
    def say(op: ops.Say, _: Occasion) -> str:
        speak_unasked(core, op.text)
        return "Sent."

    core.ops.add(ops.Say, say)
    silences = Idle(lambda: core.owner.last_heard, _AFTER_SILENCES)
    core.scheduler.add_turn("thought", silences, lambda: Thought(core), speaks=True)
