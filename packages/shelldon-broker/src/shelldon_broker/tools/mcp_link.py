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
_START_SECONDS = 90


class _Answer(Struct):
    tools: tuple[ToolSpec, ...] = ()
    text: str = ""
    is_error: bool = False
    failure: str = ""


class McpLink:
    def __init__(self, home: Home, name: str, server: McpServer, on_change: Callable[[], None]) -> None:
        self.server = server
        self.listing: McpListing | None = None
        self.problem = ""
        self._home = home
        self._name = name
        self._on_change = on_change
        self._child: asyncio.subprocess.Process | None = None
        self._complaints = b""
        self._idle: asyncio.TimerHandle | None = None
        self._one_at_a_time = asyncio.Lock()

    def tools(self) -> list[Tool]:
        return [
            Tool(
                ToolSpec(
                    re.sub(r"[^A-Za-z0-9_-]", "_", f"{self._name}_{spec.name}")[:64],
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

    async def _call(self, name: str, arguments: Arguments) -> str:
        async with self._running():
            answer = await self._exchange({"name": name, "arguments": arguments}, self.server.timeout_seconds)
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
                self.close()
                self.problem = redact(str(error) or "it did not answer in time")[:500]
                raise ToolError(f"The MCP server {self._name} failed: {self.problem}") from None
            except asyncio.CancelledError:
                self.close()
                raise
            else:
                self.problem = ""
                self._idle = asyncio.get_running_loop().call_later(self.server.idle_seconds, self.close)
            finally:
                self._on_change()

    async def _start(self) -> None:
        if not find_spec("mcp"):
            raise OwnerError("MCP is not installed. In the checkout, run: scripts/install mcp")
        names = [name for name in (*self.server.secrets, self.server.token) if name]
        secrets = await asyncio.to_thread(fetch_secrets, self._home, names) if names else {}
        if missing := [name for name in names if name not in secrets]:
            raise OwnerError(f"Put {missing[0]} in secrets.env, and run `shelldon reload`.")
        pipe = asyncio.subprocess.PIPE
        self._child = child = await asyncio.create_subprocess_exec(
            *module_command(f"{__package__}.mcp_child"),
            env=harmless_environment() | {"PYTHONUTF8": "1"},
            cwd=self._home.workspace,
            stdin=pipe,
            stdout=pipe,
            stderr=pipe,
            limit=_MAX_LINE_BYTES,
        )
        self._complaints = b""
        self._listener = asyncio.create_task(self._keep_complaints(child))
        answer = await self._exchange((self.server, secrets), _START_SECONDS)
        self.listing = McpListing(self.server, answer.tools)

    async def _keep_complaints(self, child: asyncio.subprocess.Process) -> None:
        while child.stderr and (data := await child.stderr.read(65536)):
            self._complaints = (self._complaints + data)[-4000:]

    async def _exchange(self, request: object, seconds: float) -> _Answer:
        assert self._child and self._child.stdin and self._child.stdout
        self._child.stdin.write(msgspec.json.encode(request) + b"\n")
        line = await asyncio.wait_for(self._child.stdout.readline(), seconds)
        answer = msgspec.json.decode(line, type=_Answer) if line else _Answer(failure="it ended")
        if answer.failure:
            last_words = redact(self._complaints.decode(errors="replace")).strip().rpartition("\n")[2]
            raise OwnerError(f"{answer.failure}. {last_words} Check [mcp.{self._name}] in config.toml.")
        return answer

    def close(self) -> None:
        child, self._child = self._child, None
        if child and child.stdin:
            child.stdin.close()
