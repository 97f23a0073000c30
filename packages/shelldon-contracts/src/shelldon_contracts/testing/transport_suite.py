"""What every transport must do. Subclass `TransportSuite` with a `plugin` and a `driver` fixture."""

import time
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, closing
from pathlib import Path
from typing import Any, Protocol

import pytest

from ..bodies.chat import Choice
from .stand_in_core import StandInCore


class ServiceDriver(Protocol):
    """The far end: people who use the service."""

    settings: dict[str, Any]
    """The plugin's table, with `owner` first in `allowed_users`."""
    secrets: dict[str, str]
    owner: str
    stranger: str

    def say(self, user: str, text: str) -> None:
        """Return once the service has it, without waiting for the transport."""

    def received(self, user: str) -> list[str]:
        """The text of each message that has reached this user."""

    def outage(self) -> AbstractContextManager[object]:
        """Meanwhile the transport cannot reach the service."""


class TransportSuite:
    plugin: object
    """The module."""
    patience = 30.0
    """Seconds before a test gives up waiting."""

    @pytest.fixture
    def core(self, driver: ServiceDriver, tmp_path: Path) -> Iterator[StandInCore]:
        """Running, and with the owner's first message stored."""
        with closing(StandInCore(self.plugin, tmp_path, driver.settings, driver.secrets)) as core:
            core.start()
            self._wait(lambda: getattr(driver, "is_ready", lambda: True)(), "it never connected")
            self._say_and_await(core, driver, "hello")
            yield core
            assert not core.failures

    def test_messages_come_in_order_and_equal_ones_are_not_merged(
        self, core: StandInCore, driver: ServiceDriver
    ) -> None:
        texts = [*map(str, range(20)), "yes", "yes"]
        for text in texts:
            driver.say(driver.owner, text)
        self._say_and_await(core, driver, "end")
        assert _heard(core) == ["hello", *texts, "end"]
        assert all(message.person.owner and not message.group for message in core.stored)

    def test_replies_go_out_in_order(self, core: StandInCore, driver: ServiceDriver) -> None:
        texts = [f"reply {number}" for number in range(10)]
        for text in texts:
            core.say(core.stored[0].room, text)
        self._wait(lambda: len(driver.received(driver.owner)) >= len(texts), "replies are missing")
        assert driver.received(driver.owner) == texts

    def test_nothing_is_acknowledged_before_it_is_stored_and_a_repeat_keeps_its_id(
        self, core: StandInCore, driver: ServiceDriver
    ) -> None:
        core.storing = False
        driver.say(driver.owner, "precious")
        self._wait(lambda: core.offered[-1].text == "precious", "it never came")
        first = core.offered[-1]
        core.stop()
        core.storing = True
        core.start()
        self._wait(lambda: "precious" in _heard(core), "a message that was not stored is lost")
        assert core.stored[-1].message_id == first.message_id, "a repeat would be answered twice"

    def test_what_was_sent_while_it_was_off_comes_once(
        self, core: StandInCore, driver: ServiceDriver
    ) -> None:
        core.stop()
        driver.say(driver.owner, "while off")
        core.say(core.stored[0].room, "kept for you")
        core.start()
        self._wait(lambda: "while off" in _heard(core), "a message that was sent meanwhile is lost")
        self._say_and_await(core, driver, "end")
        assert _heard(core) == ["hello", "while off", "end"]
        self._wait(lambda: driver.received(driver.owner) == ["kept for you"], "a waiting reply is lost")

    def test_an_outage_shows_and_loses_nothing(self, core: StandInCore, driver: ServiceDriver) -> None:
        with driver.outage():
            core.say(core.stored[0].room, "patience")
            self._wait(lambda: core.trouble, "the outage does not show")
        self._wait(lambda: "patience" in driver.received(driver.owner), "a reply is lost")
        self._wait(lambda: not core.trouble, "the trouble never ends")
        self._say_and_await(core, driver, "back")

    def test_long_and_non_latin_text_arrives_whole(self, core: StandInCore, driver: ServiceDriver) -> None:
        self._say_and_await(core, driver, "Привет 你好 مرحبا 👩‍👩‍👧 <b>&amp;")
        words = [f"слово{number}🐚漢字" for number in range(1500)]
        core.say(core.stored[0].room, " ".join(words))
        self._wait(lambda: words[-1] in "".join(driver.received(driver.owner)), "its end is missing")
        assert " ".join(driver.received(driver.owner)).split() == words

    def test_a_stranger_does_not_reach_the_pet(self, core: StandInCore, driver: ServiceDriver) -> None:
        driver.say(driver.stranger, "let me in")
        self._say_and_await(core, driver, "end")
        assert _heard(core) == ["hello", "end"]
        assert not driver.received(driver.stranger)

    def test_an_approval_is_shown_whole_and_can_be_answered(
        self, core: StandInCore, driver: ServiceDriver
    ) -> None:
        """A driver with `press(user, label)` has its buttons tried."""
        question = "Run rm -r *draft* _old_ `x` <y>?\nAnswer with /approve 7 or /deny 7"
        core.say(core.stored[0].room, question, (Choice("Approve", "/approve 7"), Choice("Deny", "/deny 7")))
        self._wait(lambda: driver.received(driver.owner), "it never came")
        assert driver.received(driver.owner) == [question]
        if press := getattr(driver, "press", None):
            press(driver.owner, "Approve")
        else:
            driver.say(driver.owner, "/approve 7")
        self._wait(lambda: _heard(core)[-1] == "/approve 7", "the answer never came")
        assert core.stored[-1].person.owner

    def _say_and_await(self, core: StandInCore, driver: ServiceDriver, text: str) -> None:
        driver.say(driver.owner, text)
        try:
            self._wait(lambda: text in _heard(core) or core.failures, f"{text!r} never reached the pet")
        except AssertionError as error:
            error.add_note(f"The transport's trouble: {core.trouble or 'none'}")
            raise
        if core.failures:
            raise core.failures[0]

    def _wait(self, condition: Callable[[], object], complaint: str) -> None:
        deadline = time.monotonic() + self.patience
        while not condition():
            assert time.monotonic() < deadline, complaint
            time.sleep(0.005)


def _heard(core: StandInCore) -> list[str]:
    return [message.text for message in core.stored]
