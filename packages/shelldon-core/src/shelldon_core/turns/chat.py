"""Taking in messages: stored, then acknowledged, then answered by a command or a turn."""

import logging
from functools import partial

from msgspec.structs import replace

from shelldon_contracts.bodies.chat import MAX_MESSAGE_CHARS, InboundMessage, Outcome, Person, Receipt
from shelldon_contracts.bodies.turns import OWNER_SCOPE
from shelldon_contracts.bus.envelope import Actor, Envelope, new_id
from shelldon_contracts.bus.routing import TERMINAL_CHANNEL
from shelldon_contracts.errors import OwnerError
from shelldon_contracts.memory.history import Remark, latest_remarks
from shelldon_contracts.text import parse_command, shorten

from ..daemon.commands import Deferred
from ..daemon.core import Core
from ..daemon.hub import Peer
from ..daemon.outbox import Manner
from ..store.database import StorageError
from ..store.inbox import Conversation
from ..tools.pending import quotes_the_vault
from .attachments import take_in
from .chat_turn import ChatTurn
from .describe import create_first_files

log = logging.getLogger("shelldon")

MAX_WAITING = 500
_MAX_WAITING_BYTES = 100 * 1024 * 1024
_MAX_ID_CHARS = 256
_MAX_RECENT, _MAX_RECENT_CHARS = 200, 8000


def install(core: Core) -> None:
    def on_message(peer: Peer, message: InboundMessage, _: Envelope) -> None:
        if max(len(message.room), len(message.message_id)) > _MAX_ID_CHARS:
            peer.cut_off(f"a room or message id may have at most {_MAX_ID_CHARS} characters")
            return
        waits, error = False, ""
        try:
            waits = not core.inbox.has_seen(message) and _store(core, message)
        except StorageError as failure:
            error = f"{failure} Your message was not stored."
        peer.send(Receipt(message.channel, message.room, message.message_id, error))
        if waits:
            core.turns.request(ChatTurn(core, Conversation.of(message)))

    def stop(conversation: Conversation, _: str) -> str:
        stopped = [each for each in core.inbox.conversations() if speaks_for(conversation, each)]
        for each in stopped:
            core.inbox.finish(each, core.inbox.waiting(each))
            core.db.after_commit(partial(core.turns.cancel, ChatTurn(core, each)))
        return "Stopped." if stopped else "There is nothing to stop."

    def speaks_for(conversation: Conversation, other: Conversation) -> bool:
        """The owner can also stop what a terminal left behind when it closed."""
        if conversation.private and other.private and other.channel == TERMINAL_CHANNEL:
            terminals = core.hub.peers(Actor.CHAT_TRANSPORT, TERMINAL_CHANNEL)
            return other == conversation or all(peer.hello.room != other.room for peer in terminals)
        return other == conversation

    def recent(limit: int) -> list[Remark]:
        remarks = latest_remarks(core.db.connection, OWNER_SCOPE, min(max(limit, 0), _MAX_RECENT))
        return [replace(remark, text=shorten(remark.text, _MAX_RECENT_CHARS)) for remark in remarks]

    create_first_files(core)
    core.queries.add("recent", recent)
    core.hub.on(InboundMessage, on_message)
    core.commands.add("stop", "stop answering, and drop what is waiting", stop, for_guests=True)
    core.on_reload.append(core.turns.retry_held)
    for conversation in core.inbox.conversations():
        core.turns.request(ChatTurn(core, conversation))


def say_for_owner(core: Core, text: str) -> None:
    """As if the owner had sent it, from the private room where they were last."""
    message = InboundMessage(*core.owner.rooms()[0], new_id(), Person(owner=True), text)
    if _store(core, message):
        core.turns.request(ChatTurn(core, Conversation.of(message)))


def _store(core: Core, message: InboundMessage) -> bool:
    """True if the message now waits for a turn. Otherwise its reply is stored with it."""
    conversation = Conversation.of(message)

    def answer_at_once(text: str, outcome: Outcome, *, verbatim: bool = True) -> bool:
        core.inbox.add(message, core.now(), waits=False)
        manner = Manner(verbatim=verbatim, confidential=quotes_the_vault(core, text))
        core.outbox.put(conversation, text, [message.message_id], outcome, manner)
        return False

    try:
        with core.db.transaction():
            if message.attachments:
                text, kept, refusals = take_in(message, can_hear=bool(core.settings.brain.hearing))
                if refusals and not text.strip():
                    raise OwnerError("\n".join(dict.fromkeys(refusals)))
                if refusals:
                    core.outbox.put(
                        conversation, "\n".join(dict.fromkeys(refusals)), manner=Manner(verbatim=True)
                    )
                    text += (
                        "" if parse_command(text) else "\n(A file came with this, which you could not read.)"
                    )
                message = replace(message, text=text, attachments=tuple(kept))
            _check_size(message.text)
            if conversation.private:
                core.owner.spoke(conversation, core.now())
            stored = replace(message, text=core.commands.arrive(conversation, message.text))
            command = parse_command(stored.text)
            reply = core.commands.run(conversation, *command) if command else None
            if command and isinstance(reply, str):
                return answer_at_once(reply, Outcome.ANSWERED, verbatim=core.commands.is_verbatim(command[0]))
            if (
                message.attachments
                and core.db.value("SELECT total(length(data)) FROM attachments") > _MAX_WAITING_BYTES
            ):
                raise OwnerError("Too many files are waiting for me already. Send that later.")
            if core.inbox.count(conversation) >= MAX_WAITING:
                raise OwnerError(f"{MAX_WAITING} messages are waiting already. Send that later, or /stop.")
            core.inbox.add(stored, core.now(), waits=True, deferred=isinstance(reply, Deferred))
            if isinstance(reply, Deferred):
                core.db.after_commit(core.commands.on_deferred)
                return False
            core.meter.expect_call()
            return True
    except StorageError:
        raise
    except OwnerError as error:
        refusal = str(error)
    except Exception:
        # Its transport would send it again for ever, so it must be answered.
        log.exception("a message could not be handled")
        refusal = "Something went wrong in me over that. `shelldon logs` has the details."
    with core.db.transaction():
        return answer_at_once(refusal, Outcome.FAILED)


def _check_size(text: str) -> None:
    if not text.strip():
        raise OwnerError("That message was empty. Say something, or try /help.")
    if len(text) > MAX_MESSAGE_CHARS:
        raise OwnerError(
            f"That is too long for me: the limit is {MAX_MESSAGE_CHARS:,} characters. Send it in parts."
        )
