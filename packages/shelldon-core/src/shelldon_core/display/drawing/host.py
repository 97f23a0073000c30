"""The display's process: a host that also runs the compositor, and lends it its plugin's panel."""

import asyncio
import logging
import os
from functools import partial

from shelldon_contracts.bodies.plugins import Health, HostPlan
from shelldon_contracts.bus.client import Bus
from shelldon_contracts.bus.envelope import Actor
from shelldon_contracts.plugin.panel import panel_of
from shelldon_contracts.plugin.running import Running
from shelldon_contracts.runtime.process import Launch

from ...host.host import Host
from .compositor import Compositor
from .driver import Driver

log = logging.getLogger("shelldon")


class DisplayHost(Host):
    def __init__(self, launch: Launch, role: str) -> None:
        super().__init__(launch, role)
        self._compositor = Compositor(launch.home)
        self._composing: asyncio.Task[None] | None = None

    def _follow(self, plan: HostPlan) -> None:
        before = dict(self._running)
        super()._follow(plan)
        for order in plan.plugins:
            if (running := self._running.get(order.name)) and running is not before.get(order.name):
                self.spawn(order.name, self._lend_panel(running, order.settings))
        # After the panel, so that the first frame has its size.
        self._composing = self._composing or asyncio.create_task(self._compose())

    async def _lend_panel(self, running: Running, settings: dict[str, object]) -> None:
        name, trouble = running.plugin.manifest.name, ""

        def on_trouble(words: str) -> None:
            nonlocal trouble
            if words != trouble:
                trouble = words
                self.act(name, Health("troubled" if words else "running", words[:1000]))

        panel = panel_of(running.plugin, settings)
        driver = Driver(panel, self._watch.stall_seconds, on_trouble, partial(self._watch.give_up, name))
        self._compositor.attach(driver)
        try:
            await driver.fault
        finally:
            self._compositor.detach(farewell=not self._core_died)  # Another core is on its way.

    async def _compose(self) -> None:
        try:
            bus = await Bus.connect(self._home, Actor.DISPLAY)
            async with asyncio.TaskGroup() as tasks:
                tasks.create_task(self._compositor.run(bus.send))
                async for envelope in bus:
                    self._compositor.take(envelope.body)
        except Exception:
            log.exception("the compositor failed")
            os._exit(1)  # The supervisor starts another.
