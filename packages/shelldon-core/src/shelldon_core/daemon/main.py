"""Core's process: wiring, and nothing else."""

import asyncio
import gc
import logging
import os
from collections.abc import Callable
from typing import Any

from shelldon_contracts.bus.envelope import Actor
from shelldon_contracts.bus.routing import FORK_SERVER_CHANNEL, TERMINAL_CHANNEL
from shelldon_contracts.home import Home
from shelldon_contracts.runtime.locks import RoleLock
from shelldon_contracts.runtime.process import Launch, release_free_memory, run_actor

from .. import dashboard
from ..config.settings import AppliedSettings, Settings
from ..display import service as display
from ..life import face, reminders, thoughts
from ..life.clock import Clock
from ..memory import dreams, model_ops, owner_commands
from ..plugins import actions, channels, offerings
from ..scenes import feature as scenes
from ..spend import accounting
from ..store.damage import DamageWatch
from ..store.database import StorageError, storage_error
from ..supervisor import CORE_LOCK, EXIT_PET_ENDS
from ..supervisor.plan import Plan
from ..supervisor.roster import Roster
from ..tools import approvals, kept_tools
from ..tools import owner_commands as tool_commands
from ..transfer import importing
from ..transfer.restoring import complete_restore
from ..turns import brain_check, chat
from . import lifetime, reload, status
from .core import Core

log = logging.getLogger("shelldon")

FEATURES = (
    status,
    chat,
    brain_check,
    accounting,
    model_ops,
    owner_commands,
    dreams,
    reminders,
    thoughts,
    face,
    display,
    importing,
    approvals,
    kept_tools,
    tool_commands,
    actions,
    offerings,
    channels,
    scenes,
    dashboard,
)
# After a crash, each terminal gets this long to return before another may adopt its replies.
_RETURN_SECONDS = 2.5
_SOCKETS = (
    (Actor.BROKER, ""),
    (Actor.WORKER, ""),
    (Actor.WORKER, FORK_SERVER_CHANNEL),
    (Actor.CONTROL, ""),
    (Actor.DISPLAY, ""),
    (Actor.CHAT_TRANSPORT, TERMINAL_CHANNEL),
)


def assemble(
    home: Home, settings: Settings, clock: Clock, keep_alive: Callable[[], None] = lambda: None
) -> Core:
    """The caller holds the core lock."""
    complete_restore(home)
    core = Core(home, settings, clock, keep_alive)
    for feature in FEATURES:
        feature.install(core)
    return core


def open_up(core: Core, applied: AppliedSettings) -> None:
    reload.install(core, applied)
    try:
        for actor, channel in _SOCKETS:
            core.hub.open_socket(actor, channel)
    except OSError as error:
        raise storage_error(error) from None

    def open_external() -> None:
        for channel in core.settings.channels.external:
            core.hub.open_socket(Actor.CHAT_TRANSPORT, channel)

    open_external()
    core.on_reload += [open_external, core.scheduler.replan]
    core.scheduler.start()


def serve_core(launch: Launch, plan: Plan, roster: Roster, *, restarted: bool) -> int:
    applied = AppliedSettings(plan.settings_descriptor)
    RoleLock(launch.home, CORE_LOCK).acquire(wait=True)
    logging.getLogger().addHandler(DamageWatch(launch.home, launch.pulse.beat))
    abandoned = asyncio.Event()

    async def live() -> None:
        asyncio.get_running_loop().set_exception_handler(_crash)
        core = assemble(launch.home, applied.read(), Clock(), launch.pulse.beat)
        await core.plugins.start(roster, safe_mode=plan.safe_mode, restarted=restarted)
        lifetime.install(core, abandoned if plan.transient else None)
        open_up(core, applied)
        asyncio.get_running_loop().call_later(_RETURN_SECONDS if restarted else 0, core.outbox.begin_adopting)
        gc.freeze()
        release_free_memory()
        log.info("%s is awake", core.settings.pet.name)
        try:
            await abandoned.wait()
        finally:
            core.hub.refuse_messages()
            core.turns.close()
            await core.plugins.hosts.say_farewell()
            core.close()

    try:
        run_actor(launch, live)
    except StorageError as error:
        if not restarted:
            raise
        log.error("%s", error)  # A pet with promises to keep waits for its disk.
        return 1
    return EXIT_PET_ENDS if abandoned.is_set() else 0


def _crash(_: asyncio.AbstractEventLoop, context: dict[str, Any]) -> None:
    """A fault in a handler leaves core's state unknown. Every promise is on disk, so start afresh."""
    log.critical("%s", context["message"], exc_info=context.get("exception"))
    if not isinstance(context.get("exception"), OSError):
        os._exit(1)
