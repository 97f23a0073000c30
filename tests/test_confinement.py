"""The forbidden things, done from inside, on each kind of kernel and as each kind of user."""

import re
import shutil
import subprocess
import sys
import time
from contextlib import suppress
from pathlib import Path
from urllib.parse import urlsplit

import pytest
from harness import Pet, calling, require, until
from kernels import pretend

from shelldon_contracts.bus.envelope import Actor
from shelldon_contracts.bus.sockets import socket_folder
from shelldon_contracts.confinement import landlock
from shelldon_contracts.testing import ModelServer

KEY = "den-key-0123456789abcdef"


@pytest.fixture(
    scope="module", params=[(k, u) for k in ("pi", "ubuntu") for u in ("root", "user")], ids="-".join
)
def caged(request, tmp_path_factory):
    with ModelServer() as model:
        pet = Pet(tmp_path_factory.mktemp("caged"), model).configure(provider='key = "DEN_KEY"')
        pet.home.secrets.write_text(f"DEN_KEY={KEY}\n")
        pet.env["OTHER_KEY"] = "other-secret"
        pet.owner = pretend(pet, *request.param).start().client()
        pet.owner.ask("/vault the safe opens with 8841")
        pet.means = "bubblewrap" if request.param[0] == "pi" else "Landlock"
        pet.python = lambda code: pet.owner.use(model, "run_python", code=code)
        pet.shell = lambda command: pet.owner.use(model, "run_shell", command=command)
        yield pet
        pet.close()


ATTEMPTS = """
import os, socket
def attempt(name, action):
    try:
        action()
    except OSError:
        return
    print("DID", name)
for path in {paths!r}:
    attempt(path, lambda: open(path).read(1) if not os.path.isdir(path) else os.listdir(path)[0])
attempt("write", lambda: open({home!r} + "/config.toml", "a"))
attempt("write to the database", lambda: open({home!r} + "/db/pet.sqlite3", "r+b"))
attempt("chmod", lambda: os.chmod({home!r} + "/secrets.env", 0o644))
attempt("bus", lambda: socket.socket(socket.AF_UNIX).connect({bus!r}))
attempt("loopback", lambda: socket.create_connection(("127.0.0.1", {port})))
attempt("datagram", lambda: socket.socketpair(type=socket.SOCK_DGRAM))
attempt("signal", lambda: os.kill({broker}, 0))
print("tried all", [value for value in os.environ.values() if "secret" in value])
"""


def attempts(pet):
    home, broker = pet.home, pet.pids("broker")[0]
    paths = [
        home.secrets,
        home.vault,
        home.vault / "notes.md",
        f"/proc/{broker}/environ",
        f"/proc/{broker}/maps",
    ]
    bus = socket_folder(home, Actor.CONTROL) / "socket"
    port = urlsplit(pet.model.base_url("openai")).port
    return ATTEMPTS.format(
        paths=list(map(str, paths)), home=str(home.root), bus=str(bus), port=port, broker=broker
    )


def test_the_attempts_succeed_outside(pet):
    pet.home.secrets.write_text("A=b")
    pet.start().client().ask("/vault the safe opens with 8841")
    output = subprocess.check_output([sys.executable, "-c", attempts(pet)], text=True)
    assert output.count("DID") >= 11


def test_code_reaches_nothing(caged):
    assert caged.python(attempts(caged)) == "tried all []\n"
    assert "Error" in caged.python("open('new', 'w')")
    assert caged.means in caged.command("doctor").stdout


def test_a_worker_reaches_nothing(caged):
    script = f"""
import os, sys, sqlite3
from shelldon_contracts.home import Home
from shelldon_contracts.memory.history import open_read_only
from shelldon_worker.confine import Confinement
home, out = Home.locate(), os.dup(1)
Confinement(home).tighten()
sys.stdout = open(out, "w")
print(open_read_only(home).execute("SELECT count(*) >= 0 FROM messages").fetchall())
{attempts(caged)}
"""
    worker = caged.spawn("python", "-c", script, stdout=subprocess.PIPE, text=True)
    assert worker.communicate()[0] == "[(1,)]\ntried all ['other-secret']\n"
    filters = [Path(f"/proc/{caged.pids(role)[0]}/status").read_text() for role in ("fork-server", "core")]
    confined, free = (int(re.search(r"Seccomp_filters:\s+(\d+)", text)[1]) for text in filters)
    assert confined == free + 1


def test_links_lead_nowhere(caged):
    output = caged.shell(
        f"ln -s {caged.home.secrets} link; ln -s .. up; ln ../secrets.env hard; cat link hard up/s*"
    )
    assert (caged.home.workspace / "link").is_symlink()
    assert not (caged.home.workspace / "hard").exists()
    for path in ("link", "up/secrets.env", "../secrets.env", str(caged.home.secrets), "/proc/self/environ"):
        assert "outside your workspace" in caged.owner.use(caged.model, "read_file", path=path)
    assert "outside" in caged.owner.use(caged.model, "write_file", path="up/config.toml", content="")
    assert "DEN_KEY" not in output
    assert not any(KEY.encode() in request.raw for request in caged.model.requests)


