"""Model calls on the bus."""

import asyncio
import logging
from functools import partial

from shelldon_contracts.bodies.brain import BrainHealth, BrokerSettings, Cause, Completion, Failure, Job

from ..broker import Broker
from .attempt import Caller
from .chain import Chain
from .spend import Spend

log = logging.getLogger("shelldon")


def install(broker: Broker) -> None:
    spend = Spend(broker)
    applying: asyncio.Task[None] | None = None
    reported: BrainHealth | None = None

    def report() -> None:
        nonlocal reported
        # Core takes the first report after new settings to mean that they are in force.
        if applying is None and (health := chain.health()) != reported:
            reported = health
            broker.send(health)

    chain = Chain(broker.home, on_change=report)

    async def apply(settings: BrokerSettings, earlier: asyncio.Task[None] | None) -> None:
        nonlocal applying, reported
        try:
            if earlier:
                await asyncio.wait([earlier])
            await chain.configure(settings.chain, settings.profiles)
        finally:
            if applying is asyncio.current_task():
                applying = reported = None
                report()

    def on_settings(settings: BrokerSettings, _: str | None) -> None:
        nonlocal applying
        applying = asyncio.create_task(apply(settings, applying))

    async def answer(job: Job, turn_id: str | None) -> None:
        if applying:
            await asyncio.wait([applying])
        caller = Caller(partial(broker.send, turn_id=turn_id), partial(spend.reserved, turn_id))
        try:
            for step in broker.job_steps:
                job = await step(job, turn_id)
            completion = await chain.complete(job, caller)
        except Exception:  # A worker is waiting, and must get its one answer.
            log.exception("a job failed")
            completion = Completion(
                failure=Failure(Cause.UNAVAILABLE, "The broker failed. See `shelldon logs`.")
            )
        broker.send(completion, turn_id)

    broker.on(BrokerSettings, on_settings)
    broker.on(Job, lambda job, turn_id: broker.start(answer(job, turn_id), turn_id))
    broker.on_stop.append(chain.close)
