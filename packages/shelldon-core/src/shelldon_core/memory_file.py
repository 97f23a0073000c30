"""A value in a file in RAM, which the supervisor keeps open across its children's restarts."""

import fcntl
import os
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Generic, TypeVar

import msgspec

Value = TypeVar("Value")


class MemoryFile(Generic[Value]):
    def __init__(self, descriptor: int, kind: type[Value]) -> None:
        self.descriptor = descriptor
        self._kind = kind

    def read(self) -> Value:
        with self._locked():
            size = int.from_bytes(os.pread(self.descriptor, 4, 0))
            return msgspec.json.decode(os.pread(self.descriptor, size, 4), type=self._kind)

    def write(self, value: Value) -> None:
        data = msgspec.json.encode(value)
        with self._locked():
            os.pwrite(self.descriptor, len(data).to_bytes(4) + data, 0)

    @contextmanager
    def _locked(self) -> Iterator[None]:
        fcntl.lockf(self.descriptor, fcntl.LOCK_EX)
        try:
            yield
        finally:
            fcntl.lockf(self.descriptor, fcntl.LOCK_UN)
