from contextlib import closing, contextmanager

import pytest
from dashboard import Tab, open_socket
from harness import free_port
from websockets.exceptions import InvalidStatus

import shelldon_web
from shelldon_contracts.testing import TransportSuite
from shelldon_web.link import token_in


class Browser:
    owner, stranger = "owner", "stranger"

    def __init__(self, folder):
        self.settings, self.secrets = {"port": (port := free_port())}, {}
        self._tab = Tab(f"http://127.0.0.1:{port}/?token={token_in(folder)}")
        self.close = self._tab.close

    def say(self, user, text):
        if user == self.owner:
            self._tab.say(text)
        else:
            with pytest.raises(InvalidStatus, match="401"), open_socket(self._tab.link, "no=token"):
                pass

    def received(self, user):
        return self._tab.texts() if user == self.owner else []

    def press(self, user, label):
        *_, last = self._tab.messages.values()
        self.say(user, next(choice["command"] for choice in last["choices"] if choice["label"] == label))

    @contextmanager
    def outage(self):
        self._tab.close()
        yield
        self._tab.open()


class TestDashboard(TransportSuite):
    plugin = shelldon_web

    @pytest.fixture
    def driver(self, tmp_path):
        with closing(Browser(tmp_path)) as browser:
            yield browser
