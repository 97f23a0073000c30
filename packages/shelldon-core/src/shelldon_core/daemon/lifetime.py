"""A pet that was started for a terminal ends with its last one."""

import asyncio

from shelldon_contracts.bus.envelope import Actor
from shelldon_contracts.bus.routing import TERMINAL_CHANNEL

from .core import Core
from .hub import Peer

# Time for a terminal to connect after core's start, or to come back after hatching.
_ABSENCE_SECONDS = 3.0


def install(core: Core, abandoned: asyncio.Event | None) -> None:
    """`abandoned` is None for a pet that runs on its own account."""
    timer: asyncio.TimerHandle | None = None

    def leave(room: str | None) -> bool:
        """A terminal says goodbye. True if the pet ends with it."""
        if abandoned is None:
            return False
        if all(peer.hello.room == room for peer in core.hub.peers(Actor.CHAT_TRANSPORT, TERMINAL_CHANNEL)):
            core.hub.refuse_messages()
            abandoned.set()
        return abandoned.is_set()

    def await_a_terminal(gone: Peer | None = None) -> None:
        nonlocal timer
        if abandoned and (gone is None or gone.channel == TERMINAL_CHANNEL):
            if timer:
                timer.cancel()
            timer = asyncio.get_running_loop().call_later(_ABSENCE_SECONDS, leave, None)

    core.queries.add("leave", leave)
    core.hub.on_leave.append(await_a_terminal)
    await_a_terminal()
