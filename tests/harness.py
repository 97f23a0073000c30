"""Driving a real pet from outside: the real command, in a clean environment, on a home of its own."""

import json
import os
import signal
import socket
import sqlite3
import subprocess
import sys
import time
from contextlib import closing, suppress
from pathlib import Path

import pytest

from shelldon_contracts import Actor, Delivered, Hello, Home, InboundMessage, OutboundMessage, Person, Receipt
from shelldon_contracts.bus.blocking import BlockingBus
from shelldon_contracts.bus.envelope import new_id
from shelldon_contracts.bus.sockets import dial, socket_folder
from shelldon_contracts.testing import Call, Reply
from shelldon_core.control import query
from shelldon_core.supervisor.processes import pet_processes

BIN = Path(sys.executable).parent
PATIENCE = 45


def until(condition, what="the condition"):
    deadline = time.monotonic() + PATIENCE
    while not (value := condition()):
        assert time.monotonic() < deadline, f"gave up waiting for {what}"
        time.sleep(0.01)
    return value


def require(present, what):
    """A user may lack a system package or a kernel feature. CI may not."""
    if not present:
        (pytest.fail if os.environ.get("CI") else pytest.skip)(f"this test needs {what}")


def is_alive(pid):
    try:
        return Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()[0] != "Z"
    except OSError:
        return False


class Pet:
    def __init__(self, root, model, bin=BIN):
        self.bin = bin
        self.home = Home(root / "home")
        self.model = model
        self.env = {
            "PATH": os.defpath,
            "HOME": str(root),
            "LANG": "C.UTF-8",
            "SHELLDON_HOME": str(self.home.root),
        }
        self.process = None
        self.before_exec = None
        self._started = []
        self._clients = []
        self.home.root.mkdir(parents=True)

    def configure(self, extra="", provider="", api="openai"):
        """One provider, `den`. `provider` adds to its table, and `extra` adds tables."""
        self.home.config.write_text(
            f'{extra}\n[providers.den]\napi = "{api}"\nmodel = "den-1"\n'
            f'base_url = "{self.model.base_url(api)}"\n{provider}\n'
        )
        return self

    def command(self, *arguments, input=None, check=True):
        done = subprocess.run(
            [self.bin / "shelldon", *map(str, arguments)],
            env=self.env,
            input=input or "",
            capture_output=True,
            text=True,
            timeout=PATIENCE * 2,
            preexec_fn=self.before_exec,
        )
        assert "Traceback" not in done.stderr, done.stderr
        assert not check or done.returncode == 0, f"{done.stdout}{done.stderr}{self.log()}"
        return done

    def spawn(self, program, *arguments, **options):
        options = {
            "stdin": subprocess.DEVNULL,
            "stderr": subprocess.DEVNULL,
            "preexec_fn": self.before_exec,
        } | options
        self._started.append(subprocess.Popen([self.bin / program, *arguments], env=self.env, **options))
        return self._started[-1]

    def start(self, *arguments):
        self.process = self.spawn("shelldon", "run", *arguments)
        until(lambda: dial_and_close(self.home) or self.process.poll() is not None, "the pet's start")
        assert self.process.poll() is None, self.log()
        return self

    def stop(self):
        self.process.terminate()
        assert self.process.wait(PATIENCE) == 0

    def restart(self):
        self.stop()
        return self.start()

    def query(self, name, /, **arguments):
        return query(self.home, name, **arguments)

    def status(self):
        return json.loads(self.command("status", "--json", check=False).stdout)

    def pids(self, role=None):
        return [process.pid for process in pet_processes(self.home) if role in (None, process.role)]

    def kill(self, role, number=signal.SIGKILL):
        pid = until(lambda: self.pids(role), f"a {role}")[0]
        os.kill(pid, number)
        return pid

    def log(self):
        return self.home.log.read_text() if self.home.log.exists() else ""

    def sql(self, statement, *parameters):
        with closing(sqlite3.connect(self.home.database)) as db, db:
            return db.execute(statement, parameters).fetchall()

    def history(self):
        return [text for (text,) in self.sql("SELECT text FROM messages ORDER BY id")]

    def memory(self, name):
        path = self.home.memory / name
        return path.read_text() if path.exists() else ""

    def files_holding(self, text):
        files = (
            path for path in self.home.root.rglob("*") if path.is_file() and path.parent != self.home.run
        )
        return {str(path.relative_to(self.home.root)) for path in files if text.encode() in path.read_bytes()}

    def client(self, **options):
        self._clients.append(Client(self.home, **options))
        return self._clients[-1]

    def close(self):
        for client in self._clients:
            client.close()
        for pid in self.pids():
            with suppress(ProcessLookupError):
                os.kill(pid, signal.SIGKILL)
        for process in self._started:
            process.kill()
            process.wait()


