"""One MCP server, through a child that starts on demand and ends when idle."""

import asyncio
import re
from collections.abc import AsyncIterator, Callable
from contextlib import asynccontextmanager, suppress
from functools import partial
from importlib.util import find_spec

import msgspec
from msgspec import Struct

from shelldon_contracts.bodies.brain import ToolSpec
from shelldon_contracts.bodies.tools import McpListing, McpServer
from shelldon_contracts.errors import OwnerError
from shelldon_contracts.home import Home
from shelldon_contracts.runtime.environment import harmless_environment, module_command
from shelldon_contracts.runtime.logs import redact
from shelldon_contracts.runtime.secrets import fetch_secrets

from .tool import Arguments, Tool, ToolError

_MAX_LINE_BYTES = 1024 * 1024
_START_SECONDS, _END_SECONDS = 90, 5
_FIRST_RETRY_SECONDS, _LAST_RETRY_SECONDS = 2, 600


class _Answer(Struct):
    tools: tuple[ToolSpec, ...] = ()
    text: str = ""
    is_error: bool = False
    failure: str = ""


def _plain(name: str) -> str:
    return re.sub(r"[^A-Za-z0-9_-]", "_", name)[:64]


class McpLink:
    def __init__(self, home: Home, name: str, server: McpServer, on_change: Callable[[], None]) -> None:
        self.server = server
        self.listing: McpListing | None = None
        self.problem = ""
        self._home = home
        self._name = name
        self._on_change = on_change
        self._child: asyncio.subprocess.Process | None = None
        self._listener: asyncio.Task[None] | None = None
        self._retries: asyncio.Task[None] | None = None
        self._retired = False
        self._complaints = b""
        self._idle: asyncio.TimerHandle | None = None
        self._one_at_a_time = asyncio.Lock()

    def tools(self) -> list[Tool]:
        return [
            Tool(
                ToolSpec(
                    _plain(f"{self._name}_{spec.name}"),
                    spec.description,
                    {"properties": {}} | spec.parameters | {"type": "object"},
                ),
                partial(self._call, spec.name),
                gated=spec.name not in self.server.free,
                origin=f"MCP {self._name}",
            )
            for spec in (self.listing.tools if self.listing else ())
        ]

    async def discover(self) -> None:
        with suppress(ToolError):
            async with self._running():
                pass
        if not (self.listing or self._retries or self._retired):
            self._retries = asyncio.create_task(self._keep_looking())

    async def _keep_looking(self) -> None:
        pause = _FIRST_RETRY_SECONDS
        while not self.listing:
            await asyncio.sleep(pause)
            await self.discover()
            pause = min(2 * pause, _LAST_RETRY_SECONDS)

    async def _call(self, name: str, arguments: Arguments) -> str:
        async with self._running():
            request = {"name": name, "arguments": arguments}
            answer = await self._exchange(request, self.server.timeout_seconds, "The next call starts anew.")
        if answer.is_error:
            raise ToolError(answer.text)
        return answer.text

    @asynccontextmanager
    async def _running(self) -> AsyncIterator[None]:
        async with self._one_at_a_time:
            if self._idle:
                self._idle.cancel()
            try:
                if self._child is None or self._child.returncode is not None:
                    await self._start()
                yield
            except (OwnerError, OSError, ValueError, msgspec.DecodeError) as error:
                self._dismiss_child()
                self.problem = redact(str(error) or "it did not answer in time")[:500]
                raise ToolError(f"The MCP server {self._name} failed: {self.problem}") from None
            except asyncio.CancelledError:
                self._dismiss_child()
                raise
            else:
                self.problem = ""
                self._idle = asyncio.get_running_loop().call_later(
                    self.server.idle_seconds, self._dismiss_child
                )
            finally:
                self._on_change()

    async def _start(self) -> None:
        if not find_spec("mcp"):
            raise OwnerError("MCP is not installed. In the checkout, run: scripts/install mcp")
        names = [name for name in (*self.server.secrets, self.server.token) if name]
        secrets = await asyncio.to_thread(fetch_secrets, self._home, names) if names else {}
        if missing := [name for name in names if name not in secrets]:
            raise OwnerError(f"Put {missing[0]} in secrets.env, and run `shelldon reload`.")
        if self._listener:  # The last server may still hold a lock or a port.
            await asyncio.wait([self._listener], timeout=_END_SECONDS)
        # Programs load code from where they start. The model can write in the workspace, and not here.
        folder = self._home.root / "mcp" / _plain(self._name)
        folder.mkdir(mode=0o700, parents=True, exist_ok=True)
        pipe = asyncio.subprocess.PIPE
        self._child = child = await asyncio.create_subprocess_exec(
            *module_command(f"{__package__}.mcp_child"),
            env=harmless_environment() | {"PYTHONUTF8": "1"},
            cwd=folder,
            stdin=pipe,
            stdout=pipe,
            stderr=pipe,
            limit=_MAX_LINE_BYTES,
            start_new_session=True,  # Ctrl-C must leave it time to end its server.
        )
        self._complaints = b""
        self._listener = asyncio.create_task(self._keep_complaints(child))
        advice = f"Check [mcp.{self._name}] in config.toml."
        answer = await self._exchange((self.server, secrets), _START_SECONDS, advice)
        self.listing = McpListing(self.server, answer.tools)

    async def _keep_complaints(self, child: asyncio.subprocess.Process) -> None:
        while child.stderr and (data := await child.stderr.read(65536)):
            self._complaints = (self._complaints + data)[-4000:]

    async def _exchange(self, request: object, seconds: float, advice: str) -> _Answer:
        assert self._child and self._child.stdin and self._child.stdout
        self._child.stdin.write(msgspec.json.encode(request) + b"\n")
        line = await asyncio.wait_for(self._child.stdout.readline(), seconds)
        answer = msgspec.json.decode(line, type=_Answer) if line else _Answer(failure="it ended")
        if answer.failure:
            last_words = redact(self._complaints.decode(errors="replace")).strip().rpartition("\n")[2]
            raise OwnerError(f"{answer.failure}. {last_words} {advice}")
        return answer

    def retire(self) -> None:
        self._retired = True
        if self._retries:
            self._retries.cancel()
        self._dismiss_child()

    def _dismiss_child(self) -> None:
        child, self._child = self._child, None
        if child and child.stdin:
            child.stdin.close()
