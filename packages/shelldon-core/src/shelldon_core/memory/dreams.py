"""Dreams and reflections: turns in which the pet goes over recent talk, and tells nobody."""

from functools import partial

from shelldon_contracts.bodies import ops
from shelldon_contracts.bodies.events import DreamEnded
from shelldon_contracts.bodies.turns import Purpose, Result, Turn
from shelldon_contracts.memory.notes import LEARNINGS
from shelldon_contracts.memory.talk import talk_for
from shelldon_contracts.text import shorten

from ..daemon.core import Core
from ..life.cadence import Cron, Idle
from ..store.inbox import Conversation
from ..turns.describe import describe_turn
from ..turns.errand import Errand
from ..turns.ops import Occasion
from .changes import find_changes
from .files import DIARY
from .lines import Edit, bullet, split_lines
from .origins import record_origins

_DREAM_OPS = (ops.Remember, ops.Promote, ops.Prune, ops.LogEpisode, ops.RewriteSummary, ops.RewriteAbout)
_DIARY_ENTRIES = 30
_MESSAGES_WORTH_REFLECTING_ON = 10
_REFLECT_AFTER_SECONDS = 30 * 60
_AWAY_SECONDS = 7 * 86_400
_MOST_MESSAGES_BEHIND = 2000
"""Or an import of years would keep dreams from the present."""


class _LookingBack(Errand):
    purpose: Purpose
    allowed: tuple[type[ops.Op], ...]

    def __init__(self, core: Core) -> None:
        self._core = core

    def _first_unseen(self) -> int:
        query = "SELECT id FROM messages WHERE scope = '' ORDER BY id DESC LIMIT 1 OFFSET ?"
        seen = (self._core.state.get(f"{each}-saw", int, 0) for each in {self.purpose, Purpose.DREAM})
        return int(max(*seen, self._core.db.value(query, _MOST_MESSAGES_BEHIND) or 0)) + 1

    def unseen_messages(self) -> int:
        query = (
            "SELECT count(*) FROM (SELECT 1 FROM messages WHERE id >= ? AND scope = '' AND NOT by_pet "
            "LIMIT 99)"
        )
        return int(self._core.db.value(query, self._first_unseen()))

    def describe(self) -> Turn:
        since_id = self._first_unseen()
        talk = talk_for(self._core.db.connection, self.purpose, since_id)
        self._last_id = talk[-1].id if talk else since_id - 1
        self._turn = describe_turn(self._core, self.purpose, allowed=self.allowed, since_id=since_id)
        return self._turn

    def finish(self, result: Result) -> str:
        self._occasion = Occasion(
            f"a {self.purpose}", self._turn.knowledge, digest_of=(self._turn.since_id, self._last_id)
        )
        self._core.ops.apply(result.proposed_ops, self._occasion)
        if not result.unfinished:
            self._core.state.put(f"{self.purpose}-saw", self._last_id)
        return ""


class Reflection(_LookingBack):
    purpose, allowed = Purpose.REFLECTION, (ops.CaptureLearning,)

    def is_worthwhile(self) -> bool:
        return 2 * self.unseen_messages() >= _MESSAGES_WORTH_REFLECTING_ON


class Dream(_LookingBack):
    purpose, allowed = Purpose.DREAM, _DREAM_OPS

    def has_material(self) -> bool:
        return bool(
            self.unseen_messages() or self._core.db.value("SELECT 1 FROM notes WHERE file = ?", LEARNINGS)
        )

    def is_worthwhile(self) -> bool:
        return self.has_material() and self._core.now() - self._core.owner.last_heard < _AWAY_SECONDS

    def finish(self, result: Result) -> str:
        core = self._core
        last_change = core.db.value("SELECT max(id) FROM changes") or 0
        super().finish(result)
        changes = [change.summary for change in find_changes(core.db, "id > ?", last_change)][::-1]
        story = (
            "A restless dream that went in circles." if result.unfinished else shorten(result.payload, 200)
        )
        if any(getattr(op, "sensitive", False) for op in result.proposed_ops):
            story = "A dream with a secret in it."  # The model's own words might give it away.
        told = "; ".join(shorten(change, 80) for change in changes[:8]) + "; and more" * (len(changes) > 8)
        self._write_diary(f"{story} Changed: {shorten(told, 600) or 'nothing'}.")
        core.events.emit(DreamEnded(len(changes)))
        lines = [story, *(f"- {shorten(change, 200)}" for change in changes or ["nothing changed"])]
        if not result.unfinished and self.unseen_messages():
            lines.append("There is more talk to go over. /dream goes on with it.")
            if core.settings.life.dream_cron:
                again = partial(core.scheduler.add_turn_once, "dream on", lambda: Dream(core), speaks=False)
                core.db.after_commit(again)
        return "\n".join(lines)

    def _write_diary(self, entry: str) -> None:
        core = self._core
        line = bullet(entry, f"{core.local_now():%F}")
        ours = [
            old
            for old in split_lines(core.notebook.document(DIARY))
            if core.db.value("SELECT 1 FROM origins WHERE line = ?", old)
        ]
        core.notebook.apply([Edit(DIARY, new=(line,)), Edit(DIARY, old=tuple(ours[: 1 - _DIARY_ENTRIES]))])
        record_origins(core.db, line, [(0, self._last_id)], is_digest=True)


def install(core: Core) -> None:
    def dream_now(_: Conversation, __: str) -> Errand | str:
        dream = Dream(core)
        has_facts = core.db.value("SELECT 1 FROM notes")
        return (
            dream if dream.has_material() or has_facts else "Nothing has happened for me to dream about yet."
        )

    def diary(*_: object) -> str:
        return (
            "\n".join(split_lines(core.notebook.document(DIARY))[-5:]) or "I have not dreamt yet. Try /dream."
        )

    core.commands.add("dream", "tidy my memory now", dream_now)
    core.commands.add("diary", "read my last dreams", diary)
    nightly = Cron(lambda: core.settings.life.dream_cron, core.local_zone)
    core.scheduler.add_turn("dream", nightly, lambda: Dream(core))
    after_a_pause = Idle(lambda: core.owner.last_heard, (_REFLECT_AFTER_SECONDS,))
    core.scheduler.add_turn("reflection", after_a_pause, lambda: Reflection(core))