def dial_and_close(home):
    connection = dial(socket_folder(home, Actor.CONTROL))
    if connection:
        connection.close()
    return connection is not None


class Client:
    """A transport as the wire's rules describe one: it reconnects, resends and confirms."""

    def __init__(
        self, home, room=None, owner=True, group=False, name="", confirms=True, adopts=False, watches=False
    ):
        self.room = room or new_id()
        self.seen = []
        self.confirms = confirms
        self._home, self._person, self._group, self._adopts = home, Person(owner, name), group, adopts
        self._watches = watches
        self._unacknowledged = {}
        self._connect()

    def _connect(self):
        while True:
            folder = socket_folder(self._home, Actor.CHAT_TRANSPORT, "terminal")
            connection = until(lambda: dial(folder), "the hub")  # noqa: B023
            connection.settimeout(PATIENCE)
            try:
                self.bus = BlockingBus(
                    connection, Actor.CHAT_TRANSPORT, Hello(self.room, self._adopts, self._watches)
                )
                for message in self._unacknowledged.values():
                    self.bus.send(message)
            except ConnectionError:
                connection.close()
            else:
                return

    def send(self, text, message_id=None):
        message = InboundMessage(
            "terminal", self.room, message_id or new_id(), self._person, text, self._group
        )
        self._unacknowledged[message.message_id] = message
        with suppress(ConnectionError):
            self.bus.send(message)
        return message.message_id

    def store(self, text, message_id=None):
        """Send, and wait until core has it."""
        message_id = self.send(text, message_id)
        assert not self.expect(Receipt, lambda receipt: receipt.message_id == message_id).error
        return message_id

    def expect(self, kind, matches=lambda body: True):
        while True:
            try:
                body = self.bus.receive().body
                self.seen.append(body)
                if isinstance(body, Receipt):
                    self._unacknowledged.pop(body.message_id, None)
                if isinstance(body, OutboundMessage) and self.confirms:
                    with suppress(ConnectionError):
                        self.bus.send(Delivered(body.outbox_id))
            except ConnectionError:
                self.bus.close()
                self._connect()
                continue
            if isinstance(body, kind) and matches(body):
                return body

    def reply(self, message_id=None):
        return self.expect(
            OutboundMessage, lambda reply: message_id is None or message_id in reply.replies_to
        )

    def ask(self, text):
        return self.reply(self.send(text)).text

    def use(self, model, tool, /, **arguments):
        """Have the model call a tool, approve that if asked, and return what the model got."""
        model.script(calling(tool, **arguments))
        if choices := self.reply(self.send(f"use {tool}")).choices:
            self.ask(choices[0].command)
        return model.requests[-1].tool_results[-1]

    def texts(self):
        """Each distinct message from the pet so far."""
        return list(
            {body.outbox_id: body.text for body in self.seen if isinstance(body, OutboundMessage)}.values()
        )

    def close(self):
        self.bus.close()


def calling(tool, **arguments):
    """A model's reply that calls one tool."""
    return Reply(calls=[Call(tool, arguments)])


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as server:
        return server.getsockname()[1]


def is_listening(port):
    with socket.socket() as probe:
        return probe.connect_ex(("127.0.0.1", port)) == 0
