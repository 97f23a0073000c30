"""The services that core's features share. A feature is a module whose `install` registers with them."""

from collections.abc import Callable
from datetime import datetime
from typing import Any
from zoneinfo import ZoneInfo

from shelldon_contracts.bodies.link import Welcome
from shelldon_contracts.bus.envelope import Actor
from shelldon_contracts.home import Home

from ..config.settings import Settings
from ..display.caption import Caption
from ..life.clock import Clock
from ..life.reflexes import Reflexes
from ..life.scheduler import Scheduler
from ..memory.notebook import Notebook
from ..plugins.service import Plugins
from ..spend.meter import Meter
from ..store.inbox import Inbox
from ..store.opening import open_database, report_damage
from ..store.state import State
from ..tools.calls import Calls
from ..tools.toolbox import Toolbox
from ..turns.ops import Ops
from ..turns.runner import TurnRunner
from .commands import Commands
from .events import Events
from .hub import Hub
from .outbox import Outbox
from .owner import Owner
from .problems import Problems
from .queries import Queries
from .regions import Regions


class Core:
    def __init__(self, home: Home, settings: Settings, clock: Clock, keep_alive: Callable[[], None]) -> None:
        self.home = home
        self.settings = settings
        self.clock = clock
        self.now = clock.now
        self.on_reload: list[Callable[[], None]] = []
        self.on_stop: list[Callable[[], None]] = []
        self.find_mentions: list[Callable[[Any], list[str]]] = []
        """Each is given the trace of what the owner wants forgotten, and lists what it holds of that."""
        self.on_forget: list[Callable[[list[Any]], None]] = []
        """Each is given the traces of what is being erased, within the transaction."""
        self.status_parts: dict[str, Callable[[], Any]] = {}
        self.turn_context: list[Callable[[bool], list[str]]] = []
        """Lines about the present for a prompt. Each is told whether the owner is alone with the pet."""
        self.keep_alive = keep_alive
        """Long work calls this now and then, so as not to be taken for a hang."""

        self.problems = Problems()
        self.db = open_database(home, keep_alive)
        self.db.on_health = lambda problem: self.problems.set("disk", problem)
        self.state = State(self.db)
        self.hub = Hub(home, self.problems, settings.supervisor.hang_seconds)
        self.events = Events(self.db)
        self.queries = Queries(self.hub)
        self.commands = Commands()
        self.owner = Owner(self.db, self.state)
        self.inbox = Inbox(self.db)
        self.outbox = Outbox(self.db, self.hub, self.owner, self.local_now)
        self.state.on_damage = self.outbox.tell_owner
        self.meter = Meter(self.db, self.local_now, lambda: self.settings.brain)
        self.turns = TurnRunner(self.hub, self.outbox, lambda: self.settings.supervisor.hang_seconds)
        self.ops = Ops(self.db)
        self.calls = Calls(self)
        self.toolbox = Toolbox(self)
        self.notebook = Notebook(home, self.db, self.problems, self.now)
        self.scheduler = Scheduler(self)
        self.reflexes = Reflexes(self)
        self.regions = Regions(self.queries)
        self.caption = Caption(self)
        self.plugins = Plugins(self)
        report_damage(self.db, lambda notice: self.problems.set("database", notice), self.outbox.tell_owner)

    def close(self) -> None:
        self.hub.close()
        self.turns.close()
        for action in self.on_stop:
            action()
        self.hub.hang_up()
        self.db.close()

    def greet_transports(self) -> None:
        for peer in self.hub.peers(Actor.CHAT_TRANSPORT):
            peer.send(self.welcome())

    def welcome(self) -> Welcome:
        return Welcome(self.settings.pet.name, self.commands.listing())

    def local_zone(self) -> ZoneInfo:
        return ZoneInfo(self.settings.pet.timezone)

    def local_time(self, timestamp: float) -> datetime:
        return datetime.fromtimestamp(timestamp, self.local_zone())

    def local_now(self) -> datetime:
        return self.local_time(self.now())
