"""Reading and writing in `workspace/`. The kernel resolves each path, and will not leave that folder."""

import codecs
import errno
import json
import os
import stat
import struct
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from functools import partial
from pathlib import Path, PurePath

from shelldon_contracts.bus.envelope import new_id
from shelldon_contracts.confinement.kernel import syscall
from shelldon_contracts.text import encodable

from .tool import Arguments, Tool, ToolError, spec_of

_OPENAT2, _RESOLVE_BENEATH = 437, 0x08
_PAGE_BYTES = 15_000
_MAX_LISTED = 300


class Workspace:
    def __init__(self, root: Path) -> None:
        self._root = root

    def tools(self) -> list[Tool]:
        reading = "Read a text file in your workspace, or list a folder ('.')."
        return [
            Tool(spec_of("read_file", reading, "path", offset="integer"), self._read),
            Tool(
                spec_of("write_file", "Write a file in your workspace.", "path", "content"),
                self._write,
                gated=True,
                vet=self._vet,
            ),
        ]

    async def _read(self, arguments: Arguments) -> str:
        offset = min(max(arguments.get("offset", 0), 0), 2**62)
        with _plain_errors(), self._opened(self._relative(arguments["path"]), os.O_NONBLOCK) as descriptor:
            facts = os.fstat(descriptor)
            if stat.S_ISDIR(facts.st_mode):
                return _listing(descriptor, offset)
            if not stat.S_ISREG(facts.st_mode):
                raise ToolError("That is not a plain file.")
            encoding = json.detect_encoding(os.pread(descriptor, 4, 0))
            data = os.pread(descriptor, _PAGE_BYTES, offset)
        if offset and encoding == "utf-16":  # Its mark is on the first page.
            encoding = "utf-16-le"
        decoder = codecs.getincrementaldecoder(encoding)("replace")
        text = decoder.decode(data, final=offset + len(data) >= facts.st_size)
        if "\0" in text:
            raise ToolError(f"That is not text ({facts.st_size:,} bytes). Look at it with run_python.")
        end = offset + len(data) - len(decoder.getstate()[0])
        return text + f"\n[{facts.st_size:,} bytes in all. Go on with offset={end}.]" * (end < facts.st_size)

    async def _vet(self, arguments: Arguments) -> None:
        path = self._relative(arguments["path"])
        with _plain_errors(), suppress(FileNotFoundError), self._opened(path, os.O_PATH) as descriptor:
            if stat.S_ISDIR(os.fstat(descriptor).st_mode):
                raise ToolError("That is a folder. Name a file.")

    async def _write(self, arguments: Arguments) -> str:
        path, data = self._relative(arguments["path"]), arguments["content"].encode()
        with _plain_errors():
            for folder in [*reversed(path.parents)][1:]:
                with self._opened(folder.parent, os.O_PATH) as parent, suppress(FileExistsError):
                    os.mkdir(folder.name, dir_fd=parent)
            with self._opened(path.parent, os.O_DIRECTORY) as parent:
                draft = f".{new_id()}.new"
                try:
                    with open(draft, "xb", opener=partial(os.open, mode=0o600, dir_fd=parent)) as file:
                        file.write(data)
                        file.flush()
                        os.fsync(file.fileno())
                    os.rename(draft, path.name, src_dir_fd=parent, dst_dir_fd=parent)
                    os.fsync(parent)
                finally:
                    with suppress(FileNotFoundError):
                        os.unlink(draft, dir_fd=parent)
        return f"Wrote {len(data):,} bytes to {path}."

    def _relative(self, written: str) -> PurePath:
        if "\0" in written:
            raise ToolError("A path cannot hold a NUL.")
        path = PurePath(written)
        if path.is_relative_to(self._root):
            return path.relative_to(self._root)
        if path.parts[:1] == ("workspace",) and not (self._root / "workspace").exists():
            return path.relative_to("workspace")
        return path

    @contextmanager
    def _opened(self, path: PurePath, flags: int) -> Iterator[int]:
        with ExitStack() as stack:
            stack.callback(os.close, root := os.open(self._root, os.O_PATH))
            how = struct.pack("QQQ", flags | os.O_CLOEXEC, 0, _RESOLVE_BENEATH)
            stack.callback(os.close, descriptor := syscall(_OPENAT2, root, bytes(path), how, len(how)))
            yield descriptor


@contextmanager
def _plain_errors() -> Iterator[None]:
    try:
        yield
    except OSError as error:
        outside = error.errno == errno.EXDEV
        raise ToolError("That is outside your workspace." if outside else f"{error.strerror}.") from None


def _listing(folder: int, offset: int) -> str:
    with os.scandir(folder) as found:
        entries = sorted(found, key=lambda entry: entry.name)
    lines = [
        f"{entry.name}/"
        if entry.is_dir(follow_symlinks=False)
        else f"{entry.name} ({entry.stat(follow_symlinks=False).st_size:,} bytes)"
        for entry in entries[offset : offset + _MAX_LISTED]
    ]
    if len(entries) > offset + _MAX_LISTED:
        lines.append(f"[{len(entries):,} in all. Go on with offset={offset + _MAX_LISTED}.]")
    return encodable("\n".join(lines)) or "The folder is empty."
