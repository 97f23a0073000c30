"""Checking TOML that people typed against a struct, with every problem reported at once."""

import re
import tomllib
import unicodedata
from collections.abc import Iterable, Iterator
from dataclasses import MISSING, fields, is_dataclass
from enum import EnumType
from pathlib import Path
from typing import Any, NamedTuple, get_args, get_origin, get_type_hints

import msgspec

from shelldon_contracts.errors import OwnerError
from shelldon_contracts.files import read_text
from shelldon_contracts.text import suggestion

_MAX_TOML_BYTES = 256 * 1024
_SYNTAX_HINTS = {
    "Unclosed array": "A comma between two items, or the closing ], is missing.",
    "Invalid value": 'Text needs plain double quotes, as in name = "Pip"; true and false are in lower case.',
    "Unescaped": "Put text that holds a backslash in single quotes.",
    "Invalid hex": "Put text that holds a backslash in single quotes.",
    "Cannot": "Each table and each key may appear only once.",
    "Illegal character": "A closing quote is probably missing.",
}
_PLAIN_TYPES = {
    "str": "text in quotes",
    "int": "a whole number",
    "float": "a number",
    "bool": "true or false",
    "array": "a list in [brackets]",
    "object": "a table",
}


def read_toml(path: Path) -> dict[str, Any]:
    text = read_text(path, _MAX_TOML_BYTES)
    try:
        return tomllib.loads(text)
    except tomllib.TOMLDecodeError as error:
        cause, _, place = str(error).rstrip(")").rpartition(" (at ")
        hint = next((hint for start, hint in _SYNTAX_HINTS.items() if cause.startswith(start)), "")
        raise OwnerError(f"{path}, {place}: {cause}. {_paste_hint(text, place) or hint}".strip()) from None
    except RecursionError:
        raise OwnerError(f"{path}: its lists or tables are nested too deeply.") from None


def _paste_hint(text: str, place: str) -> str:
    """What comes along from a web page, a chat or a word processor, and is hard to see as the fault."""
    if not (position := re.fullmatch(r"line (\d+), column (\d+)", place)):
        return ""
    rest = text.split("\n")[int(position[1]) - 1][int(position[2]) - 1 :]
    if rest.startswith("```"):
        return "Take out the lines with ```, which only mark the text as code."
    if rest and unicodedata.category(rest[0]) in ("Zs", "Cf") and not rest[0].isascii():
        return f"There is an invisible {unicodedata.name(rest[0]).lower()} here. Type the line again."
    return ""


def raise_problems(path: Path, problems: Iterable[str]) -> None:
    if lines := [f"{path}: {problem}" for problem in problems]:
        raise OwnerError("\n".join(lines))


def find_problems(value: Any, expected: Any, key: str = "") -> Iterator[str]:
    if type(None) in get_args(expected) and len(get_args(expected)) == 2:
        expected = get_args(expected)[0]
    if isinstance(value, dict) and (hasattr(expected, "__struct_fields__") or is_dataclass(expected)):
        yield from _table_problems(value, expected, f"{key}." if key else "")
    elif isinstance(value, dict) and get_origin(expected) is dict:
        for name, item in value.items():
            yield from find_problems(item, get_args(expected)[1], f"{key}.{name}")
    else:
        try:
            msgspec.convert(value, expected)
        except msgspec.ValidationError as error:
            if str(error).startswith("Invalid enum"):
                choices: Any = expected if isinstance(expected, EnumType) else get_args(expected)
                yield f"{key}: unknown choice. {suggestion(str(value), choices)}"
            else:
                yield f"{key}: {_plainly(str(error))}."


def _table_problems(table: dict[str, Any], struct: Any, prefix: str) -> Iterator[str]:
    fields = {field.name: field for field in _fields(struct)}
    for name, item in table.items():
        if name in fields:
            yield from find_problems(item, fields[name].type, prefix + name)
        elif owners := [f.name for f in fields.values() if name in getattr(f.type, "__struct_fields__", ())]:
            yield f"{prefix}{name}: this belongs under [{prefix}{owners[0]}]."
        else:
            yield f"{prefix}{name}: unknown setting. {suggestion(name, fields)}"
    yield from (
        f"{prefix}{f.name}: it is missing." for f in fields.values() if f.required and f.name not in table
    )


class _Field(NamedTuple):
    name: str
    type: Any
    required: bool


def _fields(struct: Any) -> list[_Field]:
    """Of a struct, or of a plugin's dataclass."""
    if not is_dataclass(struct):
        return [_Field(field.name, field.type, field.required) for field in msgspec.structs.fields(struct)]
    hints = get_type_hints(struct, include_extras=True)
    return [_Field(f.name, hints[f.name], f.default is f.default_factory is MISSING) for f in fields(struct)]


def _plainly(error: str) -> str:
    error = re.sub(r"`(\w+)`", lambda match: _PLAIN_TYPES.get(match[1], match[1]), error.split(" - at ")[0])
    return error[0].lower() + error[1:]
