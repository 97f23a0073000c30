"""A conversation's turn: which messages it answers, and each way in which it can end."""

from contextlib import suppress

from shelldon_contracts.bodies.brain import Cause, Failure
from shelldon_contracts.bodies.chat import (
    MAX_ATTACHMENT_BYTES,
    MAX_ATTACHMENTS,
    MAX_MESSAGE_CHARS,
    Activity,
    Outcome,
)
from shelldon_contracts.bodies.turns import Heard, Result, Turn
from shelldon_contracts.errors import OwnerError
from shelldon_contracts.text import parse_command

from ..daemon.commands import Deferred
from ..daemon.core import Core
from ..daemon.outbox import PLAINLY, Manner
from ..store.database import StorageError
from ..store.inbox import Conversation, Waiting
from .errand import Errand
from .source import Next, TurnSource
from .talk import Talk

_MAX_BATCH = 50
_MAX_STRIKES = 2
_MAX_FRUITLESS = 3


class ChatTurn(TurnSource):
    audience: Conversation

    def __init__(self, core: Core, conversation: Conversation) -> None:
        self.audience = conversation
        self._core = core
        self._batch: list[Waiting] = []
        self._fruitless_at: set[int] = set()

    def __hash__(self) -> int:
        return hash(self.audience)

    def __eq__(self, other: object) -> bool:
        return isinstance(other, ChatTurn) and other.audience == self.audience

    def begin(self) -> Turn | None:
        self._batch = _next_batch(self._core.inbox.waiting(self.audience, _MAX_BATCH))
        if not self._batch:
            return None
        self.first_message = self._batch[0].id
        try:
            errand = self._choose_errand()
        except OwnerError as error:
            errand = str(error)
        if isinstance(errand, str):  # A command whose moment has passed.
            with suppress(StorageError), self._core.db.transaction():
                self._end(errand, Outcome.ANSWERED)
            return None
        self._errand = errand
        return errand.describe()

    def _choose_errand(self) -> Errand | str:
        if command := parse_command(self._batch[0].text):
            answer = self._core.commands.run(self.audience, *command)
            assert not isinstance(answer, Deferred)
            return answer
        return Talk(
            self._core,
            self.audience,
            [
                Heard(each.text, each.time, each.speaker, each.id * bool(each.file_bytes))
                for each in self._batch
            ],
        )

    def complete(self, result: Result) -> Next:
        core, done = self._core, self._core.calls.account(self.first_message)
        if result.failure and self._errand.waits_out_outages and self._may_pass(result.failure):
            return self._hold(result.failure, done)
        with core.db.transaction():
            core.meter.save()
            if result.failure:
                excuse = f"{done}I could not {'go on' if done else 'do that'}. {self._reason(result.failure)}"
                return self._end(excuse, Outcome.FAILED)
            reply = done * result.unfinished + self._errand.finish(result)
            return self._end(reply, Outcome.ANSWERED, self._errand.manner)

    def _may_pass(self, failure: Failure) -> bool:
        """If models keep making nothing of it while they answer others, the message is at fault."""
        if failure.fruitless:
            self._fruitless_at.add(self._core.turns.answered)
        return failure.cause is not Cause.REJECTED and len(self._fruitless_at) < _MAX_FRUITLESS

    def worker_died(self) -> Next:
        with self._core.db.transaction():
            if self._batch[0].strikes + 1 >= _MAX_STRIKES:
                apology = "Sorry, I fell over twice thinking about that, so I let it go. Try other words?"
                return self._end(self._core.calls.account(self.first_message) + apology, Outcome.FAILED)
            self._core.inbox.strike(self._batch)
        return Next.AGAIN

    def _end(self, text: str, outcome: Outcome, manner: Manner = PLAINLY) -> Next:
        core = self._core
        self._fruitless_at.clear()
        core.inbox.finish(self.audience, self._batch)
        core.outbox.put(self.audience, text, (message.message_id for message in self._batch), outcome, manner)
        if core.inbox.count(self.audience):
            core.db.after_commit(lambda: core.turns.request(self))
        return Next.DONE

    def _hold(self, failure: Failure, done: str) -> Next:
        """Each cause is told once. After that, the conversation is only shown that its messages wait."""
        core, reason = self._core, self._reason(failure)
        waiting = core.inbox.waiting(self.audience)
        ids = tuple(message.message_id for message in waiting)
        if any(message.notice == done + reason for message in waiting):
            still = f"Still waiting. {reason}"
            core.outbox.show(Activity(self.audience.channel, self.audience.room, still, held=ids))
            return Next.HOLD
        notice = (
            f"I can't think right now. {reason}\nI have kept your message, and will answer it when I can."
        )
        with core.db.transaction():
            core.meter.save()
            core.inbox.mark_told(self._batch, done + reason)
            core.outbox.put(self.audience, done + notice, ids, Outcome.HELD)
        return Next.HOLD

    def _reason(self, failure: Failure) -> str:
        return failure.message if self.audience.private else "My owner can see why."


def _next_batch(waiting: list[Waiting]) -> list[Waiting]:
    """A message under suspicion of killing the worker goes alone, so that it takes no other with it.

    So does a command.
    """
    batch, size = waiting[:1], sum(len(message.text) for message in waiting[:1])
    for message in waiting[1:]:
        size += len(message.text)
        if (
            any(each.strikes or parse_command(each.text) for each in (batch[0], message))
            or size > MAX_MESSAGE_CHARS
            or sum(each.file_bytes for each in (*batch, message)) > MAX_ATTACHMENT_BYTES
            or sum(bool(each.file_bytes) for each in (*batch, message)) > MAX_ATTACHMENTS
        ):
            break
        batch.append(message)
    return batch
