"""A stand-in for pisugar-server, with each known version's ways, on an address of the test's own."""

import socket
import socketserver
import tempfile
import threading
from contextlib import suppress
from pathlib import Path

VERSIONS = ("1.7", "2.2", "2.3.3", "head")
_USAGE = (
    "error: unrecognized subcommand\n\nUsage: get <COMMAND>\n\nCommands:\n  battery\n  single\n\n"
    "For more information, try '--help'."
)


class PiSugarServer:
    """Set `percent` and `plugged_in`. Text as the percent is sent as it is, and None is a lost board."""

    def __init__(self, version="2.3.3", *, tcp=False, old_board=False):
        self.percent, self.plugged_in = 80.0, False
        self.silent = False
        self.taps_before_reply = []
        self.requests = []
        self._polls, self._replying = 0, threading.Lock()
        self._version, self._old_board = version, old_board
        self._folder = tempfile.TemporaryDirectory(prefix="sugar-")
        self._place = ("127.0.0.1", 0) if tcp else f"{self._folder.name}/server.sock"
        self._clients = []
        self._server = None

    @property
    def address(self):
        return self._place if isinstance(self._place, str) else "{}:{}".format(*self._place)

    @property
    def polls(self):
        """Those whose last reply has been sent."""
        with self._replying:
            return self._polls

    def __enter__(self):
        return self.start()

    def __exit__(self, *_):
        self.stop()
        self._folder.cleanup()

    def start(self):
        class Server(socketserver.ThreadingTCPServer):
            address_family = socket.AF_UNIX if isinstance(self._place, str) else socket.AF_INET
            allow_reuse_address = daemon_threads = True

        self._server = Server(self._place, lambda connection, *_: self._serve(connection))
        self._place = self._server.server_address
        threading.Thread(target=self._server.serve_forever, args=(0.02,), daemon=True).start()
        return self

    def stop(self):
        if server := self._server:
            self._server = None
            server.shutdown()
            server.server_close()
            if isinstance(self._place, str):
                Path(self._place).unlink()
            for client in list(self._clients):
                with suppress(OSError):
                    client.shutdown(socket.SHUT_RDWR)

    def tap(self, kind):
        """single, double or long."""
        self.send(f"{kind}\n{chr(10) * (self._version == '2.2')}".encode())

    def send(self, data):
        for client in list(self._clients):
            with suppress(OSError):
                client.sendall(data)

    def _serve(self, connection):
        self._clients.append(connection)
        with suppress(OSError):
            while chunk := connection.recv(4096):  # Like the real one, it does not join a split request.
                for request in chunk.decode().splitlines():
                    self.requests.append(request)
                    while self.taps_before_reply:
                        self.tap(self.taps_before_reply.pop(0))
                    if not self.silent:
                        reply = self._reply(request.removeprefix("get "))
                        with self._replying:
                            connection.sendall(f"{reply}\n".encode())
                            self._polls += "charging" in request or reply == "battery_power_plugged: true"
        self._clients.remove(connection)

    def _reply(self, name):
        values = {"battery": self.percent, "battery_charging": str(self.plugged_in).lower()}
        if not self._old_board:
            values["battery_power_plugged"] = values["battery_charging"]
            values["battery_charging"] = str(self.plugged_in and self.percent != 100).lower()
        if name not in values:
            return _USAGE if self._version == "head" else "Invalid request."
        if self.percent is None:
            return "Invalid request." if self._version == "1.7" else f"{name}: I2C not connected"
        return f"{name}: {values[name]}"
