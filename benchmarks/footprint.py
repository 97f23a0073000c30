"""The whole pet from outside, with Telegram on, beside nanobot. `--alone` leaves nanobot out."""

import fcntl
import os
import re
import socket
import statistics
import struct
import subprocess
import sys
import tempfile
import time
from contextlib import contextmanager, suppress
from itertools import count
from pathlib import Path

import nanobot_peer
from fake_telegram import BOT, FakeTelegram
from harness import BIN, Pet
from rig import SMALL_TALK, cpu_ms_of

from shelldon_contracts.testing import ModelServer, Reply

TURNS, IDLE_SECONDS, STARTS = 60, 20, 5
WORDS = "Oh, that is lovely to hear. I have been watching the dust settle all day, and it was grand"
TARGETS = {
    "memory, idle (MB)": 0.5,
    "memory, in a turn (MB)": 0.55,
    "start to first reply (ms)": 0.5,
    "message to whole reply (ms)": 0.1,
    "CPU per turn (ms)": 0.27,
    "first text of a 3 s reply (ms)": 0.4,
    "written per turn (KB)": 0.25,
    "request (KB)": 0.22,
}
AT_MOST = {"new in a request (KB)": 1, "idle wake-ups a second": 0.5}


class Telegram(FakeTelegram):
    """It also takes the edits and reactions that nanobot makes."""

    def answer(self, method, arguments):
        if method == "editMessageText":
            chat = {"id": int(self.owner), "type": "private"}
            return {"message_id": 1, "date": 1, "chat": chat, "from": BOT, "text": arguments["text"]}
        return method in ("setMessageReaction", "deleteMessage") or super().answer(method, arguments)

    def time_of(self, words, since, methods=("sendMessage", "editMessageText")):
        deadline = time.monotonic() + 60
        while time.monotonic() < deadline:
            for method, arguments in self.calls[since:]:
                if method in methods and words in arguments.get("text", ""):
                    return arguments["at"]
            with self.changed:
                self.changed.wait(0.02)
        raise TimeoutError(words)


def our_set_up(folder, model, telegram, api):
    pet = Pet(folder, model)
    telegram.attach_to(pet)
    pet.configure(telegram.table(), 'key = "DEN_KEY"\nprice = {input = 0.1, output = 0.5}', api)
    pet.home.secrets.write_text(f"{pet.home.secrets.read_text()}DEN_KEY=bench-key\n")
    return [BIN / "shelldon", "run"], pet.env


def family(pid):
    found = [pid]
    for each in found:
        with suppress(OSError):
            for children in Path(f"/proc/{each}/task").glob("*/children"):
                found += map(int, children.read_text().split())
    return found


def total(pid, file, field):
    amount = 0
    for path in (path for each in family(pid) for path in Path(f"/proc/{each}").glob(file)):
        with suppress(OSError, TypeError):
            amount += int(re.search(rf"^{field}:\s+(\d+)", path.read_text(), re.MULTILINE)[1])
    return amount


def new_bytes(earlier, later):
    """Past the start that they share, in the order in which a provider's cache reads them."""
    texts = [repr([each.body.get("tools"), each.system, each.messages]).encode() for each in (earlier, later)]
    return len(texts[1]) - len(os.path.commonprefix(texts))  # noqa: RUF071


