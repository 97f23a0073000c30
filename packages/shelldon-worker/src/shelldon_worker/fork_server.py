"""Imports all that a turn needs once, then forks one worker per turn. It never holds a key or a database."""

import gc
import os
import select
import signal
import time
from contextlib import suppress
from importlib import import_module
from zoneinfo import ZoneInfo

from shelldon_contracts.bodies.turns import CloseTurn, Turn, WorkerEnded
from shelldon_contracts.bus.blocking import BlockingBus
from shelldon_contracts.bus.envelope import Actor
from shelldon_contracts.bus.routing import FORK_SERVER_CHANNEL
from shelldon_contracts.bus.sockets import dial, dial_here, redial_delays, socket_folder
from shelldon_contracts.runtime.process import (
    Launch,
    close_descriptors,
    describe_exit,
    die_with,
    release_free_memory,
    show_role,
)

from .confine import Confinement
from .worker import work


class _Worker:
    def __init__(self, launch: Launch, confinement: Confinement, turn: Turn, turn_id: str) -> None:
        self.turn_id = turn_id
        ZoneInfo(turn.pet.timezone)  # Cached here, it is free in every later worker.
        if turn.act:
            import_module(".scenes", __package__)  # So is this.
        parent = os.getpid()
        self.ended, alive = os.pipe()
        self._pid = os.fork()
        if self._pid == 0:
            code = 1
            try:
                gc.disable()
                die_with(parent)
                close_descriptors(keep={alive})
                show_role("worker")
                connection = dial_here()
                confinement.tighten()
                work(launch.home, connection, turn, turn_id)
                code = 0
            finally:
                os._exit(code)
        os.close(alive)

    def reap(self) -> int:
        """Kill it if it still runs, and return its wait status."""
        os.kill(self._pid, signal.SIGKILL)
        os.close(self.ended)
        return os.waitpid(self._pid, 0)[1]


def serve(launch: Launch) -> None:
    """Serves one core. The next may have another database, which only a new fork-server could read."""
    folder, delays = socket_folder(launch.home, Actor.WORKER, FORK_SERVER_CHANNEL), redial_delays()
    while (connection := dial(folder)) is None:
        launch.pulse.beat()
        time.sleep(min(next(delays), launch.pulse.period))
    confinement = Confinement(launch.home)
    release_free_memory()
    gc.freeze()
    with connection, suppress(ConnectionError):
        _serve_core(launch, confinement, BlockingBus(connection, Actor.WORKER))


def _serve_core(launch: Launch, confinement: Confinement, bus: BlockingBus) -> None:
    worker: _Worker | None = None
    try:
        while True:
            launch.pulse.beat()
            watched = [bus.socket.fileno(), *([worker.ended] if worker else [])]
            ready = (
                watched[:1] if bus.has_buffered else select.select(watched, [], [], launch.pulse.period)[0]
            )
            if worker and worker.ended in ready:
                ended, worker = worker, None
                if status := ended.reap():
                    bus.send(WorkerEnded(f"the worker {describe_exit(status)}"), ended.turn_id)
            elif ready:
                envelope = bus.receive()
                # Either kind says that the last turn is over; reaping first means never two workers.
                if worker and isinstance(envelope.body, Turn | CloseTurn):
                    worker.reap()
                    worker = None
                if isinstance(envelope.body, Turn) and envelope.turn_id:
                    worker = _Worker(launch, confinement, envelope.body, envelope.turn_id)
    finally:
        if worker:
            worker.reap()
