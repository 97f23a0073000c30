"""The processes that run plugins: which are wanted, what each is told, and whose fault a death is."""

import asyncio
import re
import signal
import time
import zlib
from collections import defaultdict, deque
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING

from msgspec.structs import replace

from shelldon_contracts.bodies.events import Event
from shelldon_contracts.bodies.plugins import HostPlan, PluginOrder
from shelldon_contracts.bus.envelope import Actor

from ..config.settings import own_settings
from ..daemon.hub import Peer
from ..memory.files import stamp
from ..supervisor.roster import Obituary, Roster
from . import SHARED_HOST, channel_of
from .facts import Condition
from .registry import Member, Registry

if TYPE_CHECKING:
    from ..daemon.core import Core

_FAREWELL_SECONDS = 4.0
_EVENTS_KEPT = 256


class Hosts:
    def __init__(self, core: "Core", registry: Registry) -> None:
        self.more_roles: dict[str, str] = {}
        """Hosts that are wanted even with no plugin."""
        self._core = core
        self._registry = registry
        self._roster: Roster | None = None
        self._tokens: dict[str, str] = {}
        self._briefed: dict[str, tuple[Peer, object]] = {}
        self._stale: set[Peer] = set()
        self._unheard: dict[str, deque[Event]] = defaultdict(lambda: deque(maxlen=_EVENTS_KEPT))
        self._told: dict[str, deque[Event]] = defaultdict(lambda: deque(maxlen=_EVENTS_KEPT))
        """Told again after a crash. The host skips what each plugin had taken."""
        self._ending = False
        registry.on_change.append(self.update)
        core.hub.on_join.append(self._on_join)
        core.events.on_any.append(self._broadcast)

    def start(self, roster: Roster) -> None:
        self._roster = roster
        asyncio.get_running_loop().add_reader(roster.news, self._read_obituaries)

    def peer(self, role: str) -> Peer | None:
        """Once it knows what to run."""
        peer = self._core.hub.peer(Actor.PLUGIN_HOST, channel_of(role))
        return peer if self._briefed.get(role, (None,))[0] is peer else None

    def _crews(self) -> dict[str, list[Member]]:
        crews: dict[str, list[Member]] = {role: [] for role in self.more_roles}
        for member in self._registry.admitted():
            crews.setdefault(member.facts.role, []).append(member)
        return crews

    def update(self) -> None:
        if self._roster is None or self._ending:
            return
        core, tokens = self._core, {}
        for role, crew in self._crews().items():
            if role in self.more_roles or any(m.wanted or m.condition is Condition.RESTARTING for m in crew):
                tokens[role] = self._token(crew)
                core.hub.open_socket(Actor.PLUGIN_HOST, channel_of(role))
                if crew and crew[0].facts.transport:
                    core.hub.open_socket(Actor.CHAT_TRANSPORT, crew[0].facts.name)
        for role, token in self._tokens.items():
            if tokens.get(role) != token:
                self._told.pop(role, None)
            if tokens.get(role) != token and (peer := core.hub.peer(Actor.PLUGIN_HOST, channel_of(role))):
                self._briefed.pop(role, None)
                self._stale.add(peer)
        self._stale &= set(core.hub.peers(Actor.PLUGIN_HOST))
        self._tokens = tokens
        self._roster.want(tokens)
        for role in tokens:
            self._brief(role)

    def _token(self, crew: list[Member]) -> str:
        """New code, settings or secrets take a new process."""
        secrets = stamp(self._core.home.secrets) if any(member.facts.secrets for member in crew) else ""
        each = sorted((m.facts.stamp, repr(self._registry.table_of(m.facts))) for m in crew)
        return str(zlib.crc32(ascii((each, secrets)).encode()))

    def _brief(self, role: str) -> None:
        core, peer = self._core, self._core.hub.peer(Actor.PLUGIN_HOST, channel_of(role))
        crew, limits = self._crews().get(role, []), core.settings.supervisor
        gist = [(member.facts.name, member.run * member.wanted) for member in crew], core.settings.pet, limits
        if peer is None or peer in self._stale or self._briefed.get(role) == (peer, gist):
            return
        again = list(self._told[role]) if self._briefed.get(role, (None,))[0] is not peer else []
        self._briefed[role] = peer, gist
        orders = tuple(
            PluginOrder(
                member.facts.name,
                member.facts.source,
                own_settings(self._registry.table_of(member.facts)),
                member.facts.secrets,
                core.db.value("SELECT state FROM plugin_states WHERE name = ?", member.facts.name) or b"",
                member.run * member.wanted,
            )
            for member in crew
        )
        pet = core.settings.pet
        peer.send(
            HostPlan(orders, pet.name, pet.timezone, limits.plugin_stall_seconds, limits.plugin_memory_mb)
        )
        self._told[role] += (unheard := self._unheard.pop(role, ()))
        for event in (*again, *unheard):
            peer.send(event)

    def _on_join(self, peer: Peer) -> None:
        if peer.actor is Actor.PLUGIN_HOST and self._roster:
            self._read_obituaries()  # So that a culprit is not started again at once.
            self._registry.announce()

    def _broadcast(self, event: Event) -> None:
        event = replace(event, seq=time.monotonic_ns())
        listeners = (m for m in self._registry.admitted() if m.wanted and event.is_for(m.facts.subscribes))
        for role in {member.facts.role for member in listeners}:
            if peer := self.peer(role):
                peer.offer(event)
                self._told[role].append(event)
            else:
                self._unheard[role].append(event)

    def _read_obituaries(self) -> None:
        for obituary in self._roster.obituaries() if self._roster and not self._ending else ():
            if culprit := _culprit(obituary, self._crews().get(obituary.role, [])):
                self._registry.strike(culprit, _cause(obituary))
            elif obituary.exit_code not in (0, -signal.SIGKILL, -signal.SIGTERM):
                words = "it died, and no plugin could be blamed. Switch them off one by one to find which."
                self._core.problems.set(obituary.role, words)

    async def say_farewell(self) -> None:
        """Hosts get a moment to act on the last events, and to save."""
        with suppress(TimeoutError):
            async with asyncio.timeout(_FAREWELL_SECONDS):
                while any(self._unheard.get(role) for role in self._tokens):
                    await asyncio.sleep(0.01)
                self._ending = True
                peers = [peer for role in self._tokens if (peer := self.peer(role))]
                for peer in peers:
                    peer.send(HostPlan((), ending=True))
                while set(peers) & set(self._core.hub.peers(Actor.PLUGIN_HOST)):
                    await asyncio.sleep(0.005)


