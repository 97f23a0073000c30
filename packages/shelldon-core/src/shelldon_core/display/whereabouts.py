"""How to find this machine, for an owner who has only its panel to go by."""

import fcntl
import socket
from contextlib import suppress
from pathlib import Path

from shelldon_contracts.runtime.logs import redact
from shelldon_contracts.text import printable

_SIOCGIFADDR = 0x8915


def with_whereabouts(cause: str) -> str:
    """They go first, since a long cause is cut short."""
    words = " ".join(printable(redact(cause)).split())
    return f"{socket.gethostname()} {_address() or '(no network)'}\n{words}"


def _address() -> str:
    """Of the interface with the default route, or else of any that has a route."""
    with suppress(OSError), socket.socket(socket.AF_INET, socket.SOCK_DGRAM) as asker:
        routes = [line.split() for line in Path("/proc/net/route").read_text().splitlines()[1:]]
        for interface, *_ in sorted(routes, key=lambda route: (route[1] != "00000000", int(route[6]))):
            with suppress(OSError):
                answer = fcntl.ioctl(asker, _SIOCGIFADDR, interface.encode().ljust(40, b"\0"))
                return socket.inet_ntoa(answer[20:24])
    return ""
