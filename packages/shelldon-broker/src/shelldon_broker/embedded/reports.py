"""What a child tells the broker, one line of JSON each, and the child's side of telling it."""

import os
import sys
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path

import msgspec
from msgspec import Struct

from shelldon_contracts.errors import OwnerError
from shelldon_contracts.runtime.process import die_with, show_role


class Step(Struct, frozen=True, tag=True):
    text: str
    fraction: float | None = None


class Endpoint(Struct, frozen=True, tag=True):
    """Where the OpenAI adapter finds the loaded model."""

    base_url: str
    key: str


class Refusal(Struct, frozen=True, tag=True):
    message: str


Report = Step | Endpoint | Refusal
Reporter = Callable[[Report], object]


def run_as_child(main: Callable[..., None]) -> None:
    """Call `main` with a `Reporter` and the arguments that follow the broker's pid."""
    broker, *arguments = sys.argv[1:]
    die_with(int(broker))
    show_role("brain")
    with suppress(OSError):  # When memory runs out, the kernel should take this process and spare the pet.
        Path("/proc/self/oom_score_adj").write_text("1000")
    pipe = os.dup(1)
    os.dup2(2, 1)  # Libraries print too.

    def report(news: Report) -> None:
        os.write(pipe, msgspec.json.encode(news) + b"\n")

    try:
        main(report, *arguments)
    except OwnerError as error:
        report(Refusal(str(error)))
        sys.exit(1)