def measure(set_up, api):
    figures, numbers = {}, count()
    # Not in /tmp, which may be RAM.
    with (
        tempfile.TemporaryDirectory(dir="/var/tmp") as folder,
        ModelServer() as model,
        Telegram() as telegram,
    ):
        command, environment = set_up(Path(folder), model, telegram, api)

        def say(text, **manner):
            mark = chr(0x4E00 + next(numbers))  # One character, so that the very first piece holds its own.
            model.default = Reply(f"{mark} {WORDS} {mark}!", pieces=26, **manner)
            since, began = len(telegram.calls), time.perf_counter()
            telegram.say(telegram.owner, text)
            return f"{mark}!", since, began

        def exchange(text):
            mark, since, began = say(text)
            return (telegram.time_of(mark, since) - began) * 1000

        @contextmanager
        def running():
            mark, since, began = say("hello")
            with subprocess.Popen(
                command, env=environment, cwd=folder, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL
            ) as process:
                try:
                    starts.append((telegram.time_of(mark, since) - began) * 1000)
                    time.sleep(1)
                    yield process.pid
                finally:
                    process.terminate()

        starts = []
        for _ in range(STARTS):
            with running():
                pass
        with running() as pid:
            figures["start to first reply (ms)"] = statistics.median(starts[1:])
            cpu, written, asked, times = (
                cpu_ms_of(family(pid)),
                total(pid, "io", "write_bytes"),
                len(model.requests),
                [],
            )
            for number in range(TURNS):
                times.append(exchange(SMALL_TALK[number % len(SMALL_TALK)]))
                time.sleep(0.05)
            figures["message to whole reply (ms)"] = statistics.median(times)
            figures["CPU per turn (ms)"] = (cpu_ms_of(family(pid)) - cpu) / TURNS
            figures["written per turn (KB)"] = (total(pid, "io", "write_bytes") - written) / TURNS / 1024
            requests = model.requests[asked:]
            figures["request (KB)"] = statistics.mean(len(each.raw) for each in requests) / 1024
            figures["new in a request (KB)"] = statistics.mean(map(new_bytes, requests, requests[1:])) / 1024
            firsts, sizes = [], []
            for _ in range(3):
                time.sleep(1)
                mark, since, began = say("Tell me more.", delay=3 / 28)
                firsts.append(
                    telegram.time_of(mark[0], since, ("sendMessage", "editMessageText", "sendMessageDraft"))
                    - began
                )
                time.sleep(1)
                sizes.append(total(pid, "smaps_rollup", "Pss") / 1024)
                telegram.time_of(mark, since)
            figures["first text of a 3 s reply (ms)"] = statistics.median(firsts) * 1000
            figures["memory, in a turn (MB)"] = statistics.median(sizes)
            time.sleep(3)
            wakes = total(pid, "task/*/status", "voluntary_ctxt_switches")
            time.sleep(IDLE_SECONDS)
            figures["idle wake-ups a second"] = (
                total(pid, "task/*/status", "voluntary_ctxt_switches") - wakes
            ) / IDLE_SECONDS
            figures["memory, idle (MB)"] = total(pid, "smaps_rollup", "Pss") / 1024
            if set_up is our_set_up:
                titles = {Path(f"/proc/{p}/cmdline").read_text().strip("\0 "): p for p in family(pid)}
                own = {
                    title: re.search(r"Pss: +(\d+)", Path(f"/proc/{p}/smaps_rollup").read_text())[1]
                    for title, p in titles.items()
                }
                print(
                    ", ".join(
                        f"{title.removeprefix('shelldon ')} {int(kb) / 1024:.1f}" for title, kb in own.items()
                    )
                )
    return figures


def report(api, ours, theirs):
    print(f"{api + ' format':<34}{'ours':>8}{'nanobot':>9}{'ratio':>7}{'target':>8}")
    for name, target in (TARGETS | AT_MOST).items():
        if api == "anthropic":
            target = 0.7 if name.startswith("memory") else None
        line = f"  {name:<32}{ours[name]:>8.2f}"
        if theirs:
            ratio = ours[name] / theirs[name]
            line += f"{theirs[name]:>9.1f}{ratio:>7.2f}"
            if target:
                line += f"{target:>7}{'x' * (name in TARGETS):1}" + "  MISSED" * (
                    (ratio if name in TARGETS else ours[name]) > target
                )
        print(line)


def main(*options):
    if "--inside" not in options:
        if "--alone" not in options:
            nanobot_peer.install()
        # nanobot calls out by default, so both run where there is only loopback.
        os.execvp(
            "unshare", ["unshare", "--net", "--map-root-user", sys.executable, __file__, "--inside", *options]
        )
    with socket.socket() as probe:
        fcntl.ioctl(probe, 0x8914, struct.pack("16sH22x", b"lo", 1))  # SIOCSIFFLAGS: up
    for api in [api for api in ("openai", "anthropic") if api in options] or ["openai", "anthropic"]:
        report(
            api, measure(our_set_up, api), None if "--alone" in options else measure(nanobot_peer.set_up, api)
        )


if __name__ == "__main__":
    main(*sys.argv[1:])
