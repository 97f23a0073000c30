"""One run in the sandbox, from its start to the end of all that it started."""

import asyncio
import marshal
import os
import resource
import shutil
import subprocess
import sys
from collections.abc import Sequence
from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import NamedTuple

from shelldon_contracts.bus.envelope import new_id
from shelldon_contracts.confinement import seccomp
from shelldon_contracts.findings import Finding
from shelldon_contracts.home import Home

from .appetite import excess
from .walls import BUILDERS
from .warden import end_session

TIME_LIMIT_SECONDS = 30
MAX_OUTPUT_BYTES = 1024 * 1024
_MB = 1024 * 1024
_LIMITS = [
    (resource.RLIMIT_AS, 192 * _MB),
    (resource.RLIMIT_STACK, 2 * _MB),  # Each thread takes this much of the address space.
    (resource.RLIMIT_FSIZE, 64 * _MB),
    (resource.RLIMIT_NOFILE, 128),
    (resource.RLIMIT_CPU, TIME_LIMIT_SECONDS + 1),
    (resource.RLIMIT_CORE, 0),
]
_LOOK_EVERY_SECONDS = 0.1
_HOW_TO_GET_ONE = "Install bubblewrap (sudo apt install bubblewrap), and allow user namespaces or Landlock."


class Ran(NamedTuple):
    output: str
    trouble: str
    """Empty if it ended well."""


class Sandbox:
    def __init__(self, home: Home) -> None:
        self.means = ""
        self.refusals: dict[str, str] = {}
        self._home = home

    async def find_means(self) -> None:
        """Try each means for real, and keep the first that works."""
        for self.means in BUILDERS:
            try:
                ran = await self.run(python=[("probe", "1 + 1")])
            except OSError as error:
                ran = Ran(str(error), "")
            if ran == Ran("2\n", ""):
                return
            self.refusals[self.means] = (ran.output.strip() or ran.trouble).splitlines()[-1]
        self.means = ""

    def finding(self) -> Finding:
        if self.means:
            return Finding("sandbox", f"code runs under {self.means} and seccomp")
        reasons = "; ".join(f"{means}: {reason}" for means, reason in self.refusals.items())
        return Finding("sandbox", f"tools that run code are off ({reasons})", _HOW_TO_GET_ONE)

    async def run(self, *, python: Sequence[tuple[str, str]] = (), shell: str | None = None) -> Ran:
        """Only a shell command, which the owner approves, may change the workspace."""
        home = self._home
        scratch = home.run / f"scratch-{new_id()}"
        scratch.mkdir()
        try:
            places = ([home.workspace], [scratch]) if shell is None else ([], [home.workspace, scratch])
            walls = BUILDERS[self.means](home, *places)
            job = {
                "python": list(python),
                "shell": None
                if shell is None
                else [shutil.which("bash", path="/bin") or "/bin/sh", "-c", shell],
                "limits": _LIMITS,
                "landlock": walls.ruleset,
                "filter": walls.filter,
                "calls": _call_numbers(),
                "workspace": str(home.workspace),
                "writable": [f"{place.resolve()}/" for place in places[1]],
            }
            try:
                process = self._start(
                    walls.prefix, scratch, () if walls.ruleset is None else (walls.ruleset,)
                )
            finally:
                if walls.ruleset is not None:
                    os.close(walls.ruleset)
            ran = await _attend(process, marshal.dumps(job))
            if walls.ruleset is not None and "/tmp/" in ran.output and "Permission denied" in ran.output:
                return ran._replace(output=f"{ran.output}(Use $TMPDIR in place of /tmp.)\n")
            return ran
        finally:
            await _remove(scratch)

    def _start(self, prefix: list[str], scratch: Path, passed: tuple[int, ...]) -> subprocess.Popen[bytes]:
        python = os.path.realpath(sys.executable)
        process = subprocess.Popen(
            [*prefix, python, "-I", "-S", "-u", "-X", "utf8", "-c", _warden_source()],
            cwd="/",  # Nothing unconfined runs where the model can write.
            env={
                "PATH": f"/usr/local/bin:/usr/bin:/bin:{python.rpartition('/')[0]}",
                "HOME": str(scratch),
                "TMPDIR": str(scratch),
                "LANG": "C.UTF-8",
                "MALLOC_ARENA_MAX": "1",
                # Under Landlock, git would give up at files that it can see and not read.
                "GIT_CONFIG_NOSYSTEM": "1",
                "GIT_CEILING_DIRECTORIES": str(self._home.root),
            },
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            pass_fds=passed,
            start_new_session=True,
        )
        with suppress(OSError):  # When memory runs out, it dies rather than the pet.
            Path(f"/proc/{process.pid}/oom_score_adj").write_text("1000")
        return process


@cache
def _warden_source() -> str:
    return Path(__file__).with_name("warden.py").read_text("utf-8")


@cache
def _call_numbers() -> dict[str, int]:
    return {name: n for name, n in seccomp.call_numbers().items() if name == "seccomp" or "chmod" in name}


async def _attend(process: subprocess.Popen[bytes], job: bytes) -> Ran:
    """The process is reaped last, so its id cannot be another's when its session is ended."""
    assert process.stdin and process.stdout
    loop, output, done = asyncio.get_running_loop(), bytearray(), asyncio.Event()
    pipe, ended = process.stdout.fileno(), os.pidfd_open(process.pid)
    os.set_blocking(pipe, False)

    def read() -> None:
        with suppress(BlockingIOError):
            while len(output) <= MAX_OUTPUT_BYTES and (data := os.read(pipe, 65536)):
                output.extend(data)
            loop.remove_reader(pipe)
            if len(output) > MAX_OUTPUT_BYTES:
                done.set()

    feeder, _ = await loop.connect_write_pipe(asyncio.Protocol, process.stdin)
    deadline, trouble = loop.time() + TIME_LIMIT_SECONDS, ""
    try:
        feeder.write(job)
        loop.add_reader(pipe, read)
        loop.add_reader(ended, done.set)
        while not done.is_set() and not trouble:
            try:
                await asyncio.wait_for(done.wait(), _LOOK_EVERY_SECONDS)
            except TimeoutError:
                late = loop.time() > deadline
                trouble = f"it ran for more than {TIME_LIMIT_SECONDS} s" if late else excess(process.pid)
    finally:
        end_session(process.pid)
        read()
        for descriptor in (pipe, ended):
            loop.remove_reader(descriptor)
        os.close(ended)
        feeder.close()
        process.stdout.close()
        code = process.wait()
    if len(output) > MAX_OUTPUT_BYTES:
        trouble = f"it printed more than {MAX_OUTPUT_BYTES // _MB} MB"
    ending = f"Stopped: {trouble}." if trouble else f"Exit status {code}." if code else ""
    return Ran(output.decode(errors="replace"), ending)


async def _remove(scratch: Path) -> None:
    try:
        scratch.rmdir()
    except OSError:
        # Unlike shutil, these cope with any depth and any modes.
        script = 'chmod -R u+rwX -- "$0"; rm -rf -- "$0"'
        await asyncio.to_thread(
            lambda: subprocess.run(
                ["/bin/sh", "-c", script, scratch], env={"PATH": os.defpath}, capture_output=True
            )
        )


def diagnose(home: Home) -> list[Finding]:
    sandbox = Sandbox(home)
    asyncio.run(sandbox.find_means())
    return [sandbox.finding()]
