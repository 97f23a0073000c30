"""The architecture's rules, each seen on real processes. Import rules are import-linter's as well."""

import os
import re
import socket
import subprocess
import sys
from contextlib import closing, suppress
from pathlib import Path
from threading import Event

import pytest
from harness import until

from shelldon_contracts import Home
from shelldon_contracts.testing import ModelServer, Reply
from shelldon_core.store.database import Database

# In halves, so that no process that merely loaded this file holds the key.
KEY = "".join(["canary-", "7f3a9c1e5b2d4e60"])
OTHER_KEY = "".join(["bystander-", "19d2c4b6a8e0f731"])


def memory_of(pid):
    regions = re.findall(r"^(\w+)-(\w+) rw", Path(f"/proc/{pid}/maps").read_text(), re.MULTILINE)
    chunks = []
    with Path(f"/proc/{pid}/mem").open("rb", buffering=0) as memory:
        for start, end in regions:
            with suppress(OSError):
                memory.seek(int(start, 16))
                chunks.append(memory.read(int(end, 16) - int(start, 16)))
    return b"".join(chunks)


def descriptors(pid):
    """What each descriptor above the standard streams points to, and whether it is open for writing."""
    found = []
    for link in Path(f"/proc/{pid}/fd").iterdir():
        with suppress(OSError):
            flags = int(
                re.search(r"flags:\s+(\d+)", Path(f"/proc/{pid}/fdinfo/{link.name}").read_text())[1], 8
            )
            if int(link.name) > 2:
                found.append((str(link.readlink()), bool(flags & os.O_ACCMODE)))
    return found


@pytest.fixture
def mid_turn(pet, model, owner):
    gate = Event()
    model.script(Reply("done", gate=gate))
    owner.store("hi")
    model.wait_for_requests(1)
    yield {role: pet.pids(role)[0] for role in ("supervisor", "core", "broker", "fork-server", "worker")}
    gate.set()


def test_only_the_broker_loads_a_model_library(mid_turn):
    loaded = {
        role for role, pid in mid_turn.items() if "pydantic_core" in Path(f"/proc/{pid}/maps").read_text()
    }
    assert loaded == {"broker"}


@pytest.mark.parametrize("source", ["environment", "file"])
def test_a_key_is_in_the_broker_alone_and_goes_only_to_its_provider(unhatched, source):
    pet, gate = unhatched, Event()
    with ModelServer() as keyless, ModelServer(key=KEY) as keyed:
        pet.home.config.write_text(
            f'[providers.open]\nbase_url = "{keyless.base_url("openai")}"\nmodel = "m"\n'
            f'[providers.den]\nbase_url = "{keyed.base_url("openai")}"\nmodel = "m"\nkey = "DEN_KEY"\n'
        )
        if source == "environment":
            pet.env |= {"DEN_KEY": KEY, "OPENAI_API_KEY": OTHER_KEY}
        else:
            pet.home.secrets.write_bytes(
                f'export DEN_KEY="{KEY}" \r\nOPENAI_API_KEY={OTHER_KEY}\r\n'.encode("utf-16")
            )
        keyless.default = Reply(status=401)
        keyed.script(Reply("done", gate=gate))
        keyed.default = Reply(status=401, error=f"Incorrect API key provided: {KEY}")
        pet.start()
        terminal = pet.spawn("shelldon", "ask", "hi", stdout=-1)
        keyed.wait_for_requests(1)
        roles = {actor["role"]: actor["pid"] for actor in pet.status()["actors"]} | {"terminal": terminal.pid}
        contents = {
            role: memory_of(pid) + Path(f"/proc/{pid}/environ").read_bytes() for role, pid in roles.items()
        }
        gate.set()
        assert terminal.communicate()[0] == b"done\n"
        assert len(roles) == 6
        assert {role for role, content in contents.items() if KEY.encode() in content} == {"broker"}
        assert not any(OTHER_KEY.encode() in content for content in contents.values())
        sent_elsewhere = repr([(dict(request.headers), request.raw) for request in keyless.requests])
        assert keyless.requests and KEY not in sent_elsewhere and OTHER_KEY not in sent_elsewhere

        refused = pet.command("ask", "again", check=False)
        assert refused.returncode == 1
        assert KEY not in refused.stderr + pet.command("logs").stdout + pet.command("status").stdout


