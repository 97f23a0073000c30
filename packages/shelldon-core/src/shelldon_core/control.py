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

from .supervisor import CORE_LOCK, PET_LOCK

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


def query_even_if_stopped(home: Home, name: str, /, **arguments: object) -> Any:
    """With no pet running, a core with no sockets and no schedule serves this one query, here."""
    if is_running(home):
        with suppress(NotRunning):
            return query(home, name, None, **arguments)
    import asyncio
    import logging

    from .config.load import load_settings
    from .daemon.main import assemble
    from .life.clock import Clock
    from .store.damage import mark_if_damaged

    home.create()
    logging.getLogger("shelldon").addHandler(logging.NullHandler())
    if not (lock := RoleLock(home, CORE_LOCK)).acquire(wait=not is_running(home)):
        return query(home, name, None, **arguments)

    def serve() -> Any:
        with closing((core := assemble(home, load_settings(home), Clock())).db):
            return asyncio.run(core.queries.run(Query(name, arguments)))

    with closing(lock):
        try:
            return serve()
        except Exception as error:
            if isinstance(error, OwnerError) or not mark_if_damaged(home):
                raise
        return serve()  # This one salvages the database first.


def restart_core(home: Home) -> None:
    """The supervisor starts another."""
    _end(RoleLock(home, CORE_LOCK))


def stop_pet(home: Home) -> bool:
    """Stop whatever runs on this home. False if nothing did."""
    return any([_end(RoleLock(home, role)) for role in (PET_LOCK, "broker")])  # noqa: C419 - both must end


def _end(lock: RoleLock) -> bool:
    if pid := lock.holder():
        with suppress(ProcessLookupError):
            os.kill(pid, signal.SIGTERM)
        await_exit(lock, pid)
    return pid is not None


def await_exit(lock: RoleLock, pid: int) -> None:
    deadline = time.monotonic() + _STOP_SECONDS
    while lock.holder() == pid:
        if time.monotonic() > deadline:
            raise OwnerError(f"Process {pid} will not stop. End it with: kill -9 {pid}")
        time.sleep(0.01)
