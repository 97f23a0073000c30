"""Changing the owner's files for them, with their comments and other lines kept."""

import re
from collections.abc import Iterator
from contextlib import contextmanager

import tomlkit

from shelldon_contracts.files import read_text, write_atomically
from shelldon_contracts.home import Home

from .checking import read_toml


@contextmanager
def editing_config(home: Home) -> Iterator[tomlkit.TOMLDocument]:
    read_toml(home.config)  # For its errors, which are plainer than tomlkit's.
    document = tomlkit.parse(read_text(home.config))
    yield document
    write_atomically(home.config, tomlkit.dumps(document).encode())


def store_secret(home: Home, name: str, value: str) -> None:
    assignment = re.compile(rf"\s*(export\s+)?{re.escape(name)}\s*=")
    others = [line for line in read_text(home.secrets).splitlines() if not assignment.match(line)]
    escaped = value.replace("\\", "\\\\").replace("'", "\\'")
    write_atomically(home.secrets, "\n".join([*others, f"{name}='{escaped}'", ""]).encode())
