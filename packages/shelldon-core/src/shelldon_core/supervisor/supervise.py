"""The supervisor's loop. It sleeps until a signal comes or a pulse is due."""

import logging
import os
import signal
import time
from collections.abc import Callable, Iterator
from functools import partial

from shelldon_contracts.home import Home
from shelldon_contracts.runtime.locks import RoleLock
from shelldon_contracts.runtime.logs import start_logging
from shelldon_contracts.runtime.process import describe_exit, release_free_memory, show_role, use_one_heap

from ..service.notifier import Notifier
from . import EXIT_CANNOT_START, EXIT_PET_ENDS, EXIT_TO_UPGRADE, PET_LOCK
from .child import CORE, Child
from .plan import Plan
from .roster import Roster

log = logging.getLogger("shelldon")

_STOP_SIGNALS = {signal.SIGTERM, signal.SIGINT, signal.SIGHUP, signal.SIGUSR2}
_NEWS = {signal.SIGCHLD, signal.SIGUSR1}
_STOP_GRACE_SECONDS = 5.0


def supervise(plan: Plan) -> int:
    home = Home.locate()
    os.environ["SHELLDON_HOME"] = str(home.root)
    os.chdir(home.root)
    os.umask(0o077)
    # Under nohup, SIGHUP stays ignored.
    awaited = {n for n in _STOP_SIGNALS if n != signal.SIGHUP or signal.getsignal(n) != signal.SIG_IGN}
    signal.pthread_sigmask(signal.SIG_BLOCK, awaited | _NEWS)
    start_logging(home, "supervisor")
    lock = RoleLock(home, PET_LOCK)
    if not lock.acquire():
        log.critical(
            "A pet already runs in %s (pid %s). Talk to it with `shelldon`, or end it with `shelldon stop`.",
            home.root,
            lock.holder(),
        )
        return 1
    show_role("supervisor")
    use_one_heap()
    release_free_memory()
    log.info("starting in %s", home.root)
    roster = Roster()
    hire = partial(Child, home=home, plan=plan, roster=roster)
    children = [hire(role) for role in (CORE, *plan.actors)]
    notifier = Notifier(home)
    try:
        return _keep_alive(children, notifier, awaited, partial(_follow_roster, children, roster, hire))
    except Exception:
        log.exception("crashed")
        return os.EX_SOFTWARE  # Not 1, which tells systemd that starting again would not help.
    finally:
        notifier.say("STOPPING=1")
        _stop(children)
        log.info("stopped")


def _keep_alive(
    children: list[Child],
    notifier: Notifier,
    stop_signals: set[signal.Signals],
    follow_roster: Callable[[], None],
) -> int:
    while True:
        follow_roster()
        duties: list[Child | Notifier] = [*children, notifier]
        for duty in duties:
            if duty.check_at <= (now := time.monotonic()):
                duty.check(now)
        timeout = max(min(duty.check_at for duty in duties) - time.monotonic(), 0)
        received = signal.sigtimedwait(stop_signals | _NEWS, timeout)
        if received and received.si_signo in stop_signals:
            return EXIT_TO_UPGRADE if received.si_signo == signal.SIGUSR2 else 0
        for child, status in _reap(children):
            code = os.waitstatus_to_exitcode(status)
            if child.role == CORE and code in (EXIT_PET_ENDS, EXIT_CANNOT_START):
                return int(code == EXIT_CANNOT_START)
            if child.role == CORE or (code and not child.dismissed):  # Others may end with each core.
                log.warning("%s %s; restarting it", child.role, describe_exit(status))


def _follow_roster(children: list[Child], roster: Roster, hire: Callable[..., Child]) -> None:
    """A host's successor starts only once it has gone."""
    wanted = roster.wanted.read()
    for host in [child for child in children if child.token]:
        if wanted.get(host.role) != host.token:
            host.dismiss(time.monotonic())
        if host.dismissed and host.pid is None:
            children.remove(host)
            host.forget()
    present = {child.role for child in children}
    children += [hire(role, token=token) for role, token in wanted.items() if role not in present]


def _reap(children: list[Child]) -> Iterator[tuple[Child, int]]:
    """Also reaps orphans, which come to a supervisor that is a container's first process."""
    while True:
        try:
            pid, status = os.waitpid(-1, os.WNOHANG)
        except ChildProcessError:
            return
        if pid == 0:
            return
        for child in children:
            if child.pid == pid:
                if child.token and not child.dismissed:
                    child.report_death(status)
                child.died(time.monotonic())
                yield child, status


def _stop(children: list[Child]) -> None:
    # Core goes first, so that it does not take the others' going for a fault.
    for group in (children[:1], children[1:]):
        for stop_signal in (signal.SIGTERM, signal.SIGKILL):
            for child in group:
                child.signal(stop_signal)
            deadline = time.monotonic() + _STOP_GRACE_SECONDS
            while any(child.pid for child in group) and (left := deadline - time.monotonic()) > 0:
                signal.sigtimedwait({signal.SIGCHLD}, left)
                list(_reap(children))
