"""The ordinary errand: answering what people said."""

from collections.abc import Sequence

from shelldon_contracts.bodies import ops
from shelldon_contracts.bodies.events import MessageAnswered
from shelldon_contracts.bodies.turns import Heard, Purpose, Result, Turn

from ..daemon.core import Core
from ..memory.index import index_new_messages
from ..store.history import move_window, record_remark
from ..store.inbox import Conversation
from .describe import describe_turn
from .errand import Errand
from .ops import Occasion

OWNER_OPS = (
    ops.Remember,
    ops.Forget,
    ops.SearchMemory,
    ops.RewriteAbout,
    ops.LogEpisode,
    ops.CaptureLearning,
    ops.SetReminder,
    ops.ListReminders,
    ops.CancelReminder,
    ops.SetFace,
)


class Talk(Errand):
    waits_out_outages = True

    def __init__(self, core: Core, conversation: Conversation, heard: Sequence[Heard]) -> None:
        self._core = core
        self._conversation = conversation
        self._heard = tuple(heard)

    def describe(self) -> Turn:
        allowed = OWNER_OPS if self._conversation.private else ()
        self._turn = describe_turn(self._core, Purpose.CHAT, self._conversation.scope, self._heard, allowed)
        return self._turn

    def finish(self, result: Result) -> str:
        core, conversation = self._core, self._conversation
        ids = [
            record_remark(core.db, conversation, heard.text, heard.time, by_pet=False, speaker=heard.speaker)
            for heard in self._heard
        ]
        ids.append(record_remark(core.db, conversation, result.payload, core.now(), by_pet=True))
        if result.window_start is not None:
            move_window(core.db, conversation.scope, result.window_start)
        if conversation.private:
            index_new_messages(core.db, only_a_full_batch=result.window_start is None)
        occasion = Occasion("a chat", self._turn.knowledge, messages=(ids[0], ids[-1]))
        failures = core.ops.apply(result.proposed_ops, occasion)
        core.events.emit(MessageAnswered(conversation.channel, by_owner=conversation.private))
        return "\n".join([result.payload, *failures])
