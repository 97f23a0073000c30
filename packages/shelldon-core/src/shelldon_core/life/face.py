"""The face from moment to moment. It moves only while somebody watches, so an unseen pet sleeps."""

import asyncio
import time

from shelldon_contracts.bodies.chat import Face
from shelldon_contracts.bodies.events import MoodChanged
from shelldon_contracts.bodies.ops import SetFace

from ..daemon.core import Core
from ..daemon.hub import Peer
from ..turns.ops import Occasion

TEXT_FACES = {
    "content": "(^_^)", "happy": "(^o^)", "excited": "(*o*)!", "curious": "(o.O)", "bored": "(-.-)",
    "lonely": "(._.)", "sad": "(T_T)", "tired": "(=_=)", "sleepy": "(-o-)", "asleep": "(-_-)zZ",
    "waking": "(-_o)", "thinking": "(o_o)?", "pondering": "(>_>)..", "worried": "(;_;)", "blink": "(-_-)",
    "love": "(^3^)<3", "wink": "(^_~)", "proud": "(^v^)", "surprised": "(O_O)", "grumpy": "(>_<)",
}  # fmt: skip
_SHELL = "@"
_REACTION_SECONDS = 20
_BLINK_SECONDS = 0.15
_HOLD_SECONDS = (3.0, 5.5, 2.5, 4.5)
"""Uneven, so that it does not look like a metronome."""


class Animator:
    def __init__(self, core: Core) -> None:
        self._core = core
        self._watchers: set[Peer] = set()
        self._timer: asyncio.TimerHandle | None = None
        self._frame = 0
        self._reaction, self._reaction_ends = "", 0.0

    def react(self, expression: str) -> None:
        self._reaction, self._reaction_ends = expression, time.monotonic() + _REACTION_SECONDS
        self.restart()

    def on_join(self, peer: Peer) -> None:
        if peer.hello.watches_face:
            self._watchers.add(peer)
            self._core.reflexes.settle()
            self.restart()

    def on_leave(self, peer: Peer) -> None:
        self._watchers.discard(peer)

    def restart(self) -> None:
        self._frame = 0
        self._show()

    def _loop(self) -> tuple[str, ...]:
        turn, resting = self._core.turns.current, self._core.reflexes.resting
        if turn and turn.source.by_person:
            return "thinking", "blink", "pondering", "blink"
        if time.monotonic() < self._reaction_ends:
            return self._reaction, "blink"
        if self._core.turns.in_outage:
            return "worried", "blink", resting, "blink"
        return (resting,) if resting == "asleep" else (resting, "blink")

    def _show(self) -> None:
        if self._timer:
            self._timer.cancel()
        if not self._watchers:
            return
        loop = self._loop()
        expression = loop[self._frame % len(loop)]
        for peer in self._watchers:
            peer.offer(Face(expression, _SHELL + TEXT_FACES[expression]))
        hold = (
            _BLINK_SECONDS if expression == "blink" else _HOLD_SECONDS[self._frame // 2 % len(_HOLD_SECONDS)]
        )
        self._frame += 1
        if len(loop) > 1:
            self._timer = asyncio.get_running_loop().call_later(hold, self._show)


def install(core: Core) -> None:
    animator = Animator(core)

    def set_face(op: SetFace, _: Occasion) -> str:
        core.db.after_commit(lambda: animator.react(op.expression))
        return "Done."

    core.ops.add(SetFace, set_face)
    core.hub.on_join.append(animator.on_join)
    core.hub.on_leave.append(animator.on_leave)
    core.turns.on_change.append(animator.restart)
    core.events.on(MoodChanged, lambda _: animator.restart())
