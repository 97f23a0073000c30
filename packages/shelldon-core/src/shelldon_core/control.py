"""The command line's way to a running pet."""

import os
import signal
import time
from contextlib import closing, suppress
from typing import Any

from shelldon_contracts.bodies.link import Answer, Query
from shelldon_contracts.bus.blocking import BlockingBus
from shelldon_contracts.bus.envelope import Actor
from shelldon_contracts.bus.framing import ProtocolError
from shelldon_contracts.bus.sockets import dial, redial_delays, socket_folder
from shelldon_contracts.errors import OwnerError
from shelldon_contracts.home import Home
from shelldon_contracts.runtime.locks import RoleLock

from .supervisor import PET_LOCK
from .supervisor.processes import daemon_pids

_STOP_SECONDS = 25


class NotRunning(OwnerError):
    pass


class CoreSilent(OwnerError):
    pass


def is_running(home: Home) -> bool:
    return RoleLock(home, PET_LOCK).holder() is not None


def query(home: Home, name: str, timeout: float | None = 60, /, **arguments: object) -> Any:
    """Ask core, waiting for it if it is starting."""
    delays, started = redial_delays(), time.monotonic()
    try:
        while (connection := dial(socket_folder(home, Actor.CONTROL))) is None:
            if not is_running(home):
                raise NotRunning("The pet is not running. Start it with `shelldon` or `shelldon run`.")
            if timeout and time.monotonic() - started > timeout:
                raise TimeoutError
            time.sleep(next(delays))
        connection.settimeout(timeout)
        with closing(connection):
            bus = BlockingBus(connection, Actor.CONTROL)
            bus.send(Query(name, arguments))
            while not isinstance(answer := bus.receive().body, Answer):
                pass
    except (TimeoutError, ConnectionError):
        raise CoreSilent("The pet's core did not answer. Try again, or see `shelldon logs`.") from None
    except ProtocolError as error:
        raise OwnerError(f"The running pet cannot be reached: {error}.") from None
    if answer.error:
        raise OwnerError(answer.error)
    return answer.data


def stop_pet(home: Home) -> bool:
    """Stop whatever runs on this home. False if nothing did."""
    was_running = False
    for role in (PET_LOCK, "broker"):
        lock = RoleLock(home, role)
        if pid := lock.holder():
            was_running = True
            with suppress(ProcessLookupError):
                os.kill(pid, signal.SIGTERM)
            await_exit(home, pid)
    return was_running


def await_exit(home: Home, pid: int) -> None:
    deadline = time.monotonic() + _STOP_SECONDS
    while pid in daemon_pids(home):
        if time.monotonic() > deadline:
            raise OwnerError(f"Process {pid} will not stop. End it with: kill -9 {pid}")
        time.sleep(0.01)
