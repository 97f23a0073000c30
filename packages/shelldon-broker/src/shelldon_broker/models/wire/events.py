"""Cutting a stream's bytes into the data of its server-sent events."""

from ..faults import Fault, Kind

MAX_STREAM_BYTES = 32 * 1024 * 1024
MAX_EVENT_BYTES = 2 * 1024 * 1024
_START_BYTES = 2048


class EventSplitter:
    """Comments are dropped. A body that is plain JSON, and no stream, counts as one event."""

    def __init__(self) -> None:
        self.start = b""
        """The body's first bytes, to show if it makes no sense."""
        self._total = 0
        self._unended = b""

    def feed(self, data: bytes) -> list[bytes]:
        self._total += len(data)
        if len(self.start) < _START_BYTES:
            self.start = (self.start + data[:_START_BYTES]).lstrip()
        self._unended += data
        if self._total > MAX_STREAM_BYTES or len(self._unended) > MAX_EVENT_BYTES:
            raise Fault(Kind.GARBLED, "the reply is too large")
        if self._is_json:
            return []
        *events, self._unended = self._unended.replace(b"\r\n", b"\n").split(b"\n\n")
        return [data for event in events if (data := _data_of(event))]

    def finish(self) -> list[bytes]:
        # Gemini wraps an error in a list.
        last = self._unended.strip().removeprefix(b"[").removesuffix(b"]") if self._is_json else None
        return [data] if (data := last or _data_of(self._unended)) else []

    @property
    def _is_json(self) -> bool:
        return self.start.startswith((b"{", b"["))


def _data_of(event: bytes) -> bytes:
    return b"\n".join([line[5:] for line in event.split(b"\n") if line.startswith(b"data:")]).strip()
