"""Core's process: wiring, and nothing else."""

import asyncio
import gc
import logging
import os
from typing import Any

from shelldon_contracts.bus.envelope import Actor
from shelldon_contracts.bus.routing import FORK_SERVER_CHANNEL, TERMINAL_CHANNEL
from shelldon_contracts.runtime.locks import RoleLock
from shelldon_contracts.runtime.process import Launch, release_free_memory, run_actor

from ..config.settings import AppliedSettings
from ..spend import accounting
from ..store.database import storage_error
from ..supervisor import EXIT_PET_ENDS
from ..turns import brain_check, chat
from . import face, lifetime, reload, status
from .core import Core

log = logging.getLogger("shelldon")

FEATURES = (status, chat, brain_check, accounting, face)
# After a crash, each terminal gets this long to return before another may adopt its replies.
_RETURN_SECONDS = 2.5
_SOCKETS = (
    (Actor.BROKER, ""),
    (Actor.WORKER, ""),
    (Actor.WORKER, FORK_SERVER_CHANNEL),
    (Actor.CONTROL, ""),
    (Actor.CHAT_TRANSPORT, TERMINAL_CHANNEL),
)


async def assemble(core: Core, applied: AppliedSettings) -> None:
    reload.install(core, applied)
    for feature in FEATURES:
        feature.install(core)
    try:
        for actor, channel in _SOCKETS:
            await core.hub.open_socket(actor, channel)
    except OSError as error:
        raise storage_error(error) from None


def serve_core(launch: Launch, applied: AppliedSettings, *, transient: bool, restarted: bool) -> int:
    RoleLock(launch.home, "core").acquire(wait=True)
    abandoned = asyncio.Event()

    async def live() -> None:
        asyncio.get_running_loop().set_exception_handler(_crash)
        core = Core(launch.home, applied.read())
        lifetime.install(core, abandoned if transient else None)
        await assemble(core, applied)
        asyncio.get_running_loop().call_later(_RETURN_SECONDS if restarted else 0, core.outbox.begin_adopting)
        gc.freeze()
        release_free_memory()
        log.info("%s is awake", core.settings.pet.name)
        try:
            await abandoned.wait()
        finally:
            core.hub.close()
            for action in core.on_stop:
                action()
            core.db.close()

    run_actor(launch, live)
    return EXIT_PET_ENDS if abandoned.is_set() else 0


def _crash(_: asyncio.AbstractEventLoop, context: dict[str, Any]) -> None:
    """A fault in a handler leaves core's state unknown. Every promise is on disk, so start afresh."""
    log.critical("%s", context["message"], exc_info=context.get("exception"))
    if not isinstance(context.get("exception"), OSError):
        os._exit(1)
