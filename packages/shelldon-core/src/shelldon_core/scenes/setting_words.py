"""A change to the live config as the owner types it, in the chat or on the command line."""

import re
from contextlib import suppress
from typing import Any

from shelldon_contracts.errors import OwnerError

_USAGE = "Write CAP NUMBER, tick_minutes NUMBER, AGENT on|off, AGENT profile NAME or AGENT every TICKS."


def read_setting(text: str) -> dict[str, Any]:
    """The arguments of the query `scene-config`."""
    with suppress(ValueError):
        match text.replace("=", " ").split():
            case [*name, "on" | "off" as switch] if name:
                return {"agents": {" ".join(name): {"enabled": switch == "on"}}}
            case [*name, "profile", profile] if name:
                return {"agents": {" ".join(name): {"model_profile": profile}}}
            case [*name, "every", ticks] if name:
                return {"agents": {" ".join(name): {"tick_every": _number(ticks)}}}
            case ["tick_minutes", minutes]:
                return {"tick_minutes": _number(minutes)}
            case [cap, limit]:
                return {"caps": {cap: _number(limit)}}
    raise OwnerError(_USAGE)


def _number(text: str) -> float:
    in_thousands = re.fullmatch(r"[1-9]\d{0,2}(,\d{3})+", text)
    number = float(text.replace(",", "") if in_thousands else text.lstrip("$"))
    return int(number) if number.is_integer() and abs(number) < 2**53 else number
