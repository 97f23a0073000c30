"""One turn, from a fresh fork to its result. Plain blocking code: an event loop would double its cost."""

import socket
import traceback
from contextlib import closing

from msgspec.structs import replace

from shelldon_contracts.bodies.turns import Purpose, Result, Turn, WorkerEnded
from shelldon_contracts.bus.blocking import BlockingBus
from shelldon_contracts.bus.envelope import Actor
from shelldon_contracts.home import Home
from shelldon_contracts.memory.history import open_read_only
from shelldon_contracts.text import encodable

from .inner_prompts import inner_job
from .link import TurnLink
from .listening import listen
from .prompt import chat_job
from .tool_loop import ToolLoop


def work(home: Home, connection: socket.socket, turn: Turn, turn_id: str) -> None:
    link = TurnLink(BlockingBus(connection, Actor.WORKER), turn_id)
    try:
        link.send(_answer(home, turn, link))
    except Exception:  # noqa: BLE001 - a worker writes no file, so core logs this
        link.send(WorkerEnded(encodable(traceback.format_exc())))


def _answer(home: Home, turn: Turn, link: TurnLink) -> Result:
    if turn.act:
        from .scenes import perform

        return perform(turn.act, turn.pet.language, link)
    with closing(open_read_only(home)) as db:
        written_out, pictures, apology = listen(db, turn, link)
        job, window_start = (
            chat_job(db, written_out, pictures)
            if turn.purpose is Purpose.CHAT
            else (inner_job(db, turn), None)
        )
    result = ToolLoop(link, replace(job, reach=turn.reach), turn.resumed).run()
    return replace(
        result,
        payload=apology + result.payload,
        window_start=window_start,
        heard=written_out.heard if written_out != turn else (),
    )
