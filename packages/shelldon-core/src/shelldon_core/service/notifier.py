"""Telling systemd that the pet is up, and still is. The supervisor does this, and no other process can."""

import math
import os
import socket
from contextlib import suppress

from shelldon_contracts.bus.envelope import Actor
from shelldon_contracts.bus.sockets import dial, socket_folder
from shelldon_contracts.home import Home
from shelldon_contracts.runtime.environment import SERVICE_VARIABLES

_LOOK_AGAIN_SECONDS = 0.2


class Notifier:
    """The watchdog is fed only while core listens. A core that hangs is the supervisor's to replace."""

    def __init__(self, home: Home) -> None:
        """Takes systemd's variables out of the environment, so make this before the first fork."""
        address, microseconds, pid = (os.environ.pop(name, "") for name in SERVICE_VARIABLES)
        self._address = "\0" + address[1:] if address.startswith("@") else address
        watched = microseconds.isdecimal() and pid in ("", str(os.getpid()))
        self._period = (watched and int(microseconds) / 3e6) or math.inf
        self._control = socket_folder(home, Actor.CONTROL)
        self._news = "READY=1"
        self.check_at = 0.0 if address else math.inf

    def check(self, now: float) -> None:
        if self._core_listens() and self.say(self._news):
            self._news, self.check_at = "WATCHDOG=1", now + self._period
        else:
            self.check_at = now + _LOOK_AGAIN_SECONDS

    def say(self, news: str) -> bool:
        """False if it is worth saying again."""
        try:
            if self._address:
                with socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM) as line:
                    line.sendto(news.encode(), socket.MSG_DONTWAIT, self._address)
        except OSError as error:
            return not isinstance(error, BlockingIOError)
        return True

    def _core_listens(self) -> bool:
        with suppress(OSError):
            if connection := dial(self._control):
                connection.close()
                return True
        return False
