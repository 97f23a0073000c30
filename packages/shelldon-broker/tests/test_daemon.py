"""The real `shelldon-broker` process."""

import os
import subprocess
import sys
from pathlib import Path
from threading import Event

import pytest

from shelldon_contracts import Completion, Hello
from shelldon_contracts.bodies.brain import Delta
from shelldon_contracts.bodies.link import Refused
from shelldon_contracts.testing import Reply

COMMAND = Path(sys.executable).with_name("shelldon-broker")
KEY = "den-0123456789"


@pytest.fixture
def environment(lone_core):
    stray = {"OPENAI_CUSTOM_HEADERS": "Authorization: Bearer stray", "OPENAI_ORG_ID": "stray"}
    return {"PATH": os.defpath, "SHELLDON_HOME": str(lone_core.home.root), "DEN_KEY": KEY} | stray


@pytest.fixture
def broker(lone_core, environment):
    with subprocess.Popen([COMMAND], env=environment, stderr=subprocess.DEVNULL) as process:
        try:
            lone_core.accept()
            yield process
        finally:
            process.kill()


def test_it_answers_outlives_core_and_stops_cleanly(lone_core, broker, serve):
    core, (server, den) = lone_core, serve(key=KEY, key_names=("DEN_KEY",))
    core.use(den, serve("anthropic", "spare")[1])
    server.script(Reply("for the old core", pause=Event()))
    core.begin()
    core.expect(Delta)
    assert KEY.encode() not in Path(f"/proc/{broker.pid}/environ").read_bytes()
    assert "stray" not in repr(server.requests)

    core.accept()
    server.wait_for_disconnects(1)
    core.use(den)
    core.ask()
    assert [completion.text for completion in core.all(Completion)] == ["Hello!"]
    broker.terminate()
    assert broker.wait(45) == 0
    assert not core.home.log.exists()


def test_a_second_broker_is_refused(broker, environment):
    second = subprocess.run([COMMAND], env=environment, capture_output=True, text=True, timeout=45)
    assert second.returncode == 1 and "already running" in second.stderr


def test_a_refusal_by_core_is_logged_once(lone_core, broker):
    for _ in range(2):
        lone_core.expect(Hello)
        lone_core.send(Refused("upgrade shelldon-broker"))
        lone_core.accept()
    assert lone_core.home.log.read_text().count("upgrade shelldon-broker") == 1


def test_help_starts_nothing(tmp_path):
    environment = {"SHELLDON_HOME": str(tmp_path / "unmade")}
    done = subprocess.run([COMMAND, "--help"], env=environment, capture_output=True, text=True, check=True)
    assert done.stdout.startswith("Usage:") and not (tmp_path / "unmade").exists()


def test_no_sdk_is_imported_until_a_provider_needs_it():
    probe = "import sys, shelldon_broker.wiring; print(*sys.modules)"
    loaded = subprocess.run([sys.executable, "-c", probe], capture_output=True, text=True).stdout.split()
    assert "shelldon_broker.models.chain" in loaded
    assert not {"openai", "anthropic", "httpx2", "shelldon_broker.embedded"} & set(loaded)
