"""The real server, with a stand-in for core."""

import json
import socket
from contextlib import ExitStack, closing
from types import SimpleNamespace

import pytest
from dashboard import Refused, Tab, cookie_for, get, open_socket
from harness import free_port, is_listening, until
from websockets.exceptions import ConnectionClosed, InvalidStatus

import shelldon_web
from shelldon_contracts import Outgoing, RoomClosed, ServiceTrouble
from shelldon_contracts.testing.jumping_loop import JumpingLoop
from shelldon_contracts.testing.stand_in_core import StandInCore
from shelldon_web.audience import Audience
from shelldon_web.link import link_to, token_in
from shelldon_web.requests import MAX_REQUEST_BYTES
from shelldon_web.server import MAX_PAGES
from shelldon_web.settings import Settings


@pytest.fixture
def site(tmp_path):
    settings = {"port": (port := free_port()), "names": ["Pet.example"]}
    with closing(StandInCore(shelldon_web, tmp_path, settings, {})) as core:
        core.start()
        until(lambda: is_listening(port))
        link = link_to(Settings(**settings), token_in(tmp_path))
        yield SimpleNamespace(
            core=core, port=port, link=link, root=link.partition("?")[0], cookie=cookie_for(link)
        )
        assert not core.failures


def test_nothing_is_served_without_the_token_and_the_link_leaves_a_cookie(site):
    for path in ("", "app.js", "nothing", "?token=", "?token=wrong", "?token=%ff%00"):
        assert get(site.root + path)[0] == 401
    assert get(site.root, Cookie=f"{site.cookie}x")[0] == 401
    status, headers, _ = get(site.link)
    assert (status, headers["Location"]) == (303, "/")
    assert "HttpOnly" in headers["Set-Cookie"] and site.link[-43:] not in headers["Set-Cookie"]

    status, headers, page = get(site.root, Cookie=f'odd={{"a": 1}}; {site.cookie}')
    assert status == 200 and "<main>" in page
    assert "default-src 'none'" in headers["Content-Security-Policy"]
    assert get(site.root, Cookie=site.cookie, **{"If-None-Match": headers["ETag"]})[0] == 304
    assert get(f"{site.root}../gate.py", Cookie=site.cookie)[0] == 404
    assert get(site.root, "POST", Cookie=site.cookie)[0] == 405


def test_a_foreign_host_or_origin_is_refused_even_with_the_cookie(site):
    hosts = {"localhost:9": 200, "[::1]:9": 200, "pet.example": 200, "other.example": 403, "[": 403, "": 403}
    assert {host: get(site.root, Cookie=site.cookie, Host=host)[0] for host in hosts} == hosts
    assert get(f"{site.root}socket", Cookie=site.cookie)[0] == 403
    for origin in ("http://other.example", f"http://127.0.0.1:{site.port + 1}", "null"):
        with pytest.raises(InvalidStatus, match="403"), open_socket(site.link, site.cookie, origin):
            pass


def test_strangers_are_slowed_and_do_not_lock_the_owner_out(site):
    until(lambda: get(site.root)[0] == 429)
    with ExitStack() as idle:
        first, *_ = [
            idle.enter_context(socket.create_connection(("127.0.0.1", site.port), 5)) for _ in range(70)
        ]
        assert get(site.root, Cookie=site.cookie)[0] == 200
        assert first.recv(1) == b""


@pytest.mark.parametrize(
    ("frames", "code"),
    [
        (["{"], 1007),
        ([b'{"type": "say", "id": "1", "text": "\xff"}'], 1007),
        (['{"type": "say", "id": "", "text": "hi"}'], 1007),
        (['{"type": "watch", "topics": ["vault"]}'], 1007),
        ([" " * (MAX_REQUEST_BYTES + 1)], 1009),
        (['{"type": "shown", "id": "1"}'] * 1000, 1013),
    ],
    ids=["garbage", "not utf-8", "no id", "no such topic", "too large", "too fast"],
)
def test_a_bad_page_is_cut_off_alone(site, frames, code):
    with closing(Tab(site.link)) as tab, open_socket(site.link, site.cookie) as page:
        with pytest.raises(ConnectionClosed) as closed:
            for frame in frames:
                page.send(frame)
            while True:
                assert json.loads(page.recv(30))["type"] == "commands"
        # One that is cut off while it is still sending may miss the reason.
        assert closed.value.rcvd.code == code if closed.value.rcvd else code == 1009
        tab.say("still here")
        assert [message.text for message in until(lambda: site.core.stored)] == ["still here"]


def test_pages_and_their_queries_are_bounded(site):
    with closing(Tab(site.link)) as tab, ExitStack() as pages:
        for name in ("approvals", "plugins", "recent", "memory-vault", "dashboard-discreetly"):
            with pytest.raises(Refused, match="may not ask"):
                tab.ask(name)
        with pytest.raises(Refused, match="over 256 KB"):
            tab.ask("memory-remember", text="x" * 300_000)
        for _ in range(MAX_PAGES - 1):
            pages.enter_context(open_socket(site.link, site.cookie)).recv(30)
        with pytest.raises(InvalidStatus, match="503"), open_socket(site.link, site.cookie):
            pass


def test_the_token_is_private_and_lasts_and_a_damaged_one_is_replaced(tmp_path):
    assert token_in(tmp_path) == token_in(tmp_path)
    for damage in (b"", b"1234", b"\xff" * 200):
        (tmp_path / "token").write_bytes(damage)
        (tmp_path / "token").chmod(0o644)
        assert len(token := token_in(tmp_path)) == 43 and token == token_in(tmp_path)
        assert (tmp_path / "token").stat().st_mode & 0o777 == 0o600


def test_a_page_that_shows_nothing_is_dropped_and_a_reply_then_goes_elsewhere():
    class Asleep:
        told, dropped = [], False

        def tell(self, kind, **news):
            self.told.append(news["text"])

        def drop(self):
            self.dropped = True

    async def deliver():
        (audience := Audience()).join(page)
        troubles = 0
        with pytest.raises(RoomClosed):
            while troubles < 100:
                try:
                    await audience.deliver(Outgoing(room="", text="hi"))
                except ServiceTrouble:
                    troubles += 1
        assert troubles > 1

    page = Asleep()
    with closing(JumpingLoop()) as loop:
        delivery = loop.create_task(deliver())
        loop.run_for(3600)
        delivery.result()
    assert (page.told, page.dropped) == (["hi"], True)
