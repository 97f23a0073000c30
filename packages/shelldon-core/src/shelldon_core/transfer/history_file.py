"""History as JSON Lines: `{"role": "owner"|"pet", "text": "…", "time": "<ISO 8601>"}`."""

import io
import json
from collections.abc import Iterator
from contextlib import closing
from datetime import UTC, datetime, tzinfo
from typing import BinaryIO, Literal

import msgspec

from shelldon_contracts.errors import OwnerError
from shelldon_contracts.home import Home
from shelldon_contracts.memory.history import open_read_only

MAX_LINE_CHARS = 4_000_000
_YEARS = range(1971, 2200)
_FORM = '{"role": "owner", "text": "Hi", "time": "2027-01-02T09:30:00+01:00"}'


class _Line(msgspec.Struct):
    role: Literal["owner", "pet"]
    text: str
    time: str


def export_history(home: Home, file: BinaryIO) -> int:
    """The owner's own history; guests' and groups' stay out. Returns how many messages."""
    count = 0
    if home.database.exists():
        with closing(open_read_only(home)) as db:
            for by_pet, text, time in db.execute(
                "SELECT by_pet, text, time FROM messages WHERE scope = '' ORDER BY id"
            ):
                line = _Line(
                    "pet" if by_pet else "owner", text, datetime.fromtimestamp(time, UTC).isoformat()
                )
                file.write(msgspec.json.encode(line) + b"\n")
                count += 1
    return count


def read_history(file: io.BufferedReader, name: str, zone: tzinfo) -> Iterator[tuple[bool, str, float]]:
    """Whether the pet spoke, the text and the time. A time with no offset is in the owner's zone."""
    lines = io.TextIOWrapper(file, json.detect_encoding(file.peek(4)[:4]), errors="surrogateescape")
    decode = msgspec.json.Decoder(_Line).decode
    for number, text in enumerate(iter(lambda: lines.readline(MAX_LINE_CHARS), ""), 1):
        try:
            if len(text) == MAX_LINE_CHARS:
                raise ValueError(f"it is over the limit of {MAX_LINE_CHARS:,} characters")
            if text.strip():
                line = decode(text.lstrip("\ufeff"))
                moment = datetime.fromisoformat(line.time.strip())
                if moment.year not in _YEARS:
                    raise ValueError(f"the year {moment.year} cannot be right")
                yield line.role == "pet", line.text, moment.replace(tzinfo=moment.tzinfo or zone).timestamp()
        except UnicodeError:
            raise OwnerError(
                f"{name}, line {number}: this is not UTF-8. Save the file as UTF-8. Nothing was imported."
            ) from None
        except (msgspec.DecodeError, ValueError, RecursionError) as error:
            raise OwnerError(
                f"{name}, line {number}: {str(error)[:200]}. Nothing was imported. Each line must "
                f"look like {_FORM}"
            ) from None
