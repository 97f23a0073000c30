"""Imports all that a turn needs once, then forks one worker per turn. It never holds a key or a database."""

import gc
import os
import select
import signal
import time
from contextlib import suppress
from zoneinfo import ZoneInfo

from shelldon_contracts.bodies.turns import CloseTurn, Turn, WorkerEnded
from shelldon_contracts.bus.blocking import BlockingBus
from shelldon_contracts.bus.envelope import Actor
from shelldon_contracts.bus.routing import FORK_SERVER_CHANNEL
from shelldon_contracts.bus.sockets import dial, redial_delays, socket_folder
from shelldon_contracts.runtime.process import Launch, close_descriptors, describe_exit, die_with, show_role

from .worker import work


class _Worker:
    def __init__(self, launch: Launch, turn: Turn, turn_id: str) -> None:
        self.turn_id = turn_id
        ZoneInfo(turn.pet.timezone)  # Cached here, it is free in every later worker.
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
                work(launch.home, turn, turn_id)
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
    gc.freeze()
    folder = socket_folder(launch.home, Actor.WORKER, FORK_SERVER_CHANNEL)
    while True:
        delays = redial_delays()
        while (connection := dial(folder)) is None:
            launch.pulse.beat()
            time.sleep(min(next(delays), launch.pulse.period))
        with connection, suppress(ConnectionError):
            _serve_core(launch, BlockingBus(connection, Actor.WORKER))


def _serve_core(launch: Launch, bus: BlockingBus) -> None:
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
                    worker = _Worker(launch, envelope.body, envelope.turn_id)
    finally:
        if worker:
            worker.reap()
