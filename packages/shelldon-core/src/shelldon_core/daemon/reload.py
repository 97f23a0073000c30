"""Giving the settings to those who need them, at first and after `shelldon reload`."""

import asyncio
import logging
import subprocess
from contextlib import suppress

import msgspec

from shelldon_contracts.bodies.brain import BrainHealth, BrokerSettings
from shelldon_contracts.bus.envelope import Actor
from shelldon_contracts.errors import OwnerError
from shelldon_contracts.runtime.environment import module_command

from ..config.settings import AppliedSettings, Settings
from .core import Core
from .hub import Peer

log = logging.getLogger("shelldon")

_BROKER_WAIT_SECONDS = 30


def install(core: Core, applied: AppliedSettings) -> None:
    broker_applied = asyncio.Event()
    one_at_a_time = asyncio.Lock()

    def brief(peer: Peer) -> None:
        if peer.actor is Actor.BROKER:
            peer.send(BrokerSettings(core.settings.chain, core.settings.profile_chains))
        elif peer.actor is Actor.CHAT_TRANSPORT:
            peer.send(core.welcome())

    async def reload() -> None:
        async with one_at_a_time:
            core.settings = await _load_in_helper(core)
            applied.write(core.settings)
            broker_applied.clear()
            for peer in core.hub.peers(Actor.BROKER) + core.hub.peers(Actor.CHAT_TRANSPORT):
                brief(peer)
            for listener in core.on_reload:
                listener()
            await core.plugins.reload()
            if core.hub.peer(Actor.BROKER):
                with suppress(TimeoutError):
                    await asyncio.wait_for(broker_applied.wait(), _BROKER_WAIT_SECONDS)
            log.info("the config was reloaded")

    # First in line, so that the broker has its settings before any job.
    core.hub.on_join.insert(0, brief)
    core.hub.on(BrainHealth, lambda *_: broker_applied.set())
    core.queries.add("reload", reload)


async def _load_in_helper(core: Core) -> Settings:
    """The parser's memory, and a key pasted into the config by mistake, end with the helper."""
    helper = await asyncio.create_subprocess_exec(
        *module_command("shelldon_core.config.load"), stdout=subprocess.PIPE, stderr=subprocess.PIPE
    )
    output, complaint = await helper.communicate()
    problem = (
        f"{complaint.decode().strip()}\nThe last good config is still running." if helper.returncode else ""
    )
    core.problems.set("config", problem)
    if problem:
        raise OwnerError(problem)
    return msgspec.json.decode(output, type=Settings)
