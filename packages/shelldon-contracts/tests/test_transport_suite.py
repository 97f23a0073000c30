"""The suite passes a sound transport, and catches each way of being faulty."""

import asyncio
import uuid
from contextlib import closing, contextmanager
from types import SimpleNamespace

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from shelldon_contracts import Incoming, Manifest, Transport, TransportSettings, hookimpl, testing
from shelldon_contracts.transport.splitting import length, split_text


class Service:
    owner, stranger, secrets, settings = "a", "z", {}, {"allowed_users": ["a"]}

    def __init__(self):
        self.waiting, self.sent, self.down = [], [], False

    def say(self, user, text):
        self.waiting.append((uuid.uuid4().hex, user, text))

    def received(self, user):
        return list(self.sent)

    @contextmanager
    def outage(self):
        self.down = True
        yield
        self.down = False


def plugin_with(fault, service):
    class Faulty(Transport):
        async def receive(self, inbox):
            while not service.down:
                inbox.connected()
                await asyncio.sleep(0.002)
                if service.waiting:
                    item = message_id, user, text = service.waiting[-(fault == "reorders")]
                    if fault == "acknowledges early":
                        service.waiting.remove(item)
                    message_id = {"makes up ids": uuid.uuid4().hex, "takes text for id": text}.get(
                        fault, message_id
                    )
                    sender = "a" if fault == "trusts anyone" else user
                    await inbox.put(Incoming(sender=sender, room=user, id=message_id, text=text))
                    if item in service.waiting:
                        service.waiting.remove(item)

        async def send(self, message):
            if service.down and fault != "swallows errors":
                raise ConnectionError
            spoilt = {"truncates": message.text[:4096], "strips marks": message.text.replace("*", "")}
            service.sent += [spoilt.get(fault, message.text)] * (not service.down)

    return SimpleNamespace(
        shelldon_manifest=hookimpl(lambda: Manifest(name="faulty", settings=TransportSettings)),
        shelldon_transport=hookimpl(lambda: Faulty),
    )


def run(fault, test, folder):
    suite, service = testing.TransportSuite(), Service()
    suite.plugin = plugin_with(fault, service)
    with closing(suite.core.__wrapped__(suite, service, folder)) as fixture:
        core = next(fixture)
        suite.patience = 1 if fault else 30
        getattr(suite, next(name for name in dir(suite) if name.startswith("test_") and test in name))(
            core, service
        )


@pytest.mark.parametrize(
    ("fault", "test"),
    {
        "reorders": "come_in_order",
        "takes text for id": "come_in_order",
        "acknowledges early": "before_it_is_stored",
        "makes up ids": "before_it_is_stored",
        "swallows errors": "outage",
        "truncates": "long",
        "trusts anyone": "stranger",
        "strips marks": "approval",
    }.items(),
)
def test_a_fault_is_caught(fault, test, tmp_path):
    run("", test, tmp_path)
    with pytest.raises(AssertionError):
        run(fault, test, tmp_path)


@settings(derandomize=True, deadline=None)
@given(
    st.lists(
        st.sampled_from(["word ", "\n", "\n\n", "🐚" * 30, "👩‍👩‍👧", "漢" * 90, "\n```py\n", "\n```\n"]),
        max_size=80,
    ),
    st.integers(200, 400),
    st.sampled_from(["characters", "utf-16", "bytes"]),
    st.booleans(),
)
def test_parts_fit_and_hold_everything(pieces, limit, unit, markdown):
    def words(text):
        return "".join((text.replace("```py", "").replace("```", "") if markdown else text).split())

    parts = list(split_text("".join(pieces), limit, unit, markdown=markdown))
    assert all(part.strip() and length(part, unit) <= limit for part in parts)
    assert words("".join(parts)) == words("".join(pieces))


def test_a_cut_just_before_a_closing_fence_opens_no_empty_block():
    for lines in range(40, 52):
        parts = list(split_text("```py\n" + "x=1\n" * lines + "```\n" + "prose " * 20, 200))
        assert all(part.count("```") in (0, 2) and "```py\n```" not in part for part in parts)
