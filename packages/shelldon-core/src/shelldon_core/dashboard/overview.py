"""The pet at a glance: word of any change, the talk so far, and the spend of each day."""

import asyncio
import time
from datetime import timedelta
from typing import Annotated, Any

import msgspec
from msgspec import Meta

from shelldon_contracts.bodies.brain import BrainHealth, Settle
from shelldon_contracts.bodies.chat import Choice, InboundMessage
from shelldon_contracts.bodies.events import MoodChanged, ReminderFired
from shelldon_contracts.bodies.link import Query
from shelldon_contracts.bodies.turns import OWNER_SCOPE
from shelldon_contracts.bus.envelope import Envelope
from shelldon_contracts.memory.history import latest_remarks
from shelldon_contracts.text import shorten

from ..daemon.core import Core
from ..daemon.hub import Peer
from ..daemon.outbox import Manner
from ..memory.discretion import Discretion
from ..tools.pending import pending, show_question, topic_of
from .discreetly import screened

_REMARKS, _REMARK_CHARS = 60, 20_000
_DAYS = 30
_LONGEST_WAIT_SECONDS = 600
_CHANGING_QUERIES = ("memory-", "import-")


def _news(core: Core) -> Any:
    version = time.time_ns() // 1000  # From the clock, so that it differs after a restart.
    erased = 0  # The version at which something was last forgotten.
    changed = asyncio.Event()

    def on_change(*_: object) -> None:
        nonlocal version
        version += 1
        changed.set()
        changed.clear()

    def on_forget(_: object) -> None:
        nonlocal erased
        on_change()
        erased = version

    def on_query(_: Peer, query: Query, __: Envelope) -> None:
        if query.name.startswith(_CHANGING_QUERIES):
            on_change()

    async def news(since: int = 0) -> dict[str, Any]:
        """Waits until something has happened since that version, or the mood has had time to drift."""
        if since == version:
            waiting = asyncio.create_task(changed.wait())
            await asyncio.wait([waiting], timeout=_LONGEST_WAIT_SECONDS)
            waiting.cancel()
        return {
            "name": core.settings.pet.name,
            "mood": core.status_parts["mood"](),
            "problems": len(core.problems.current),
            "erased": erased,
            "last_remark": sum(each.id for each in latest_remarks(core.db.connection, OWNER_SCOPE, 1)),
            "version": version,
        }

    for listeners in (
        core.problems.on_change,
        core.turns.on_change,
        core.plugins.registry.on_change,
        core.on_reload,
    ):
        listeners.append(on_change)
    for event in (MoodChanged, ReminderFired):
        core.events.on(event, on_change)
    for body in (InboundMessage, BrainHealth, Settle):
        core.hub.on(body, on_change)
    core.on_forget.append(on_forget)
    core.hub.on(Query, on_query)
    return news


def install(core: Core) -> None:
    def question(text: str, manner: Manner) -> dict[str, Any]:
        """Nobody should approve what they cannot read in full."""
        is_whole = screened(text, Discretion(core.home)) == text
        choices = manner.choices if is_whole else [Choice("Show all of it", "/approvals")]
        return {"by_pet": True, "text": text, "verbatim": True, "choices": msgspec.to_builtins(choices)}

    def talk(channel: str, after: Annotated[int, Meta(ge=0, le=2**62)] = 0) -> list[dict[str, Any]]:
        """History, then what waits for the pet or the owner. What is still to be sent there is left out."""
        unsent = core.db.execute("SELECT text FROM outbox WHERE channel IN (?, '')", channel).fetchall()
        remarks = latest_remarks(core.db.connection, OWNER_SCOPE, _REMARKS, after + 1)
        for (text,) in unsent:
            if sent_later := [each for each in remarks if each.by_pet and each.text == text]:
                remarks.remove(sent_later[-1])
        history = [
            {
                "remark": each.id,
                "channel": core.db.value("SELECT channel FROM messages WHERE id = ?", each.id),
                "by_pet": bool(each.by_pet),
                "text": shorten(each.text, _REMARK_CHARS),
                "time": each.time,
            }
            for each in remarks
        ]
        waiting = [
            {"id": each.message_id, "text": shorten(each.text, _REMARK_CHARS), "time": each.time}
            for conversation in core.inbox.conversations()
            if conversation.private and conversation.channel == channel
            for each in core.inbox.waiting(conversation, _REMARKS)
        ]
        questions = [
            question(*show_question(number, approval))
            for number, approval in pending(core).items()
            if not approval.confidential and not core.outbox.is_undelivered(topic_of(number))
        ]
        return [*history, *waiting, *questions]

    def spend() -> list[dict[str, Any]]:
        """Oldest first, and today last."""
        days = [f"{core.local_now() - timedelta(days=back):%F}" for back in reversed(range(_DAYS))]
        rows = core.db.execute(
            "SELECT day, total(cost), sum(input_tokens + output_tokens) FROM spend "
            "WHERE provider != '' AND day >= ? GROUP BY day",
            days[0],
        )
        today = core.status_parts["spend"]()  # The table lags behind the meter.
        spent = {day: totals for day, *totals in rows} | {days[-1]: [today["cost"], today["tokens"]]}
        return [
            dict(zip(("day", "cost", "tokens"), (day, *spent.get(day, (0, 0))), strict=True)) for day in days
        ]

    core.queries.add("dashboard-news", _news(core))
    core.queries.add("dashboard-talk", talk)
    core.queries.add("dashboard-spend", spend)
