"""`shelldon scene run`, in a process with no secret in its environment. It starts the pet if need be."""

import asyncio
import json
import os
import signal
import sys
from contextlib import suppress
from typing import Any

from shelldon_contracts.bodies.link import Welcome
from shelldon_contracts.bus.framing import ProtocolError
from shelldon_contracts.errors import OwnerError
from shelldon_contracts.home import Home
from shelldon_contracts.runtime.process import show_role
from shelldon_contracts.text import printable

from ..control import CoreSilent, query
from ..terminal.link import TerminalLink
from ..terminal.threads import in_daemon_thread
from .live_view import LiveView

_WAIT_SECONDS, _PAGE = 30, 200


async def _run(home: Home, as_json: bool, arguments: dict[str, Any]) -> None:
    link, welcomed = TerminalLink(home, adopts=False), asyncio.Event()

    async def keep_the_pet_up() -> None:
        async for event in link.events():
            if isinstance(event, Welcome):
                welcomed.set()

    async def follow() -> None:
        await welcomed.wait()
        view = await in_daemon_thread(query, home, "scene-start", 60, background=False, **arguments)
        try:
            await _watch(home, view, LiveView(as_json=as_json))
        except (asyncio.CancelledError, OSError):  # The latter when its output has gone.
            with suppress(OwnerError):
                query(home, "scene-pause", 3)
            raise

    async with link.leaving():
        tasks = asyncio.create_task(keep_the_pet_up()), asyncio.create_task(follow())
        # A closed terminal pauses the scene as Ctrl-C does, or it would play on for nobody.
        for number in (signal.SIGHUP, signal.SIGTERM):
            if signal.getsignal(number) is not signal.SIG_IGN:
                asyncio.get_running_loop().add_signal_handler(number, tasks[1].cancel)
        try:
            (await asyncio.wait(tasks, return_when=asyncio.FIRST_COMPLETED))[0].pop().result()
        finally:
            tasks[1].cancel()
            await asyncio.wait([tasks[1]])


async def _watch(home: Home, view: dict[str, Any], live: LiveView) -> None:
    name, seen = view["name"], view["projection"]["seq"]
    while True:
        if view["name"] != name:
            raise OwnerError(f"{name} has left the stage: another scene was started, or the pet restarted.")
        seen = view["ledger"][-1]["seq"] if view["ledger"] else seen
        behind = seen < view["projection"]["seq"]
        live.show(view, last=not (behind or view["ticks_left"]))
        if not (behind or view["ticks_left"]):
            break
        wanted = {
            "since": 0 if behind else view["version"],
            "wait": _WAIT_SECONDS,
            "after": seen,
            "limit": _PAGE,
        }
        view["ledger"] = []
        with suppress(CoreSilent):  # The next core takes the scene up where it was.
            view = await in_daemon_thread(query, home, "scene-view", 2 * _WAIT_SECONDS, **wanted)
    if view["reason"] and view["state"] != "ended":
        raise OwnerError(f"{name} {'is paused' if view['cap'] else 'could not go on'}. {view['reason']}")
    if view["asks"] and not view["stats"]["turn"]:
        raise OwnerError(f"{view['asks']} Answer as in: shelldon scene run {name} 'WORDS'")


if __name__ == "__main__":
    sys.stdout.reconfigure(errors="replace")  # type: ignore[union-attr]
    show_role("terminal")
    try:
        asyncio.run(_run(Home.locate(), *json.loads(sys.argv[1])))
    except (OwnerError, ProtocolError) as error:
        sys.exit(printable(str(error)))
    except (KeyboardInterrupt, asyncio.CancelledError):
        sys.exit(130)
    except BrokenPipeError:
        os._exit(141)  # A normal exit would try the flush again.