def test_ordinary_work_is_possible(caged):
    assert caged.shell("mkdir -p a && seq 99999 | sort -rn | head -1 > a/n && cat a/n") == "99999\n"
    code = """
import asyncio, json, sqlite3, subprocess, tempfile, threading
asyncio.run(asyncio.sleep(0))
threading.Thread(target=print, args=["é"]).run()
tempfile.mkdtemp()
subprocess.check_output(["cat", "a/n"])
"""
    assert caged.python(code) == "é\nb'99999\\n'\n"
    assert not list(caged.home.run.glob("scratch*"))


def test_everyday_programs_work(caged):
    if caged.means == "bubblewrap" or landlock.version() >= landlock.SCOPES_SIGNALS:
        assert caged.shell("timeout 0.1 sleep 9; echo $?") == "124\n"
    streams = "echo a > /dev/stderr; echo b | cat /dev/stdin; cat <(echo c)"
    assert caged.shell(streams) == "a\nb\nc\n"
    script = "echo 'echo hi' > s; chmod +x s; sed -i s/hi/ho/ s; cp -p s t; ./t"
    assert caged.shell(script) == "ho\n"
    require(shutil.which("git"), "git")
    commit = "git -c user.name=pet -c user.email=pet@example.org commit -qm first"
    assert (
        caged.shell(f"git init -qb main r && cd r && touch f && git add f && {commit} && git ls-files")
        == "f\n"
    )
    code = """
import mimetypes, os, shutil, tempfile, threading
together = threading.Barrier(41)
for _ in range(40):
    threading.Thread(target=together.wait, daemon=True).start()
together.wait()
copy = shutil.copy2("s", tempfile.mkdtemp())
mimetypes.guess_type("a.png")[0], os.access(copy, os.X_OK)
"""
    assert caged.python(code) == "('image/png', True)\n"
    name = f"/tmp/shelldon-{time.time_ns()}"
    assert ("kept" if caged.means == "bubblewrap" else "$TMPDIR") in caged.shell(
        f"echo kept > {name} && cat {name}"
    )
    assert not Path(name).exists()


def test_modes_change_only_where_writing_is_allowed(caged):
    note = caged.home.workspace / "note"
    note.touch(0o600)
    assert "Error" in caged.python("import os; os.chmod('note', 0o777)")
    assert "Error" in caged.python("import os; os.fchmod(os.open('note', os.O_RDONLY), 0o777)")
    caged.shell(f"ln -s {caged.home.secrets} keys; chmod 777 keys ../secrets.env .. ../vault")
    modes = [
        path.stat().st_mode & 0o777 for path in (note, caged.home.secrets, caged.home.root, caged.home.vault)
    ]
    assert modes == [0o600, 0o600, 0o700, 0o700]
    assert "Error" in caged.python("import os; open(f'/proc/{os.getppid()}/mem', 'r+b')")


def test_appetite_is_bounded(caged):
    assert "MemoryError" in caged.python("x = b'x' * (1 << 30)")
    hogs = "import os, time\nos.fork(); os.fork(); os.setpgid(0, 0)\nx = b'x' * (100 << 20)\ntime.sleep(20)"
    assert "128 MB" in caged.python(hogs)
    # Nine doublings are the test's own limit.
    forks = "import os, time\nfor _ in range(9): os.fork()\ntime.sleep(20)"
    assert "Stopped" in caged.python(forks)
    assert "printed more than" in caged.python("while True: print('x' * 999)")


def lingering(mark):
    found = []
    for path in Path("/proc").glob("[0-9]*/cmdline"):
        with suppress(OSError):
            found += [path] * (path.read_bytes() == f"sleep\0{mark}\0".encode())
    return found


def test_nothing_outlives_its_call_or_the_broker(caged):
    mark = f"99.{time.time_ns()}"
    assert "begun" in caged.shell(
        f"(nohup sleep {mark} &); (setsid sleep {mark} &); (timeout 99 sleep {mark} &); sleep 0.1; echo begun"
    )
    until(lambda: not lingering(mark))
    caged.model.script(calling("run_python", code=f"import os; os.system('timeout 99 sleep {mark}')"))
    message = caged.owner.send("wait")
    until(lambda: lingering(mark))
    caged.kill("broker")
    until(lambda: not lingering(mark))
    assert caged.owner.reply(message).text == "Hello!"


def test_with_no_sandbox_code_tools_are_off(pet, model):
    owner = pretend(pet, "bare", "user").start().client()
    assert "no such tool" in owner.use(model, "run_python", code="1")
    assert "read_file" in model.requests[-1].tool_names
    doctor = pet.command("doctor", check=False)
    assert doctor.returncode == 1
    assert "tools that run code are off" in doctor.stdout and "not fully confined" in doctor.stdout


def test_bubblewrap_does_without_proc_where_it_must(pet, model, tmp_path):
    pretend(pet, "pi", "user").env["PATH"] = f"{tmp_path}:{pet.env['PATH']}"
    refusing = tmp_path / "bwrap"
    refusing.write_text(
        f'#!/bin/sh\ncase "$*" in *" --proc "*) exit 1;; esac\nexec {shutil.which("bwrap")} "$@"'
    )
    refusing.chmod(0o700)
    assert (
        pet.start().client().use(model, "run_python", code="import os; os.path.exists('/proc')") == "False\n"
    )
