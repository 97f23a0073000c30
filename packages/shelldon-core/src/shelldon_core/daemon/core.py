"""The services that core's features share. A feature is a module whose `install` registers with them."""

import time
from collections.abc import Callable
from datetime import datetime
from typing import Any
from zoneinfo import ZoneInfo

from shelldon_contracts.home import Home

from ..config.settings import Settings
from ..spend.meter import Meter
from ..store.database import Database
from ..store.inbox import Inbox
from ..turns.runner import TurnRunner
from .commands import Commands
from .hub import Hub
from .outbox import Outbox
from .problems import Problems
from .queries import Queries


class Core:
    def __init__(self, home: Home, settings: Settings, now: Callable[[], float] = time.time) -> None:
        self.home = home
        self.settings = settings
        self.now = now
        self.problems = Problems()
        self.db = Database(home.database)
        self.db.on_health = lambda problem: self.problems.set("disk", problem)
        self.hub = Hub(home, self.problems, settings.supervisor.hang_seconds)
        self.queries = Queries(self.hub)
        self.commands = Commands()
        self.inbox = Inbox(self.db)
        self.outbox = Outbox(self.db, self.hub)
        self.meter = Meter(self.db, self.local_now, lambda: self.settings.brain)
        self.turns = TurnRunner(self.hub, self.outbox, lambda: self.settings.supervisor.hang_seconds)
        self.on_reload: list[Callable[[], None]] = []
        self.on_stop: list[Callable[[], None]] = []
        self.status_parts: dict[str, Callable[[], Any]] = {}

    def local_now(self) -> datetime:
        return datetime.fromtimestamp(self.now(), ZoneInfo(self.settings.pet.timezone))
