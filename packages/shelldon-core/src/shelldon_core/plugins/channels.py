"""Chat channels: their sockets, and who the owner is on each."""

import asyncio
from contextlib import suppress
from functools import partial

from shelldon_contracts.bodies.plugins import PAIRING_SECONDS, CallAnswer, PluginCall
from shelldon_contracts.bus.envelope import new_id
from shelldon_contracts.errors import OwnerError

from ..daemon.core import Core
from ..store.database import StorageError
from ..store.inbox import TO_OWNER, Conversation
from ..turns.chat_turn import ChatTurn

_OWNERS = "channel-owners"


def install(core: Core) -> None:
    def follow_owners() -> None:
        """What was meant for the owner must not reach whoever was the owner before."""
        known = core.state.get(_OWNERS, dict[str, str], {})
        tables = ((name, table.get("allowed_users")) for name, table in core.settings.plugins.items())
        now = known | {
            name: str(users[0] if users else "") for name, users in tables if isinstance(users, list)
        }
        if now != known:
            with suppress(StorageError), core.db.transaction():
                core.state.put(_OWNERS, now)
                for channel, room in core.owner.rooms():
                    if known.get(channel) != now.get(channel):
                        core.owner.forget(channel)
                        core.outbox.redirect_to_owner(channel, room)
                        core.inbox.redirect_to_owner(former := Conversation(channel, room))
                        core.db.after_commit(partial(core.turns.cancel, ChatTurn(core, former)))
                        core.db.after_commit(partial(core.turns.request, ChatTurn(core, TO_OWNER)))

    async def pair(name: str, code: str) -> str:
        answered: asyncio.Future[CallAnswer] = asyncio.get_running_loop().create_future()
        core.plugins.calling.call(
            PluginCall(name, new_id(), "pair", "", code), answered.set_result, PAIRING_SECONDS + 10
        )
        if (answer := await asyncio.shield(answered)).is_error:
            raise OwnerError(answer.text)
        return answer.text

    def greet(channel: str, room: str) -> None:
        with core.db.transaction():
            core.owner.spoke(conversation := Conversation(channel, room), core.now())
            core.outbox.put(conversation, f"Hello! I am {core.settings.pet.name}, and now I know you here.")

    follow_owners()
    core.on_reload.insert(0, follow_owners)
    core.queries.add("pair", pair)
    core.queries.add("greet-owner", greet)
