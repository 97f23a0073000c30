"""Changing the owner's files for them, with their comments and other lines kept."""

import re
import tomllib
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import tomlkit

from shelldon_contracts.errors import OwnerError
from shelldon_contracts.files import read_text, write_atomically
from shelldon_contracts.home import Home

from .checking import read_toml


@contextmanager
def editing_config(home: Home) -> Iterator[tomlkit.TOMLDocument]:
    read_toml(home.config)  # For its errors, which are plainer than tomlkit's.
    document = tomlkit.parse(read_text(home.config))
    yield document
    if not _reads_as(text := tomlkit.dumps(document), document.unwrap()):
        raise OwnerError(
            f"That change would disturb other lines of {home.config}, so it was not made. "
            "Make it by hand, or use [headings] there in place of dotted keys."
        )
    write_atomically(home.config, text.encode())


def _reads_as(text: str, meant: dict[str, Any]) -> bool:
    """tomlkit can put a new heading above dotted keys, which then fall under it."""
    try:
        return _values(tomllib.loads(text)) == _values(meant)
    except tomllib.TOMLDecodeError:
        return False


def _values(table: dict[str, Any]) -> dict[str, Any]:
    """Without empty tables, of which tomlkit leaves some unwritten."""
    inner = {key: _values(value) if isinstance(value, dict) else value for key, value in table.items()}
    return {key: value for key, value in inner.items() if value != {}}


def store_secret(home: Home, name: str, value: str) -> None:
    assignment = re.compile(rf"\s*(export\s+)?{re.escape(name)}\s*=")
    others = [line for line in read_text(home.secrets).splitlines() if not assignment.match(line)]
    escaped = value.replace("\\", "\\\\").replace("'", "\\'")
    write_atomically(home.secrets, "\n".join([*others, f"{name}='{escaped}'", ""]).encode())
