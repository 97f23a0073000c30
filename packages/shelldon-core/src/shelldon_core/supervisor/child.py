"""One supervised actor: forking it, and noticing that it has hung."""

import gc
import logging
import os
import pkgutil
import signal
import time
from typing import NoReturn

from shelldon_contracts.bus.framing import ProtocolError
from shelldon_contracts.errors import OwnerError
from shelldon_contracts.home import Home
from shelldon_contracts.runtime.environment import drop_stash, stash_descriptor
from shelldon_contracts.runtime.logs import start_logging
from shelldon_contracts.runtime.process import Launch, Pulse, close_descriptors, die_with, show_role

from ..config.settings import AppliedSettings
from . import EXIT_CANNOT_START
from .backoff import Backoff
from .plan import Plan

log = logging.getLogger("shelldon")

CORE = "core"
_READS_SECRETS = {"broker"}


class Child:
    def __init__(self, role: str, home: Home, plan: Plan) -> None:
        self.role = role
        self.pid: int | None = None
        self.check_at = 0.0
        """When it is to be started, or to have its pulse taken."""
        self._home = home
        self._plan = plan
        self._backoff = Backoff()
        self._has_died = False

    def check(self, now: float) -> None:
        if self.pid is None:
            self._start(now)
        elif now < self._pulse.last_beat + self._hang_seconds:
            self.check_at = self._pulse.last_beat + self._hang_seconds
        elif now > self.check_at + self._pulse.period:
            # The supervisor overslept as well, so the whole pet was paused: give it time to beat.
            self.check_at = now + self._pulse.period
        else:
            log.error("%s has been silent for %g s; killing it", self.role, self._hang_seconds)
            self.signal(signal.SIGKILL)
            self.check_at = now + self._hang_seconds

    def signal(self, number: int) -> None:
        if self.pid is not None:
            os.kill(self.pid, number)

    def died(self, now: float) -> None:
        self.pid = None
        self._has_died = True
        self.check_at = now + self._backoff.delay_after(now - self._started)

    def _start(self, now: float) -> None:
        self._hang_seconds = AppliedSettings(self._plan.settings_descriptor).read().supervisor.hang_seconds
        self._pulse = Pulse(self._hang_seconds)
        self._started = now
        supervisor = os.getpid()
        gc.freeze()
        try:
            self.pid = os.fork()
        except OSError as error:
            log.error("%s could not be started: %s", self.role, error.strerror)
            self.died(now)
            return
        if self.pid == 0:
            self._become_actor(supervisor)
        self.check_at = time.monotonic() + self._hang_seconds

    def _become_actor(self, supervisor: int) -> NoReturn:
        code = 1
        try:
            die_with(supervisor)
            signal.signal(signal.SIGINT, signal.SIG_DFL)
            signal.pthread_sigmask(signal.SIG_SETMASK, ())
            show_role(self.role)
            start_logging(self._home, self.role)
            code = self._serve()
        except (OwnerError, ProtocolError) as error:
            log.critical("%s", error)
            code = EXIT_CANNOT_START
        except Exception:
            log.exception("crashed")
        finally:
            os._exit(code)

    def _serve(self) -> int:
        if self.role not in _READS_SECRETS:
            drop_stash()
        kept = {stash_descriptor(), self._plan.settings_descriptor if self.role == CORE else None}
        close_descriptors({descriptor for descriptor in kept if descriptor is not None})
        launch = Launch(self._home, self._pulse)
        if self.role == CORE:
            from ..daemon.main import serve_core

            gc.enable()
            applied = AppliedSettings(self._plan.settings_descriptor)
            return serve_core(launch, applied, transient=self._plan.transient, restarted=self._has_died)
        serve = pkgutil.resolve_name(self._plan.actors[self.role])
        gc.enable()
        serve(launch)
        return 0
