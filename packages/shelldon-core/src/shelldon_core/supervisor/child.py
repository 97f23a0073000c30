"""One supervised actor: forking it, and noticing that it has hung."""

import gc
import logging
import os
import pkgutil
import signal
import time
from contextlib import suppress
from pathlib import Path
from typing import NoReturn

from shelldon_contracts.bus.framing import ProtocolError
from shelldon_contracts.errors import OwnerError
from shelldon_contracts.home import Home
from shelldon_contracts.runtime.environment import drop_stash, stash_descriptor
from shelldon_contracts.runtime.logs import start_logging
from shelldon_contracts.runtime.proc import stats_in
from shelldon_contracts.runtime.process import Launch, Pulse, close_descriptors, die_with, show_role

from ..config.settings import AppliedSettings
from . import EXIT_CANNOT_START
from .backoff import Backoff
from .plan import Plan
from .roster import Obituary, Roster

log = logging.getLogger("shelldon")

CORE = "core"
_LAST_WORDS_BYTES = 3000


class Child:
    def __init__(self, role: str, home: Home, plan: Plan, roster: Roster, token: str = "") -> None:
        """A child with a token is a host, which runs only while core wants it."""
        self.token = token
        self.dismissed = False
        self._roster = roster
        self._last_words = os.memfd_create("last-words") if token else 2
        self._keepsake = os.memfd_create("keepsake") if token else -1
        self.role = role
        self.pid: int | None = None
        self.check_at = 0.0
        """When it is to be started, or to have its pulse taken."""
        self._home = home
        self._plan = plan
        self._backoff = Backoff()
        self._has_died = self._alarmed = False

    def check(self, now: float) -> None:
        if self.pid is None:
            self._start(now)
        elif self.dismissed:
            self.signal(signal.SIGKILL)
            self.check_at = now + 1
        elif now < self._pulse.last_beat + self._hang_seconds:
            self.check_at = self._pulse.last_beat + self._hang_seconds
        elif now > self.check_at + self._pulse.period:
            # The supervisor overslept as well, so the whole pet was paused: give it time to beat.
            self.check_at = now + self._pulse.period
        else:
            log.error("%s has been silent for %g s; killing it", self.role, self._hang_seconds)
            if self.token and not self._alarmed:  # A host dies of this with its stacks written out.
                with suppress(ProcessLookupError):
                    os.kill(_busiest_thread(self.pid), signal.SIGALRM)
            else:
                self.signal(signal.SIGKILL)
            self._alarmed, self.check_at = True, now + 2

    def signal(self, number: int) -> None:
        if self.pid is not None:
            os.kill(self.pid, number)

    def dismiss(self, now: float) -> None:
        if not self.dismissed:
            self.dismissed, self.check_at = True, now + 4
            self.signal(signal.SIGTERM)

    def forget(self) -> None:
        os.close(self._last_words)
        os.close(self._keepsake)

    def report_death(self, status: int) -> None:
        words = os.pread(self._last_words, _LAST_WORDS_BYTES, 0).decode(errors="replace")
        os.ftruncate(self._last_words, 0)
        os.lseek(self._last_words, 0, os.SEEK_SET)
        self._roster.announce(Obituary(self.role, os.waitstatus_to_exitcode(status), self._pulse.note, words))
        if self._pulse.note:  # The culprit will rest; its neighbours need not.
            self._backoff = Backoff()

    def died(self, now: float) -> None:
        self.pid = None
        self._has_died = True
        self.check_at = now + self._backoff.delay_after(now - self._started)

    def _start(self, now: float) -> None:
        self._hang_seconds = AppliedSettings(self._plan.settings_descriptor).read().supervisor.hang_seconds
        self._pulse = Pulse(self._hang_seconds)
        self._started, self._alarmed = now, False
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
        if self.role != "broker" and not self.token:
            drop_stash()
        kept = {stash_descriptor(), *([self._last_words, self._keepsake] if self.token else [])}
        if self.role == CORE:
            kept |= {self._plan.settings_descriptor, self._roster.wanted.descriptor, self._roster.news}
        close_descriptors({descriptor for descriptor in kept if descriptor is not None})
        launch = Launch(self._home, self._pulse, self._last_words, self._keepsake)
        if self.role == CORE:
            from ..daemon.main import serve_core

            gc.enable()
            return serve_core(launch, self._plan, self._roster, restarted=self._has_died)
        if self.token:
            from ..host.host import serve_host

            gc.enable()
            serve_host(launch, self.role)
            return 0
        serve = pkgutil.resolve_name(self._plan.actors[self.role])
        gc.enable()
        serve(launch)
        return 0


def _busiest_thread(pid: int) -> int:
    with suppress(OSError):
        return next((each.pid for each in stats_in(Path(f"/proc/{pid}/task")) if each.state == "R"), pid)
    return pid
