"""Named jobs. A reflex runs in core when it is due; a turn must also pass the budget and the arbiter."""

from collections.abc import Callable
from contextlib import suppress
from typing import TYPE_CHECKING, Any

from msgspec import Struct
from msgspec.structs import replace

from shelldon_contracts.bodies.events import BatteryChanged
from shelldon_contracts.bodies.turns import Result, Turn

from ..store.database import StorageError
from ..turns.errand import Errand
from ..turns.source import Next, TurnSource
from .budget import Budget
from .cadence import NEVER, Cadence

if TYPE_CHECKING:
    from ..daemon.core import Core

_SETTLE_SECONDS = 120
"""No turn of its own this soon after starting, or after the owner spoke."""
_RETRY_SECONDS = 10
_LAST_RUNS, _BUDGET = "job-runs", "budget"


class _Job(Struct):
    name: str
    cadence: Cadence
    last_run: float
    reflex: Callable[[], None] | None = None
    errand: Callable[[], Errand] | None = None
    pastime: Callable[[float], None] | None = None
    speaks: bool = False
    not_before: float = 0.0


class Scheduler:
    def __init__(self, core: "Core") -> None:
        self._core = core
        self._jobs: dict[str, _Job] = {}
        self._budget = core.state.get(_BUDGET, Budget, Budget())
        self._last_runs = core.state.get(_LAST_RUNS, dict[str, float], {})
        self._battery: BatteryChanged | None = None
        self._started: float | None = None
        self._hushed_until = 0.0
        core.events.on(BatteryChanged, self.on_battery)

    def add_reflex(self, name: str, cadence: Cadence, action: Callable[[], None]) -> None:
        self._jobs[name] = _Job(name, cadence, self._core.now(), reflex=action)
        self.replan()

    def add_turn(
        self, name: str, cadence: Cadence, errand: Callable[[], Errand], *, speaks: bool = False
    ) -> None:
        """Quiet hours hold back only a turn that `speaks`."""
        last_run = self._last_runs.setdefault(name, self._core.now())
        self._jobs[name] = _Job(name, cadence, last_run, errand=errand, speaks=speaks)
        self.replan()

    def add_turn_once(self, name: str, errand: Callable[[], Errand], *, speaks: bool) -> None:
        """As soon as the budget allows. It replaces a job of the same name that has not yet run."""
        now = self._core.now()
        self._jobs[name] = _Job(
            name, lambda last_run: NEVER if last_run else now, 0, errand=errand, speaks=speaks
        )
        self.replan()

    def add_pastime(self, name: str, cadence: Cadence, action: Callable[[float], None]) -> None:
        """Work that asks for its own turns, and is told the seconds since it last ran.

        Each run takes a credit. It keeps the quiet hours, and leaves half of a day's credits to other jobs.
        """
        last_run = self._last_runs.setdefault(name, self._core.now())
        self._jobs[name] = _Job(name, cadence, last_run, pastime=action, speaks=True)
        self.replan()

    @property
    def is_hushed(self) -> bool:
        return self._core.now() < self._hushed_until

    def hush(self, seconds: float) -> None:
        """No job that `speaks` starts for this long."""
        self._hushed_until = self._core.now() + seconds
        self.replan()

    def start(self) -> None:
        self._started = self._core.now()
        self._follow_clock_back()
        if self._last_runs != self._core.state.get(_LAST_RUNS, dict[str, float], {}):
            with suppress(StorageError):
                self._core.state.put(_LAST_RUNS, self._last_runs, synced=False)
        self.replan()

    def replan(self) -> None:
        """Call this when something may have become due sooner."""
        if self._started is not None:
            self._core.clock.set_alarm(min(map(self._due, self._jobs.values())), self._wake)

    def listing(self) -> list[dict[str, Any]]:
        return [
            {
                "name": job.name,
                "kind": "reflex" if job.reflex else "turn",
                "next": None if due == NEVER else due,
            }
            for job in self._jobs.values()
            for due in [self._due(job)]
        ]

    def mark_run(self, name: str) -> None:
        self._last_runs[name] = self._core.now()
        if job := self._jobs.get(name):
            job.last_run = self._core.now()
        self._core.state.put(_LAST_RUNS, self._last_runs)

    def _due(self, job: _Job) -> float:
        core = self._core
        due = max(job.cadence(job.last_run), job.not_before)
        if job.reflex or due == NEVER:
            return due
        earliest = max(due, core.now(), max(self._started or 0, core.owner.last_heard) + _SETTLE_SECONDS)
        moment = core.local_time(max(earliest, self._hushed_until * job.speaks))
        life = core.settings.life
        if job.pastime:
            life = replace(life, daily_turns=(life.daily_turns + 1) // 2)
        return self._budget.opens_at(life, moment, self._battery, speaks=job.speaks)

    def _wake(self) -> None:
        self._follow_clock_back()
        for job in list(self._jobs.values()):
            if self._due(job) <= self._core.now() + 0.001:
                try:
                    self._run(job)
                except StorageError:
                    job.not_before = self._core.now() + _RETRY_SECONDS
        self.replan()

    def _follow_clock_back(self) -> None:
        """Times that now lie ahead would stall a job for as long as the clock went back."""
        now, owner = self._core.now(), self._core.owner
        self._started = min(self._started or now, now)
        self._budget.last_turn = min(self._budget.last_turn, now)
        owner.last_heard = min(owner.last_heard, now)
        for job in self._jobs.values():
            job.last_run = min(job.last_run, now)
            job.not_before = min(job.not_before, now + _RETRY_SECONDS)

    def _run(self, job: _Job) -> None:
        if job.reflex:
            job.last_run = self._core.now()
            job.reflex()
        elif job.pastime:
            elapsed = self._core.now() - job.last_run
            self._spend_credit()
            self.mark_run(job.name)
            job.pastime(elapsed)
        elif job.errand and (errand := job.errand()).is_worthwhile():
            self._spend_credit()
            self._core.turns.request(_OwnTurn(self._core, job.name, errand))
        else:
            self.mark_run(job.name)

    def _spend_credit(self) -> None:
        self._budget.spend(self._core.local_now())
        self._core.state.put(_BUDGET, self._budget)

    def on_battery(self, battery: BatteryChanged | None) -> None:
        self._battery = battery
        self.replan()


class _OwnTurn(TurnSource):
    """Whatever goes wrong, nobody is told."""

    by_person = False

    def __init__(self, core: "Core", job_name: str, errand: Errand) -> None:
        self._core = core
        self._job_name = job_name
        self._errand: Errand = errand
        self._begun = False

    def __hash__(self) -> int:
        return hash(self._job_name)

    def __eq__(self, other: object) -> bool:
        return isinstance(other, _OwnTurn) and other._job_name == self._job_name

    def begin(self) -> Turn | None:
        # Once interrupted, the job stays due and must pass the budget anew.
        first_time, self._begun = not self._begun, True
        return self._errand.describe() if first_time else None

    def complete(self, result: Result) -> Next:
        with self._core.db.transaction():
            self._core.meter.save()
            self._core.scheduler.mark_run(self._job_name)
            if result.failure is None:
                self._errand.finish(result)
        return Next.DONE

    def worker_died(self) -> Next:
        self._core.scheduler.mark_run(self._job_name)
        return Next.DONE
