"""The line protocol of pisugar-server. Only `get` is ever sent: other commands can run a shell as root."""

import asyncio
import math
from collections.abc import AsyncIterator, Awaitable, Callable
from contextlib import asynccontextmanager, closing, suppress

from shelldon_contracts import BatteryChanged, NeedsSetup

from ..devices import Gesture, Unavailable

USUAL_ADDRESSES = ("/tmp/pisugar-server.sock", "127.0.0.1:8423")
"""The port is for a service whose /tmp is private."""
PATIENCE_SECONDS = 10.0
_GESTURES: dict[str, Gesture] = {"single": "tap", "double": "double-tap", "long": "hold"}
_REFUSALS = ("Invalid request", "error:")
_START_IT = "Run `sudo systemctl restart pisugar-server`, or set `address` under [plugins.pisugar]."

OnGesture = Callable[[Gesture], Awaitable[None]]


def parse_address(address: str) -> str | tuple[str, int]:
    if address.startswith("/"):
        return address
    host, _, port = address.rpartition(":")
    if host and port.isdecimal() and 0 < int(port) < 2**16:
        return host.strip("[]"), int(port)
    raise NeedsSetup(f"plugins.pisugar.address: write it as in {' or '.join(USUAL_ADDRESSES)}.")


@asynccontextmanager
async def connect(address: str, on_gesture: OnGesture) -> AsyncIterator["Client"]:
    reader, writer = await _dial((address,) if address else USUAL_ADDRESSES)
    with closing(writer):
        yield Client(reader, writer, on_gesture)


async def _dial(addresses: tuple[str, ...]) -> tuple[asyncio.StreamReader, asyncio.StreamWriter]:
    for place in map(parse_address, addresses):
        with suppress(OSError, ValueError):
            async with asyncio.timeout(PATIENCE_SECONDS):
                if isinstance(place, str):
                    return await asyncio.open_unix_connection(place)
                return await asyncio.open_connection(*place)
    raise Unavailable(f"No pisugar-server answers at {' or '.join(addresses)}.", _START_IT)


class Client:
    def __init__(self, reader: asyncio.StreamReader, writer: asyncio.StreamWriter, on_gesture: OnGesture):
        self._reader, self._writer, self._on_gesture = reader, writer, on_gesture

    async def battery(self) -> BatteryChanged:
        value, percent = await self._get("battery"), math.nan
        with suppress(ValueError):
            percent = float(value)
        if not 0 <= percent < 110:
            raise Unavailable(
                f"pisugar-server cannot read the battery (it says {value[:80]!r}).",
                "Check that the board is seated, that I2C is on, and that the server has the right model.",
            )
        # Older boards know only whether they are charging.
        plugged = await self._get("battery_power_plugged") == "true"
        return BatteryChanged(
            min(round(percent), 100), plugged or await self._get("battery_charging") == "true"
        )

    async def listen(self, seconds: float) -> None:
        """For the button alone."""
        with suppress(TimeoutError):
            async with asyncio.timeout(seconds):
                while True:
                    await self._next_line()

    async def _get(self, name: str) -> str:
        """The value, or the words of a refusal."""
        self._writer.write(f"get {name}\n".encode())
        try:
            async with asyncio.timeout(PATIENCE_SECONDS):
                while not (line := await self._next_line()).startswith((f"{name}:", *_REFUSALS)):
                    pass
        except TimeoutError:
            raise Unavailable("pisugar-server has stopped answering.", _START_IT) from None
        return line.removeprefix(f"{name}:").strip()

    async def _next_line(self) -> str:
        """Presses come unasked, even between a request and its reply."""
        try:
            line = (await self._reader.readuntil()).decode(errors="replace").rstrip()
        except (OSError, EOFError, asyncio.LimitOverrunError):
            raise Unavailable("The connection to pisugar-server broke.", _START_IT) from None
        if line in _GESTURES:
            await self._on_gesture(_GESTURES[line])
        return line
