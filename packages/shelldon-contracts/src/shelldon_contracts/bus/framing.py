"""Frames: a 4-byte big-endian length, then a MessagePack Envelope. Nothing here touches a socket."""

import msgspec

from .envelope import SCHEMA_VERSION, Actor, Envelope

MAX_FRAME_BYTES = 8 * 1024 * 1024
_LENGTH_BYTES = 4

_PACKAGES = {Actor.CORE: "shelldon-core", Actor.BROKER: "shelldon-broker", Actor.WORKER: "shelldon-worker"}


class ProtocolError(Exception):
    """The other end broke the wire's rules, or says that this end did."""


class _Preamble(msgspec.Struct):
    """The fields that every schema version keeps."""

    v: int
    src: str = ""


_encode = msgspec.msgpack.Encoder().encode
_decode_preamble = msgspec.msgpack.Decoder(_Preamble).decode
_decode_envelope = msgspec.msgpack.Decoder(Envelope).decode


def encode_frame(envelope: Envelope) -> bytes:
    payload = _encode(envelope)
    _check_size(len(payload))
    return len(payload).to_bytes(_LENGTH_BYTES) + payload


class FrameDecoder:
    """Turns a byte stream, cut anywhere, back into envelopes."""

    def __init__(self, reader: Actor) -> None:
        self._reader = reader
        self._buffer = bytearray()

    @property
    def mid_frame(self) -> bool:
        return bool(self._buffer)

    def feed(self, data: bytes) -> None:
        self._buffer += data

    def next_envelope(self) -> Envelope | None:
        """The next whole envelope, or None if more bytes are needed."""
        if len(self._buffer) < _LENGTH_BYTES:
            return None
        size = int.from_bytes(self._buffer[:_LENGTH_BYTES])
        _check_size(size)
        end = _LENGTH_BYTES + size
        if len(self._buffer) < end:
            return None
        payload = self._buffer[_LENGTH_BYTES:end]
        del self._buffer[:end]
        try:
            self._check_version(_decode_preamble(payload))
            return _decode_envelope(payload)
        except (msgspec.DecodeError, UnicodeDecodeError, RecursionError, OverflowError) as error:
            raise ProtocolError(f"not a valid envelope: {error}") from None

    def _check_version(self, theirs: _Preamble) -> None:
        if theirs.v == SCHEMA_VERSION:
            return
        older = theirs.src if theirs.v < SCHEMA_VERSION else self._reader
        package = next((name for actor, name in _PACKAGES.items() if actor == older), "shelldon-contracts")
        raise ProtocolError(
            f"{theirs.src[:20]} speaks schema version {theirs.v} and {self._reader} speaks "
            f"{SCHEMA_VERSION}: upgrade {package}"
        )


def _check_size(size: int) -> None:
    if size > MAX_FRAME_BYTES:
        raise ProtocolError(f"a frame of {size} bytes is over the limit of {MAX_FRAME_BYTES}")
