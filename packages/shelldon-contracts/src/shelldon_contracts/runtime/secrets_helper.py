"""The short-lived process that sees every secret: `python -m … HOME NAME…` prints the named ones."""

import io
import json
import sys
from pathlib import Path

from dotenv.parser import parse_stream

from ..errors import OwnerError
from ..files import read_text
from ..home import Home
from .environment import original_environment

# Quotes and invisible characters that come along with a paste.
_PADDING = " \t\r\n\"'“”‘’\u00a0\u200b\ufeff"


def tidy_secret(value: str) -> str:
    return value.strip(_PADDING)


def _read_secrets_file(path: Path) -> dict[str, str]:
    secrets = {}
    for binding in parse_stream(io.StringIO(read_text(path))):
        if binding.error or (binding.key and binding.value is None):
            text = binding.original.string
            line = binding.original.line + text[: len(text) - len(text.lstrip())].count("\n")
            raise OwnerError(f"{path}, line {line}: this is not NAME=value. Mend the line, or its quotes.")
        if binding.key and binding.value:
            secrets[binding.key] = binding.value
    return secrets


def _main(root: str, *names: str) -> None:
    try:
        known = original_environment() | _read_secrets_file(Home(Path(root)).secrets)
    except OwnerError as error:
        sys.exit(str(error))
    json.dump({name: value for name in names if (value := tidy_secret(known.get(name, "")))}, sys.stdout)


if __name__ == "__main__":
    _main(*sys.argv[1:])
