"""Reaching and serving the hub's sockets: one per role and channel, in a folder of its own."""

import os
import socket
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from ..home import Home
from .envelope import Actor

_SOCKET_NAME = "socket"


def socket_folder(home: Home, actor: Actor, channel: str = "") -> Path:
    return home.run / "bus" / (f"{actor}.{channel}" if channel else actor)


@contextmanager
def _short_path(folder: Path) -> Iterator[str]:
    # A socket's path may hold 107 bytes, and a home's may be longer.
    descriptor = os.open(folder, os.O_PATH | os.O_DIRECTORY)
    try:
        yield f"/proc/self/fd/{descriptor}/{_SOCKET_NAME}"
    finally:
        os.close(descriptor)


def listen(folder: Path) -> socket.socket:
    folder.mkdir(mode=0o700, parents=True, exist_ok=True)
    (folder / _SOCKET_NAME).unlink(missing_ok=True)
    server = socket.socket(socket.AF_UNIX)
    with _short_path(folder) as path:
        server.bind(path)
    server.listen()
    return server


def dial(folder: Path) -> socket.socket | None:
    """Connect, or return None if the hub is not there."""
    client = socket.socket(socket.AF_UNIX)
    client.setblocking(False)
    try:
        with _short_path(folder) as path:
            client.connect(path)
    except (FileNotFoundError, ConnectionRefusedError, BlockingIOError):
        client.close()
        return None
    client.setblocking(True)
    return client


def dial_here() -> socket.socket:
    """Connect to the socket in the working directory, which takes no `/proc`."""
    client = socket.socket(socket.AF_UNIX)
    client.connect(_SOCKET_NAME)
    return client


def redial_delays() -> Iterator[float]:
    """Quick while core is starting, and slow if it stays away."""
    delay = 0.005
    while True:
        yield delay
        delay = min(delay * 1.2, 2.0)
