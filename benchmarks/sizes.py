"""Messages, replies, files and tool results, from their usual size to past their limit, through Telegram.

Each of the pet's processes is held to 400 MB of address space, and each exchange to 45 s.
"""

import re
import resource
import statistics
from itertools import islice
from pathlib import Path

from fake_telegram import FakeTelegram
from harness import calling, until
from rig import made_up_sentences, milliseconds, new_pet

sentences = made_up_sentences(3)


def prose(size):
    return ". ".join(islice(sentences, size // 50 + 1))[:size]


def message(size):
    return lambda text=prose(size): telegram.ask(text)  # noqa: B008


def reply(size):
    pet.model.script(f"{prose(size)} END")

    def whole():
        before = len(telegram.sent)
        telegram.say(telegram.owner, "go on")
        with telegram.changed:
            assert telegram.changed.wait_for(
                lambda: any(m["text"].endswith(("END", "[…]")) for m in telegram.sent[before:]), 45
            )
        return telegram.sent[-1]["text"][-20:]

    return whole


def text_file(size):
    file = telegram.file(prose(size).encode(), file_name="notes.txt")
    return lambda: telegram.ask(document=file)


def picture(size):
    file = telegram.file(b"\xff\xd8\xff".ljust(size), width=800, height=600)
    return lambda: telegram.ask(photo=[file])


def tool_result(size):
    (pet.home.workspace / "big.txt").write_text(prose(size))
    pet.model.script(calling("read_file", path="big.txt"))
    return lambda: telegram.ask("read it")


SIZES = {
    message: (400, 4000, 40_000, 1_000_000),
    reply: (400, 4000, 40_000, 1_000_000),
    text_file: (9000, 90_000, 4_000_000, 50_000_000),
    picture: (200_000, 2_000_000, 5_000_000, 50_000_000),
    tool_result: (1600, 16_000, 160_000, 16_000_000),
}

PAST_THE_LIMIT = {message: "too long", reply: "[…]", text_file: "5 MB", picture: "5 MB", tool_result: ""}

with new_pet() as pet, FakeTelegram() as telegram:
    telegram.attach_to(pet)
    pet.configure(f"[brain]\ndaily_cap_tokens = 1_000_000_000\n{telegram.table()}", "vision = true")
    pet.before_exec = lambda: resource.setrlimit(resource.RLIMIT_AS, (400 << 20, 400 << 20))
    pet.start()
    telegram.ask("hello")
    for kind, sizes in SIZES.items():
        for size in sizes:
            times, said = [], []
            for _ in range(3):
                exchange = kind(size)
                times.append(milliseconds(lambda: said.append(exchange())))  # noqa: B023
                until(lambda: not pet.query("status")["unsent_replies"])
            print(
                f"{kind.__name__:<12}{size:>11,} bytes {statistics.median(times):>7.0f} ms  {said[0][:70]!r}"
            )
        words = PAST_THE_LIMIT[kind]
        assert words in said[0] if words else len(pet.model.requests[-1].tool_results[-1]) <= 16_000
    peaks = (re.search(r"VmHWM:\s+(\d+)", Path(f"/proc/{pid}/status").read_text())[1] for pid in pet.pids())
    print("peak RSS of each process (MB):", *(int(peak) // 1024 for peak in peaks))
    assert not re.search("restarting|ERROR", pet.log()), pet.log()