def _culprit(obituary: Obituary, crew: list[Member]) -> Member | None:
    """By the stack of the thread that crashed, or else by the host's note of who was running."""
    crew = [member for member in crew if member.wanted]
    name = obituary.note.partition(":")[0]
    if obituary.exit_code in (-signal.SIGKILL, -signal.SIGTERM) and (
        obituary.role != SHARED_HOST or "?" in name
    ):
        return None  # That came from outside.
    if obituary.exit_code != -signal.SIGALRM or name[:1] in ("", "?"):
        stack = obituary.last_words.partition("Current thread")[2].partition("\n\n")[0]
        for path in re.findall(r'File "(.*?)"', stack):
            for member in crew:
                if path == f"{member.facts.place}.py" or Path(path).is_relative_to(member.facts.place):
                    return member
    return next((member for member in crew if member.facts.name == name.lstrip("?")), None)


def _cause(obituary: Obituary) -> str:
    code = obituary.exit_code
    if code == -signal.SIGALRM:
        cause = "It blocked its host. Use `await asyncio.sleep` and `asyncio.to_thread` for what takes time."
    elif code < 0:
        cause = f"It crashed its host ({signal.strsignal(-code)})."
    else:
        cause = obituary.note.partition(":")[2] or f"It ended its host, with exit status {code}."
    return f"{cause}\nTraceback of each thread:\n{obituary.last_words}" if obituary.last_words else cause
