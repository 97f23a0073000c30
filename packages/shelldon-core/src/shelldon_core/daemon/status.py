"""How the pet is, for `/status` and `shelldon status`."""

import time
from typing import Any

import msgspec

from shelldon_contracts.bodies.brain import BrainHealth, ProviderState
from shelldon_contracts.bus.envelope import Actor, Envelope
from shelldon_contracts.bus.routing import FORK_SERVER_CHANNEL

from ..status_text import describe_status
from ..supervisor.processes import pet_processes
from .core import Core
from .hub import Peer


def install(core: Core) -> None:
    started = time.monotonic()
    providers: tuple[ProviderState, ...] = ()

    def on_health(_: Peer, health: BrainHealth, __: Envelope) -> None:
        nonlocal providers
        providers = health.providers

    def report() -> dict[str, Any]:
        problems = dict(core.problems.current)
        for role, address in (
            ("broker", (Actor.BROKER, "")),
            ("fork-server", (Actor.WORKER, FORK_SERVER_CHANNEL)),
        ):
            if not core.hub.peer(*address):
                problems.setdefault(role, "not connected, so messages wait. See `shelldon logs`.")
        return {
            "running": True,
            "name": core.settings.pet.name,
            "uptime_seconds": round(time.monotonic() - started),
            "thinking": core.turns.current is not None,
            "waiting_messages": core.inbox.count(),
            "unsent_replies": core.outbox.count(),
            "providers": [msgspec.structs.asdict(provider) for provider in providers],
            "problems": problems,
            "jobs": core.scheduler.listing(),
            "actors": msgspec.to_builtins(pet_processes(core.home)),
        } | {name: part() for name, part in core.status_parts.items()}

    core.hub.on(BrainHealth, on_health)
    core.queries.add("status", report)
    core.commands.add("status", "how I am doing", lambda *_: describe_status(report()))
