"""The meter on the bus, and `/usage`."""

import asyncio
from contextlib import suppress
from typing import Any

from shelldon_contracts.bodies.brain import Grant, Reserve, Settle
from shelldon_contracts.bus.envelope import Actor, Envelope

from ..daemon.core import Core
from ..daemon.hub import Peer
from ..store.database import StorageError

# A turn's own commit nearly always comes first; this is for the turns that end without one.
_SAVE_AFTER_SECONDS = 2.0


def install(core: Core) -> None:
    timer: asyncio.TimerHandle | None = None

    def save() -> None:
        if timer:
            timer.cancel()
        with suppress(StorageError):  # It stays covered by the money set aside.
            core.meter.save()

    def save_soon() -> None:
        nonlocal timer
        if timer:
            timer.cancel()
        timer = asyncio.get_running_loop().call_later(_SAVE_AFTER_SECONDS, save)

    def on_reserve(peer: Peer, request: Reserve, envelope: Envelope) -> None:
        peer.send(Grant(request.call_id, core.meter.reserve(request)), envelope.turn_id)

    def on_settle(_: Peer, used: Settle, __: Envelope) -> None:
        core.meter.settle(used)
        save_soon()

    def on_leave(peer: Peer) -> None:
        if peer.actor is Actor.BROKER:
            core.meter.write_off_open_calls()
            save_soon()

    def summary() -> dict[str, Any]:
        tallies = core.meter.today().values()
        return {
            "cost": sum(tally.cost for tally in tallies),
            "cap": core.settings.brain.daily_cap_usd,
            "tokens": sum(tally.input_tokens + tally.output_tokens for tally in tallies),
            "token_cap": core.settings.brain.daily_cap_tokens,
        }

    def usage(*_: object) -> str:
        total = summary()
        lines = [
            f"Today: ${total['cost']:.4f} of ${total['cap']:.2f}, "
            f"and {total['tokens']:,} of {total['token_cap']:,} tokens."
        ]
        for name, tally in core.meter.today().items():
            calls = f"{tally.calls} calls, {tally.input_tokens:,} tokens in, {tally.output_tokens:,} out, "
            guess = " (a cautious guess: set its price in config.toml)" * (
                name in core.settings.guessed_prices
            )
            lines.append(f"{name}: {calls if tally.calls else 'at most '}${tally.cost:.4f}{guess}")
        earlier = core.db.value(
            "SELECT total(cost) FROM spend WHERE provider != '' AND day < ?1 AND day > date(?1, '-30 days')",
            f"{core.local_now():%F}",
        )
        return "\n".join([*lines, f"Last 30 days: ${earlier + total['cost']:.4f}."])

    core.hub.on(Reserve, on_reserve)
    core.hub.on(Settle, on_settle)
    core.hub.on_leave.append(on_leave)
    core.on_stop += [core.meter.write_off_open_calls, save]
    core.status_parts["spend"] = summary
    core.commands.add("usage", "what I have spent today", usage)
