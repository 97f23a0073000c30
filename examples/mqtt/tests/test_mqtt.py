"""The conformance suite, against a real Mosquitto."""

import json
import os
import shutil
import socket
import subprocess
import time
import uuid
from contextlib import contextmanager, suppress

import pytest
from paho.mqtt.client import CallbackAPIVersion, Client

import shelldon_mqtt
from shelldon_contracts.testing import TransportSuite

MOSQUITTO = shutil.which("mosquitto", path=f"{os.environ['PATH']}:/usr/sbin")


def wait_for(condition):
    deadline = time.monotonic() + 30
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.01)


class Driver:
    owner, stranger, secrets = "alice", "mallory", {}

    def __init__(self, folder):
        with socket.create_server(("127.0.0.1", 0)) as probe:
            self.port = probe.getsockname()[1]
        self.settings = {"allowed_users": [self.owner], "port": self.port}
        self.log, self.config, self.messages = folder / "mosquitto.log", folder / "mosquitto.conf", []
        self.config.write_text(
            f"listener {self.port} 127.0.0.1\nallow_anonymous true\nuser root\nlog_type subscribe\n"
            f"persistence true\npersistence_location {folder}/\nset_tcp_nodelay true\n"
        )
        self.start()

    def start(self):
        with self.log.open("a") as log:
            self.broker = subprocess.Popen([MOSQUITTO, "-c", self.config], stderr=log)
        self.client = Client(CallbackAPIVersion.VERSION2, "people", clean_session=False)
        self.client.on_message = lambda _, __, message: self.messages.append(message)
        wait_for(self.connect)
        self.client.subscribe("shelldon/+/out", qos=1)
        self.client.loop_start()

    def connect(self):
        with suppress(ConnectionError):
            return self.client.connect("127.0.0.1", self.port) == 0

    def stop(self):
        self.client.disconnect()
        self.client.loop_stop()
        self.broker.terminate()
        self.broker.wait()

    def is_ready(self):
        return "/+/in" in self.log.read_text()

    def say(self, user, text):
        payload = json.dumps({"id": uuid.uuid4().hex, "text": text})
        self.client.publish(f"shelldon/{user}/in", payload, qos=1).wait_for_publish(30)

    def received(self, user):
        return [each.payload.decode() for each in self.messages if each.topic == f"shelldon/{user}/out"]

    @contextmanager
    def outage(self):
        self.stop()
        yield
        self.start()


class TestConformance(TransportSuite):
    plugin = shelldon_mqtt

    @pytest.fixture
    def driver(self, tmp_path):
        if not MOSQUITTO:
            (pytest.fail if os.environ.get("CI") else pytest.skip)("this test needs the package mosquitto")
        yield (driver := Driver(tmp_path))
        driver.stop()
