"""The child that holds the MCP library and one server. It reads and answers one JSON object a line."""

import asyncio
import json
import os
import select
import sys
import threading
import time
from typing import Any

import httpx2
import msgspec
from mcp import Client, StdioServerParameters
from mcp.client.stdio import stdio_client
from mcp.client.streamable_http import streamable_http_client

from shelldon_contracts.bodies.tools import MAX_RESULT_CHARS, McpServer
from shelldon_contracts.runtime.process import show_role
from shelldon_contracts.text import encodable, shorten

_MAX_TOOLS = 200


def _say(**answer: object) -> None:
    print(encodable(json.dumps(answer, ensure_ascii=False)), flush=True)


def _transport(server: McpServer, secrets: dict[str, str]) -> Any:
    if server.url:
        headers = {"Authorization": f"Bearer {secrets[server.token]}"} if server.token else {}
        http = httpx2.AsyncClient(headers=headers, timeout=httpx2.Timeout(None, connect=10))
        return streamable_http_client(server.url, http_client=http)
    command = os.path.expanduser(server.command)  # noqa: PTH111
    return stdio_client(
        StdioServerParameters(command=command, args=list(server.args), env=server.env | secrets)
    )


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
            result = await client.call_tool(**json.loads(line))
            parts = [
                getattr(getattr(part, "resource", part), "text", None) or f"[{part.type}]"
                for part in result.content
            ]
            text = "\n".join(parts) or json.dumps(result.structured_content or "")
            _say(text=shorten(text, MAX_RESULT_CHARS), is_error=bool(result.is_error))


def _end_with_the_broker() -> None:
    """Even in mid-call. The server then sees its own input end."""
    watch = select.poll()
    watch.register(0, 0)
    watch.poll()
    time.sleep(2)
    os._exit(1)


def _main() -> None:
    show_role("mcp")
    threading.Thread(target=_end_with_the_broker, daemon=True).start()
    try:
        asyncio.run(_serve(*msgspec.json.decode(sys.stdin.readline(), type=tuple[McpServer, dict[str, str]])))
    except Exception as error:  # noqa: BLE001 - the broker tells the owner
        while isinstance(error, ExceptionGroup):
            error = error.exceptions[0]
        _say(failure=str(error) or repr(error))


if __name__ == "__main__":
    _main()
