"""Learning the owner's id on a chat service from a one-time code."""

import asyncio
import json
import secrets
import time

import click

from shelldon_contracts.home import Home
from shelldon_contracts.text import printable

from ..control import query
from ..terminal.link import TerminalLink
from ..terminal.threads import in_daemon_thread
from .shelf import Listed, editing_table, find

_ALPHABET = "ABCDEFGHJKMNPQRSTUVWXYZ23456789"
_GREETING_SECONDS = 10


async def pair(home: Home, plugin: Listed) -> None:
    link, awake = TerminalLink(home, adopts=False), asyncio.Event()

    async def keep_awake() -> None:
        async for _ in link.events():
            awake.set()

    async with link.leaving():
        keeping = asyncio.create_task(keep_awake())
        await asyncio.wait([keeping, asyncio.create_task(awake.wait())], return_when=asyncio.FIRST_COMPLETED)
        if keeping.done():
            keeping.result()
        await _pair(home, plugin["name"], plugin["table"])


async def _pair(home: Home, name: str, table_name: str) -> None:
    code = "".join(secrets.choice(_ALPHABET) for _ in range(8))
    claim = asyncio.create_task(in_daemon_thread(query, home, "pair", None, name=name, code=code))
    click.echo(f"To become its owner on {name}, send it this code in a private chat: {code}")
    shown = ""
    while not (await asyncio.wait([claim], timeout=1))[0]:
        if (state := find(home, name))["troubled"] and state["error"] != shown:
            click.echo(printable(shown := state["error"]))
            click.echo("Still waiting for the code. Ctrl-C gives up.")
    owner = json.loads(claim.result())
    with editing_table(home, table_name) as table:
        table["allowed_users"] = [owner["user"]]
    query(home, "reload")
    query(home, "greet-owner", channel=name, room=owner["room"])
    click.echo(printable(f"Paired with {owner['name'] or 'the user'} ({owner['user']})."))
    deadline = time.monotonic() + _GREETING_SECONDS
    while query(home, "status")["unsent_replies"] and time.monotonic() < deadline:
        await asyncio.sleep(0.1)