def test_each_turn_has_its_own_worker_and_there_are_never_two(pet, model, owner):
    sightings = []
    model.default = lambda _: sightings.append(pet.pids("worker")) or "ok"
    clients = [pet.client() for _ in range(8)]
    asked = [client.send("hi") for client in clients]
    for client, message_id in zip(clients, asked, strict=True):
        client.reply(message_id)
    assert [len(workers) for workers in sightings] == [1] * 8
    assert len({workers[0] for workers in sightings}) == 8
    until(lambda: not pet.pids("worker"))


def test_processes_reach_each_other_only_through_the_hub(mid_turn):
    table = [line.split() for line in Path("/proc/net/unix").read_text().splitlines()[1:]]
    listening = {f"socket:[{row[6]}]" for row in table if row[3] == "00010000"}
    held = {role: {target for target, _ in descriptors(pid)} for role, pid in mid_turn.items()}
    assert {role for role, targets in held.items() if targets & listening} == {"core"}
    sockets = {role: {target for target in held[role] if target.startswith("socket:")} for role in held}
    assert [len(sockets[role]) for role in ("supervisor", "fork-server", "worker")] == [0, 1, 1]
    assert sockets["worker"] != sockets["fork-server"]


def test_only_core_has_the_pets_data_open_for_writing(pet, mid_turn):
    data = str(pet.home.database)
    assert {role for role, pid in mid_turn.items() if (data, True) in descriptors(pid)} == {"core"}
    assert not any(target.startswith(data) for target, _ in descriptors(mid_turn["fork-server"]))


def test_a_message_is_on_disk_before_it_is_acknowledged(pet, model, owner):
    model.default = Reply("later", gate=Event())
    owner.store("a promise")
    pet.kill("supervisor")
    assert pet.sql("SELECT text FROM inbox") == [("a promise",)]


def test_with_no_model_the_pet_says_why_and_lives_on(pet):
    with socket.socket() as closed_port:
        closed_port.bind(("127.0.0.1", 0))
        address = f"http://127.0.0.1:{closed_port.getsockname()[1]}/v1"
        pet.home.config.write_text(f'[providers.den]\nbase_url = "{address}"\nmodel = "m"')
        refused = pet.command("ask", "hi", check=False)
        assert (refused.returncode, refused.stdout) == (1, "")
        assert "den" in refused.stderr and "kept your message" in refused.stderr
        assert "Messages waiting: 1" in pet.command("ask", "/status").stdout


def test_a_worker_imports_nothing_that_its_fork_server_has_not(tmp_path):
    (home := Home(tmp_path / "a home? 100% #é")).create()
    code = """
import sys, zoneinfo
from shelldon_contracts.bodies.turns import Heard, Identity, Turn
from shelldon_contracts.home import Home
from shelldon_worker import fork_server, worker
zoneinfo.ZoneInfo("UTC")
home, before = Home.locate(), set(sys.modules)
heard = Heard("What did Zoë say last May about tea?", 0)
turn = Turn(Identity("Pip", "", "UTC", ""), "", 1e9, heard=(heard,))
worker.chat_job(worker.open_read_only(home), turn)
print(set(sys.modules) - before)
"""
    with closing(Database(home.database)):
        done = subprocess.run(
            [sys.executable, "-c", code], env={"SHELLDON_HOME": str(home.root)}, capture_output=True
        )
    assert (done.stdout, done.stderr) == (b"set()\n", b"")
