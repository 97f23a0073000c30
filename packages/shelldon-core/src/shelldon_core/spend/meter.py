"""Today's spend, which no crash or power cut can lower.

A call is granted only while the database holds enough money set aside to cover it. That sum is written with
the commit that accepts a message and replaced by the true cost in the commit that stores the reply, so a
turn needs no sync of its own. Money still set aside at start-up was an interrupted call's, and counts as
spent.
"""

from collections.abc import Callable
from datetime import datetime, timedelta

from msgspec import Struct
from msgspec.structs import astuple

from shelldon_contracts.bodies.brain import Cause, Failure, Reserve, Settle

from ..config.settings import BrainSettings
from ..store.database import Database, StorageError

INTERRUPTED = "(interrupted)"
_SET_ASIDE = ""
_HEADROOM = 1.25


class Tally(Struct):
    calls: int = 0
    input_tokens: int = 0
    output_tokens: int = 0
    cost: float = 0.0
    last_cost: float = 0.0


class Meter:
    def __init__(
        self, db: Database, local_now: Callable[[], datetime], caps: Callable[[], BrainSettings]
    ) -> None:
        self._db = db
        self._local_now = local_now
        self._caps = caps
        self._open: dict[str, Reserve] = {}
        self._estimates: dict[str, float] = {}
        self._usual_reserve = 0.0
        self._covered = 0.0
        """What the database has set aside, less the costs settled since."""
        self._unsaved: set[tuple[str, str]] = set()
        self._tallies: dict[tuple[str, str], Tally] = {}
        self._day = ""

    def today(self) -> dict[str, Tally]:
        day = f"{self._local_now():%F}"
        if day != self._day:
            self._open_day(day)
        return {
            provider: tally for (when, provider), tally in self._tallies.items() if when == day and provider
        }

    def _open_day(self, day: str) -> None:
        self._day, self._covered = day, 0.0
        rows = self._db.execute("SELECT * FROM spend WHERE day = ?", day)
        stored = {(row[0], row[1]): Tally(*row[2:]) for row in rows}
        self._tallies = stored | {key: self._tallies[key] for key in self._unsaved}
        if left_aside := self._tally(_SET_ASIDE).cost:
            self._tally(INTERRUPTED).cost += left_aside
            self._tally(_SET_ASIDE).cost = 0.0

    def _tally(self, provider: str) -> Tally:
        """Today's tally, to be changed."""
        self._unsaved.add((self._day, provider))
        return self._tallies.setdefault((self._day, provider), Tally())

    def reserve(self, request: Reserve) -> Failure | None:
        today, caps = self.today(), self._caps()
        # A call that cost more than its estimate shows that the broker's estimates run low.
        cost = max(request.cost, today.get(request.provider, Tally()).last_cost) if request.cost else 0.0
        if sum(tally.input_tokens + tally.output_tokens for tally in today.values()) >= caps.daily_cap_tokens:
            return self._capped(f"{caps.daily_cap_tokens:,} tokens", "daily_cap_tokens")
        if request.cost > caps.daily_cap_usd > 0:
            return Failure(
                Cause.CAPPED,
                f"One call to {request.provider} could cost more than my whole daily cap of "
                f"${caps.daily_cap_usd:g}. Raise daily_cap_usd under [brain] in config.toml, or lower "
                f"max_tokens under [providers.{request.provider}], and run `shelldon reload`.",
                retry_seconds=3600,
            )
        needed = cost + self._in_flight()
        if cost and sum(tally.cost for tally in today.values()) + needed > caps.daily_cap_usd + 1e-9:
            return self._capped(f"${caps.daily_cap_usd:g}", "daily_cap_usd")
        self._usual_reserve = cost * _HEADROOM
        if cost and needed > self._covered:
            try:
                self._save(self._in_flight() + 2 * self._usual_reserve)
            except StorageError as error:
                return Failure(Cause.UNAVAILABLE, str(error), retry_seconds=5)
        self._estimates[request.call_id] = request.cost
        self._open[request.call_id] = Reserve(request.call_id, request.provider, cost)
        return None

    def settle(self, used: Settle) -> None:
        if (request := self._open.pop(used.call_id, None)) is None:
            return
        self.today()
        self._covered -= used.cost
        estimate = self._estimates.pop(used.call_id)
        if used.cost or used.input_tokens or used.output_tokens:
            tally = self._tally(request.provider)
            tally.calls += 1
            tally.input_tokens += used.input_tokens
            tally.output_tokens += used.output_tokens
            tally.cost += used.cost
            tally.last_cost = used.cost if used.cost > estimate else 0.0

    def write_off_open_calls(self) -> None:
        """The broker has gone, so assume the worst of what it had reserved."""
        if cost := self._in_flight():
            self.today()
            self._tally(INTERRUPTED).cost += cost
            self._covered -= cost
        self._open.clear()
        self._estimates.clear()

    def expect_call(self) -> None:
        """Set money aside now, in a transaction that is being made anyway."""
        if self._covered < (wanted := self._in_flight() + self._usual_reserve):
            self._save(wanted)

    def save(self) -> None:
        """Store the true costs, and set aside only what is still in flight."""
        if self._unsaved or self._covered > self._in_flight():
            self._save(self._in_flight())

    def _save(self, set_aside: float) -> None:
        self.today()
        self._tally(_SET_ASIDE).cost = set_aside
        keys = set(self._unsaved)

        def saved() -> None:
            self._unsaved -= keys
            self._covered = set_aside

        with self._db.transaction():
            for key in keys:
                self._db.execute(
                    "INSERT OR REPLACE INTO spend VALUES (?, ?, ?, ?, ?, ?, ?)",
                    *key,
                    *astuple(self._tallies[key]),
                )
            self._db.after_commit(saved)

    def _in_flight(self) -> float:
        return sum(request.cost for request in self._open.values())

    def _capped(self, cap: str, setting: str) -> Failure:
        now = self._local_now()
        midnight = (now + timedelta(days=1)).replace(hour=0, minute=0, second=1)
        return Failure(
            Cause.CAPPED,
            f"One more call could pass my daily cap of {cap}. It starts anew at midnight; or raise "
            f"{setting} under [brain] in config.toml and run `shelldon reload`.",
            # The clock may jump, so look again at least hourly.
            retry_seconds=min(midnight.timestamp() - now.timestamp(), 3600),
        )
