"""What the broker is told about tools, and what it last said that it offers."""

from contextlib import suppress
from typing import TYPE_CHECKING

from shelldon_contracts.bodies.tools import OwnTool, PluginTool, ToolCatalog, ToolSettings
from shelldon_contracts.bus.envelope import Actor, Envelope

from ..daemon.hub import Peer
from ..store.database import StorageError

if TYPE_CHECKING:
    from ..daemon.core import Core

MAX_STRIKES = 3
_ALWAYS, _CATALOG = "standing-approvals", "tool-catalog"


class Toolbox:
    def __init__(self, core: "Core") -> None:
        self.plugin_tools: tuple[PluginTool, ...] = ()
        self._core = core
        self._problems: dict[str, str] = {}
        core.hub.on(ToolCatalog, self._on_catalog)
        core.hub.on_join.insert(0, lambda peer: self.brief() if peer.actor is Actor.BROKER else None)
        core.on_reload.append(self.brief)

    @property
    def always(self) -> tuple[str, ...]:
        return self._core.state.get(_ALWAYS, tuple[str, ...], ())

    @property
    def catalog(self) -> ToolCatalog:
        return self._core.state.get(_CATALOG, ToolCatalog, ToolCatalog())

    def set_always(self, name: str, *, allowed: bool) -> None:
        self._core.state.put(_ALWAYS, sorted({*self.always} - {name} | ({name} if allowed else set())))
        self._core.db.after_commit(self.brief)

    def brief(self) -> None:
        core = self._core
        if broker := core.hub.peer(Actor.BROKER):
            own = core.db.execute("SELECT name, code FROM own_tools WHERE strikes < ?", MAX_STRIKES)
            broker.send(
                ToolSettings(
                    always=self.always,
                    disabled=core.settings.tools.disabled,
                    allowed_hosts=core.settings.tools.allowed_hosts,
                    own=tuple(OwnTool(*row) for row in own),
                    plugin_tools=self.plugin_tools,
                    mcp=core.settings.mcp,
                    listings=self.catalog.listings,
                )
            )

    def _on_catalog(self, _: Peer, catalog: ToolCatalog, __: Envelope) -> None:
        for subject in self._problems.keys() | catalog.problems.keys():
            self._core.problems.set(subject, catalog.problems.get(subject, ""))
        self._problems = catalog.problems
        if catalog != self.catalog:
            with suppress(StorageError):
                self._core.state.put(_CATALOG, catalog, synced=False)
