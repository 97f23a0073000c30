"""What the owner's buttons do, and the question on the panel that they can answer."""

import asyncio
import logging
from contextlib import suppress

from shelldon_contracts.bodies.chat import Outcome
from shelldon_contracts.bodies.events import ButtonPressed
from shelldon_contracts.bodies.turns import Purpose
from shelldon_contracts.bus.envelope import Actor

from ..daemon.core import Core
from ..memory.secrets import looks_sensitive
from ..store.database import StorageError
from ..tools.pending import pending
from ..turns.chat import say_for_owner
from .frames import Frames

log = logging.getLogger("shelldon")

_READING_SECONDS = 1.5
"""A press that comes sooner than this after a question was meant for the one before."""


class Buttons:
    def __init__(self, core: Core, frames: Frames) -> None:
        self._core = core
        self._frames = frames
        self._expiry: asyncio.TimerHandle | None = None
        core.events.on(ButtonPressed, self._on_press)
        core.turns.on_change.append(self._offer_question)
        core.caption.on_recheck.append(self._offer_question)
        core.on_stop.append(self._forget_expiry)
        core.hub.on_join.append(lambda peer: self._offer_question() if peer.actor is Actor.DISPLAY else None)

    def _questions(self) -> dict[str, int]:
        """As the panel words them, oldest first. With its number, no two read the same."""
        return {
            f"#{number} {approval.question.text}": number
            for number, approval in pending(self._core).items()
            if not approval.confidential
            and not looks_sensitive(approval.errand)  # The call may well repeat the secret.
            and self._core.caption.may_show(approval.question.text)
        }

    def _offer_question(self) -> None:
        core, questions = self._core, self._questions()
        newest = next(reversed(questions), "")
        core.caption.set_question(newest)
        self._forget_expiry()
        if newest:
            left = core.db.value("SELECT expires FROM approvals WHERE id = ?", questions[newest]) - core.now()
            self._expiry = asyncio.get_running_loop().call_later(left + 0.01, self._offer_question)

    def _forget_expiry(self) -> None:
        if self._expiry:
            self._expiry.cancel()

    def _on_press(self, press: ButtonPressed) -> None:
        with suppress(StorageError):  # `status` shows a full disk.
            if press.action == "hush":
                self._hush()
            elif press.action in ("approve", "deny"):
                self._decide(press.action)

    def _hush(self) -> None:
        core, turn = self._core, self._core.turns.current
        core.scheduler.hush(60 * core.settings.display.hush_minutes)
        core.caption.show("")
        if turn and (audience := turn.source.audience):
            with core.db.transaction():
                dropped = [message.message_id for message in core.inbox.waiting(audience)]
                core.commands.run(audience, "stop", "")
                core.outbox.put(audience, "Hushed by the button.", dropped, Outcome.FAILED)
        elif turn and turn.description.purpose is Purpose.THOUGHT:
            core.turns.cancel(turn.source)

    def _decide(self, verdict: str) -> None:
        read = self._frames.caption_in_full(_READING_SECONDS)
        if read == self._core.caption.question and (number := self._questions().get(read)):
            say_for_owner(self._core, f"/{verdict} {number}")
            self._offer_question()
        else:
            log.info("a button's '%s' did nothing, as no question has stood on the panel in full", verdict)
