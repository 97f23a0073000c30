"""The hub on real sockets."""

import asyncio

import pytest
from msgspec.structs import replace

from shelldon_contracts import (
    Actor,
    Bus,
    Delivered,
    Hello,
    Home,
    InboundMessage,
    Person,
    ProtocolError,
    Welcome,
)
from shelldon_contracts.bodies.brain import Settle
from shelldon_contracts.bodies.link import Query
from shelldon_contracts.bus.blocking import BlockingBus
from shelldon_contracts.bus.framing import encode_frame
from shelldon_contracts.bus.routing import seal
from shelldon_contracts.bus.sockets import dial, socket_folder
from shelldon_core.daemon.hub import Hub
from shelldon_core.daemon.problems import Problems

CHAT = Actor.CHAT_TRANSPORT


async def echoing_hub(home):
    hub = Hub(home, Problems(), stall_seconds=0.5)
    hub.on(Delivered, lambda peer, body, _: peer.send(Welcome("x" * body.outbox_id)))
    hub.open_socket(CHAT, "radio")
    return hub


async def assert_served(bus):
    bus.send(Delivered(1))
    assert (await anext(aiter(bus))).body == Welcome("x")


@pytest.mark.parametrize(
    ("frame", "reason"),
    [
        (encode_frame(seal(Actor.CONTROL, Query("status"))), "this socket is for chat-transport"),
        (encode_frame(seal(CHAT, Settle("call"))), "may not send settle"),
        (encode_frame(replace(seal(CHAT, Delivered(1)), dst=Actor.BROKER)), "does not go to broker"),
        (encode_frame(seal(CHAT, InboundMessage("terminal", "r", "1", Person(True), "hi"))), "'radio' alone"),
        (encode_frame(seal(CHAT, Hello())), "only once"),
        (b"GET / HTTP/1.1\r\n", "over the limit"),
        (b"\0\0\0\3abc", "not a valid envelope"),
        (b"\0\0\1\0half a frame", "stalled"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_client_that_breaks_a_rule_is_cut_off_alone(tmp_path, frame, reason):
    async def scenario():
        home = Home(tmp_path)
        await echoing_hub(home)
        good = await Bus.connect(home, CHAT, "radio")
        bad = BlockingBus(dial(socket_folder(home, CHAT, "radio")), CHAT)
        bad.socket.sendall(frame)
        with pytest.raises(ProtocolError, match=reason):
            await asyncio.to_thread(bad.receive)
        await assert_served(good)

    asyncio.run(scenario())


def test_a_client_that_never_reads_is_cut_off_alone(tmp_path):
    async def scenario():
        home = Home(tmp_path)
        hub = await echoing_hub(home)
        left = asyncio.Event()
        hub.on_leave.append(lambda _: left.set())
        good = await Bus.connect(home, CHAT, "radio")
        deaf = BlockingBus(dial(socket_folder(home, CHAT, "radio")), CHAT)
        for _ in range(20):
            deaf.send(Delivered(1_000_000))
        await left.wait()
        assert "does not read" in hub.problems.current["chat-transport radio"]
        await assert_served(good)

    asyncio.run(scenario())
