"""The face from moment to moment. It blinks only while somebody watches, so an unseen pet sleeps."""

import asyncio
import itertools
import os

from shelldon_contracts.bodies.chat import Face
from shelldon_contracts.bodies.display import Region
from shelldon_contracts.bodies.events import ButtonPressed, MoodChanged
from shelldon_contracts.bodies.ops import SetFace
from shelldon_contracts.errors import OwnerError
from shelldon_contracts.text import suggestion

from ..daemon.core import Core
from ..daemon.hub import Peer
from ..display.own_faces import expression_of, face_files, kaomoji_of
from ..store.inbox import Conversation
from ..turns.ops import Occasion
from ..turns.runner import OpenTurn

TEXT_FACES = {
    "content": "(^_^)", "happy": "(^o^)", "excited": "(*o*)!", "curious": "(o.O)", "bored": "(-.-)",
    "lonely": "(._.)", "sad": "(T_T)", "tired": "(=_=)", "sleepy": "(-o-)", "asleep": "(-_-)zZ",
    "waking": "(-_o)", "thinking": "(o_o)?", "pondering": "(>_>)..", "worried": "(;_;)", "blink": "(-_-)",
    "love": "(^3^)<3", "wink": "(^_~)", "proud": "(^v^)", "surprised": "(O_O)", "grumpy": "(>_<)",
    "hushed": "(oxo)",
}  # fmt: skip
_SHELL = "@"
_REACTION_SECONDS = 20
_BLINK_SECONDS = 0.15
_HOLD_SECONDS = (3.0, 5.5, 2.5, 4.5)
"""Uneven, so that it does not look like a metronome."""


class Animator:
    """The panel is told only the steady face, and blinks at its own pace."""

    def __init__(self, core: Core) -> None:
        self.face = "content"
        """An expression, or one of the owner's variants of it."""
        self._core = core
        self._watchers: set[Peer] = set()
        self._timer: asyncio.TimerHandle | None = None
        self._frame = 0
        self._reaction = ""
        self._reaction_timer: asyncio.TimerHandle | None = None
        self._turn: OpenTurn | None = None
        self._pettings = itertools.cycle(("love", "happy", "wink"))
        self._steady = ""
        self._own: list[str] = []
        self.find_own_faces()

    def find_own_faces(self) -> None:
        self._own = sorted({*kaomoji_of(self._core.settings.display), *face_files(self._core.home)})
        self._steady = ""

    def react(self, expression: str) -> None:
        self._reaction = expression
        if self._reaction_timer:
            self._reaction_timer.cancel()
        if expression:
            self._reaction_timer = asyncio.get_running_loop().call_later(_REACTION_SECONDS, self.react, "")
        self.update()

    def on_button(self, press: ButtonPressed) -> None:
        if press.action in ("pet", "hush"):
            self.react(next(self._pettings) if press.action == "pet" else "hushed")

    def on_turn(self) -> None:
        last, self._turn = self._turn, self._core.turns.current
        if self._turn and self._turn is not last and self._turn.source.by_person:
            self._reaction = ""
        self.update()

    def on_join(self, peer: Peer) -> None:
        if peer.hello.watches_face:
            self._watchers.add(peer)
            self._core.reflexes.settle()
            self._frame = 0
            self._show()

    def on_leave(self, peer: Peer) -> None:
        self._watchers.discard(peer)

    def update(self) -> None:
        if (steady := self._loop()[0]) != self._steady:
            variants = [
                steady,
                *(name for name in self._own if steady != name and expression_of(name) == steady),
            ]
            self._steady, self._frame = steady, 0
            self.face = variants[os.urandom(1)[0] % len(variants)]
            self._core.regions.put(Region.FACE, self.face)
            self._show()

    def command(self, _: Conversation, name: str) -> str:
        """It shows the face, or pulls one by name."""
        self._core.reflexes.settle()
        if not (name := name.strip().lower()):
            return f"{self._as_text(self.face)} {self.face}"
        self.find_own_faces()
        names = sorted({*TEXT_FACES, *self._own} - {"blink"})
        if name == "list":
            return "\n".join(f"{self._as_text(each)} {each}" for each in names)
        if name not in names:
            raise OwnerError(f"I have no face called '{name[:40]}'. {suggestion(name, names)}")
        self._core.db.after_commit(lambda: self.react(name))
        return f"{self._as_text(name)} {name}"

    def _as_text(self, face: str) -> str:
        own = kaomoji_of(self._core.settings.display)
        return own.get(face) or _SHELL + TEXT_FACES.get(expression_of(face), TEXT_FACES["content"])

    def _loop(self) -> tuple[str, ...]:
        core = self._core
        turn, resting = core.turns.current, core.reflexes.resting or "content"
        if self._reaction:
            return self._reaction, "blink"
        if turn and turn.source.by_person:
            return "thinking", "blink", "pondering", "blink"
        if core.turns.in_outage or core.caption.outage:
            return "worried", "blink", resting, "blink"
        if core.caption.question:
            return "curious", "blink"
        return (resting,) if resting == "asleep" else (resting, "blink")

    def _show(self) -> None:
        if self._timer:
            self._timer.cancel()
        if not self._watchers:
            return
        loop, own = self._loop(), kaomoji_of(self._core.settings.display)
        expression = loop[self._frame % len(loop)]
        face = self.face if expression == self._steady else expression
        if expression == "blink" and self.face in own and "blink" not in own:
            face = self.face
        for peer in self._watchers:
            peer.offer(Face(expression, self._as_text(face)))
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
    core.commands.add("face", "show my face; /face list, or /face NAME", animator.command, verbatim=True)
    core.hub.on_join.append(animator.on_join)
    core.hub.on_leave.append(animator.on_leave)
    core.turns.on_change.append(animator.on_turn)
    core.caption.on_change.append(animator.update)
    core.on_reload += [animator.find_own_faces, animator.update]
    core.events.on(MoodChanged, lambda _: animator.update())
    core.events.on(ButtonPressed, animator.on_button)
