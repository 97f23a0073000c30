"""The child that holds the MCP library and one server. It reads and answers one JSON object a line."""

import asyncio
import json
import os
import select
import signal
import sys
import threading
import time
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, suppress
from typing import Any, NoReturn

import httpx2
import msgspec
from mcp import Client, ConnectionClosedError, MCPError, SessionNotFoundError, StdioServerParameters
from mcp.client.stdio import stdio_client
from mcp.client.streamable_http import streamable_http_client

from shelldon_contracts.bodies.tools import MAX_RESULT_CHARS, McpServer
from shelldon_contracts.runtime.proc import stats_in
from shelldon_contracts.runtime.process import show_role
from shelldon_contracts.text import encodable, shorten

_MAX_TOOLS = 200
_GRACE_SECONDS = 2
_groups: list[int] = []


def _say(**answer: object) -> None:
    print(encodable(json.dumps(answer, ensure_ascii=False)), flush=True)


def _transport(server: McpServer, secrets: dict[str, str]) -> Any:
    if server.url:
        headers = {"Authorization": f"Bearer {secrets[server.token]}"} if server.token else {}
        http = httpx2.AsyncClient(headers=headers, timeout=httpx2.Timeout(None, connect=10))
        return streamable_http_client(server.url, http_client=http)
    command = os.path.expanduser(server.command)  # noqa: PTH111
    return _started(StdioServerParameters(command=command, args=list(server.args), env=server.env | secrets))


@asynccontextmanager
async def _started(parameters: StdioServerParameters) -> AsyncIterator[Any]:
    async with stdio_client(parameters) as streams:
        # The library gives the server a process group, and does not say which.
        _groups.extend(each.pid for each in stats_in() if each.parent == os.getpid())
        yield streams


async def _call(client: Client, request: dict[str, Any]) -> tuple[str, bool]:
    """The text, and whether it is an error. Only the loss of the server is raised."""
    try:
        result = await client.call_tool(**request)
    except (ConnectionClosedError, SessionNotFoundError):
        raise
    except (MCPError, RuntimeError, ValueError) as error:  # It refused, or its answer is malformed.
        return str(error), True
    parts = [
        getattr(getattr(part, "resource", part), "text", None) or f"[{part.type}]" for part in result.content
    ]
    return "\n".join(parts) or json.dumps(result.structured_content or ""), bool(result.is_error)


async def _serve(server: McpServer, secrets: dict[str, str]) -> None:
    async with Client(_transport(server, secrets)) as client:
        page = await client.list_tools()
        tools = list(page.tools)
        while page.next_cursor and len(tools) < _MAX_TOOLS:
            page = await client.list_tools(cursor=page.next_cursor)
            tools += page.tools
        _say(
            tools=[
                {
                    "name": tool.name,
                    "description": shorten(tool.description or "", 1000),
                    "parameters": tool.input_schema,
                }
                for tool in tools[:_MAX_TOOLS]
            ]
        )
        while line := await asyncio.to_thread(sys.stdin.readline):
            text, is_error = await _call(client, json.loads(line))
            _say(text=shorten(text, MAX_RESULT_CHARS), is_error=is_error)


def _end() -> NoReturn:
    """With whatever is left of the server."""
    for group in _groups:
        with suppress(OSError):
            os.killpg(group, signal.SIGTERM)
            for _ in range(20):
                time.sleep(0.05)
                os.killpg(group, 0)
            os.killpg(group, signal.SIGKILL)
    os._exit(0)


def _end_when_dismissed() -> None:
    """When the broker closes our input or dies, even in mid-call."""
    watch = select.poll()
    watch.register(0, 0)
    watch.poll()
    time.sleep(_GRACE_SECONDS)
    _end()


def _main() -> None:
    show_role("mcp")
    threading.Thread(target=_end_when_dismissed, daemon=True).start()
    try:
        asyncio.run(_serve(*msgspec.json.decode(sys.stdin.readline(), type=tuple[McpServer, dict[str, str]])))
    except Exception as error:  # noqa: BLE001 - the broker tells the owner
        while isinstance(error, ExceptionGroup):
            error = error.exceptions[0]
        _say(failure=str(error) or repr(error))
    finally:
        _end()


if __name__ == "__main__":
    _main()
