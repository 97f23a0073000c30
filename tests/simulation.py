"""Weeks in seconds: core runs here on a clock that can jump, with a real broker and real workers
beside it.
"""

import asyncio
import os
import subprocess
import sys
import threading
from datetime import datetime

from harness import until

from shelldon_contracts import Actor
from shelldon_core.config.load import load_settings
from shelldon_core.config.settings import AppliedSettings
from shelldon_core.daemon.main import assemble, open_up

MINUTE, HOUR, DAY = 60, 3600, 86_400

FORK_SERVER = """
from shelldon_contracts import Home
from shelldon_contracts.runtime.process import Launch, Pulse
from shelldon_worker.fork_server import serve
import os
from shelldon_contracts.runtime.process import die_with
supervisor = os.getpid()
while os.fork():
    os.wait()
die_with(supervisor)
serve(Launch(Home.locate(), Pulse(60)))
"""


def at(iso):
    return datetime.fromisoformat(iso).timestamp()


class JumpingClock:
    def __init__(self, now):
        self.time = now
        self.alarm = float("inf")
        self.ring = lambda: None

    def now(self):
        return self.time

    def set_alarm(self, when, ring):
        self.alarm, self.ring = when, ring


class Simulation:
    def __init__(self, pet, start):
        self.pet = pet
        self.clock = JumpingClock(at(start))
        self.core = None
        self.wakes = 0
        self._faults = []
        self._loop = asyncio.new_event_loop()
        self._loop.set_exception_handler(lambda _, context: self._faults.append(context))
        threading.Thread(target=self._loop.run_forever, daemon=True).start()
        pet.home.create()
        self._processes = []
        self.boot()

    def with_brain(self):
        self._processes.append(subprocess.Popen([sys.executable, "-c", FORK_SERVER], env=self.pet.env))
        self.pet.spawn("shelldon-broker")
        self._await_actors()
        return self

    def _await_actors(self):
        hub = self.core.hub
        until(
            lambda: not self._processes or (hub.peer(Actor.BROKER) and hub.peer(Actor.WORKER, "fork-server"))
        )

    def inside(self, action):
        """Run something on core's own thread."""

        async def run():
            result = action()
            return await result if asyncio.iscoroutine(result) else result

        return asyncio.run_coroutine_threadsafe(run(), self._loop).result()

    def boot(self):
        applied = AppliedSettings(os.memfd_create("settings"))
        self.core = self.inside(lambda: assemble(self.pet.home, load_settings(self.pet.home), self.clock))
        self.inside(lambda: open_up(self.core, applied))
        self.inside(self.core.outbox.begin_adopting)
        self._await_actors()

    def power_off(self):
        self.inside(self.core.close)
        self.clock.set_alarm(float("inf"), lambda: None)

    def restart(self):
        self.power_off()
        self.boot()

    def jump_to(self, when):
        """The clock is set, which rings the alarm."""
        self.clock.time = when
        self.wakes += 1
        self.inside(self.clock.ring)
        until(lambda: self.inside(lambda: self.core.turns.current is None))

    def live(self, seconds):
        end = self.clock.time + seconds
        while self.clock.alarm <= end:
            self.jump_to(max(self.clock.alarm, self.clock.time))
        self.clock.time = end

    def emit(self, data):
        self.inside(lambda: self.core.events.emit(data))

    def close(self):
        self.power_off()
        self._loop.call_soon_threadsafe(self._loop.stop)
        for process in self._processes:
            process.kill()
            process.wait()
        assert not self._faults
