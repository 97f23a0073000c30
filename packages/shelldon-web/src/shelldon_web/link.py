"""The token, and the link that carries it."""

import fcntl
import os
import re
import secrets
import socket
from ipaddress import ip_address
from pathlib import Path

from .settings import Settings


def token_in(folder: Path) -> str:
    """Made on first use, by the plugin or its set-up, whichever comes first. A damaged one is replaced."""
    with os.fdopen(os.open(folder / "token", os.O_RDWR | os.O_CREAT, 0o600), "r+b") as file:
        fcntl.flock(file, fcntl.LOCK_EX)
        os.fchmod(file.fileno(), 0o600)
        if not re.fullmatch(rb"[\w-]{43}", token := file.read(100).strip()):
            file.seek(0)
            file.truncate()
            file.write(token := secrets.token_urlsafe(32).encode())
            file.flush()
            os.fsync(file.fileno())
        return token.decode()


def own_names() -> list[str]:
    name = socket.gethostname().lower()
    return [f"{name.partition('.')[0]}.local", name]


def link_to(settings: Settings, token: str) -> str:
    address = ip_address(settings.address)
    if address.is_unspecified:
        host = (settings.names or own_names())[0]
    else:
        host = f"[{address}]" if address.version == 6 else str(address)
    return f"http://{host}:{settings.port}/?token={token}"
