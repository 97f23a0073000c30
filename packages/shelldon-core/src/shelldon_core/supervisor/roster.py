"""How core and the supervisor speak of the actors that come and go: hosts of plugins, and the display."""

import os
import signal
from contextlib import suppress

import msgspec
from msgspec import Struct

from ..memory_file import MemoryFile


class Obituary(Struct, frozen=True):
    role: str
    exit_code: int
    """Negative for a signal."""
    note: str
    last_words: str


class Roster:
    """Made by the supervisor, and inherited by core."""

    def __init__(self) -> None:
        self.wanted = MemoryFile(os.memfd_create("shelldon-roster"), dict[str, str])
        """For each role, a token; a new token restarts it."""
        self.wanted.write({})
        self.news, self._newsdesk = os.pipe2(os.O_NONBLOCK)
        self._supervisor = os.getpid()

    def want(self, roles: dict[str, str]) -> None:
        if roles != self.wanted.read():
            self.wanted.write(roles)
            os.kill(self._supervisor, signal.SIGUSR1)

    def announce(self, obituary: Obituary) -> None:
        with suppress(BlockingIOError):
            os.write(self._newsdesk, msgspec.json.encode(obituary) + b"\n")

    def obituaries(self) -> list[Obituary]:
        with suppress(BlockingIOError, msgspec.DecodeError):
            return msgspec.json.Decoder(Obituary).decode_lines(os.read(self.news, 1024 * 1024))
        return []
