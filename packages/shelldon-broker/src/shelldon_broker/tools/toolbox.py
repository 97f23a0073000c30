"""Which tools there are now."""

import asyncio
from collections.abc import Awaitable, Callable
from typing import TYPE_CHECKING

from shelldon_contracts.bodies.ops import OP_NAMES
from shelldon_contracts.bodies.tools import READ_VAULT, ToolCatalog, ToolInfo, ToolSettings
from shelldon_contracts.home import Home

from ..sandbox.run import Sandbox
from .code import code_tools
from .tool import Arguments, Tool, spec_of
from .workspace import Workspace

if TYPE_CHECKING:
    from .mcp_link import McpLink

_DISCOVERY_WAIT_SECONDS = 15


class Toolbox:
    def __init__(self, home: Home, on_change: Callable[[ToolCatalog], None]) -> None:
        self.settings = ToolSettings()
        self.tools: dict[str, Tool] = {}
        self._home = home
        self._on_change = on_change
        self._sandbox = Sandbox(home)
        self._links: dict[str, McpLink] = {}
        self._probe: asyncio.Task[None] | None = None
        self._searches: set[asyncio.Task[None]] = set()
        self._waited_for: set[asyncio.Task[None]] = set()

    def configure(self, settings: ToolSettings) -> None:
        self.settings = settings
        if self._probe is None:
            self._probe = self._search(self._sandbox.find_means())
        for name in [name for name, link in self._links.items() if settings.mcp.get(name) != link.server]:
            self._links.pop(name).retire()
        for name, server in settings.mcp.items():
            if name not in self._links:
                from .mcp_link import McpLink

                self._links[name] = McpLink(self._home, name, server, self._gather)
            link, known = self._links[name], settings.listings.get(name)
            link.listing = link.listing or (known if known and known.server == server else None)
            if not link.listing:
                self._search(link.discover())
        self._gather()

    async def settled(self) -> None:
        """Wait for the tools that are being looked for; but only once for a slow server."""
        if fresh := self._searches - self._waited_for:
            await asyncio.wait(fresh, timeout=_DISCOVERY_WAIT_SECONDS)
            self._waited_for = set(self._searches)

    async def close(self) -> None:
        for link in self._links.values():
            link.retire()

    def _search(self, search: Awaitable[None]) -> asyncio.Task[None]:
        async def searching() -> None:
            await search
            self._searches.discard(task)
            self._gather()

        self._searches.add(task := asyncio.create_task(searching()))
        return task

    def _gather(self) -> None:
        settings, problems, self.tools = self.settings, {}, {}
        vault = "Look in the vault for notes with these words."
        found = [
            *Workspace(self._home.workspace).tools(),
            Tool(
                spec_of("fetch_url", "Get a web page as text.", "url", offset="integer"),
                self._fetch,
                gated=True,
            ),
            Tool(spec_of(READ_VAULT, vault, "query"), None, gated=True),
        ]
        if self._sandbox.means:
            found += code_tools(
                self._sandbox, settings.own, lambda name: name in self.tools or name in OP_NAMES
            )
        elif self._sandbox.refusals:
            problems["sandbox"] = "{0.found}. {0.fix}".format(self._sandbox.finding())
        found += [
            Tool(each.spec, None, each.gated, f"plugin {each.plugin}") for each in settings.plugin_tools
        ]
        for name, link in self._links.items():
            found += link.tools()
            if link.problem:
                problems[f"MCP {name}"] = link.problem
        for tool in found:
            if (name := tool.spec.name) in self.tools or name in OP_NAMES:
                problems[f"tool {name}"] = f"the one from {tool.origin} is left out, as its name is taken."
            elif name not in settings.disabled:
                self.tools[name] = tool
        if self._probe not in self._searches:
            infos = (ToolInfo(n, t.origin, t.gated, t.spec.description) for n, t in self.tools.items())
            listings = {name: link.listing for name, link in self._links.items() if link.listing}
            self._on_change(ToolCatalog(tuple(infos), listings, problems))

    async def _fetch(self, arguments: Arguments) -> str:
        from .fetch import fetch

        return await fetch(arguments["url"], self.settings.allowed_hosts, offset=arguments.get("offset", 0))
