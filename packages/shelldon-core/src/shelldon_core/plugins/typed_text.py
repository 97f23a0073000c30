"""A setting as somebody types it, by the JSON Schema of its field."""

import json
import math
from contextlib import suppress
from typing import Any

from shelldon_contracts.errors import OwnerError

_WORDS = {
    "true": True,
    "yes": True,
    "y": True,
    "on": True,
    "false": False,
    "no": False,
    "n": False,
    "off": False,
}
_NAMES = {
    "integer": "a whole number",
    "number": "a number",
    "boolean": "yes or no",
    "array": "a list, with commas",
    "object": 'a table such as {"a": 1}',
}


def parse_setting(text: str, field: dict[str, Any]) -> Any:
    text, options = text.strip(), field.get("anyOf", [field])
    # Text fits anything, so it is tried last.
    for option in sorted(options, key=lambda option: option.get("type") == "string"):
        with suppress(ValueError, LookupError):
            return _parse(text, option)
    wanted = (
        " or ".join(map(str, o["enum"])) if "enum" in o else _NAMES.get(o.get("type", "")) for o in options
    )
    raise OwnerError(f"expected {' or '.join(filter(None, wanted)) or 'JSON'}.")


def _parse(text: str, field: dict[str, Any]) -> Any:
    if "enum" in field:
        return {str(choice).lower(): choice for choice in field["enum"]}[text.lower()]
    match field.get("type"):
        case "string":
            return text
        case "integer":
            return int(text)
        case "number" if math.isfinite(float(text)):
            return float(text)
        case "boolean":
            return _WORDS[text.lower()]
        case "array" if not text.startswith("["):
            items = filter(str.strip, text.split(","))
            return [parse_setting(item, field.get("items") or {"type": "string"}) for item in items]
        case "array" | "object" | None if (value := json.loads(text)) is not None:
            return value
    raise ValueError
