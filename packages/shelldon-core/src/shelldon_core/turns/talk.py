"""The ordinary errand: answering what people said."""

from collections.abc import Sequence

from msgspec.structs import replace

from shelldon_contracts.bodies import ops
from shelldon_contracts.bodies.brain import ModelMessage, Reach
from shelldon_contracts.bodies.events import MessageAnswered
from shelldon_contracts.bodies.turns import Heard, Purpose, Result, Turn
from shelldon_contracts.text import shorten

from ..daemon.core import Core
from ..daemon.outbox import Manner
from ..memory.index import index_new_messages
from ..store.history import move_window, record_remark
from ..store.inbox import Conversation
from ..tools.pending import Approval, put_question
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
        self.errand = shorten("\n".join(each.text for each in heard), 2000)

    def describe(self) -> Turn:
        allowed = OWNER_OPS if self._conversation.private else ()
        self._turn = describe_turn(self._core, Purpose.CHAT, self._conversation.scope, self._heard, allowed)
        return replace(self._turn, reach=Reach.ALL if self._conversation.private else Reach.NONE)

    def finish(self, result: Result) -> str:
        core, conversation = self._core, self._conversation
        ids = [
            record_remark(core.db, conversation, heard.text, heard.time, by_pet=False, speaker=heard.speaker)
            for heard in result.heard or self._heard
        ]
        ids.append(record_remark(core.db, conversation, _for_history(result), core.now(), by_pet=True))
        if result.window_start is not None:
            move_window(core.db, conversation.scope, result.window_start)
        if conversation.private:
            index_new_messages(core.db, only_a_full_batch=result.window_start is None)
        occasion = Occasion("a chat", self._turn.knowledge, messages=(ids[0], ids[-1]))
        failures = core.ops.apply(result.proposed_ops, occasion)
        core.events.emit(MessageAnswered(conversation.channel, by_owner=conversation.private))
        said = "\n".join([result.payload, *failures]).strip()
        core.outbox.truncate_log_after_delivery |= result.confidential
        if conversation.private and not result.confidential:
            core.caption.show_reply(result, [self.errand])
        self.manner = Manner(confidential=result.confidential)
        if not result.question:
            return said
        if said:  # Apart, so that the model's words cannot pass for part of the question.
            core.outbox.put(conversation, said, manner=self.manner)
        steps = tuple(map(_without_text, result.paused)) if result.confidential else result.paused
        approval = Approval(result.question, steps, self.errand, result.confidential)
        question, self.manner = put_question(core, approval)
        return question


def _for_history(result: Result) -> str:
    said = "(I answered from the vault, and keep no copy.)" if result.confidential else result.payload
    return f"{said}\nMay I use {result.question.call.name}?".strip() if result.question else said


def _without_text(step: ModelMessage) -> ModelMessage:
    return replace(step, text="(This is no longer shown.)" if step.role == "tool" else "")
