"""Merging presets and the owner's `[providers.NAME]` tables into what the broker is given."""

import ipaddress
import os
import re
import tomllib
from functools import cache
from pathlib import Path
from typing import Annotated, Any, Literal
from urllib.parse import urlsplit

import msgspec
from msgspec import Meta, Struct

from shelldon_contracts.bodies.brain import EMBEDDED, Price, Provider
from shelldon_contracts.home import Home

# Above the usual price of a mid-sized model, so that the cap errs on the safe side.
CAUTIOUS_PRICE = Price(input=3.0, output=15.0)

_Seconds = Annotated[float, Meta(gt=0, le=86_400)]
_Dollars = Annotated[float, Meta(ge=0, le=1e6)]


class PriceTable(Struct, frozen=True):
    input: _Dollars
    output: _Dollars


class ProviderTable(Struct, frozen=True, omit_defaults=True):
    api: Literal["openai", "anthropic"] | None = None
    base_url: str | None = None
    model: str | None = None
    key: str | None = None
    price: PriceTable | None = None
    tiny: bool | None = None
    vision: bool | None = None
    max_tokens: Annotated[int, Meta(ge=1, le=1_000_000)] | None = None
    max_tokens_field: Literal["max_tokens", "max_completion_tokens"] | None = None
    json_output: Literal["schema", "object", "off"] | None = None
    extra_body: dict[str, Any] | None = None
    headers: dict[str, str] | None = None
    silence_seconds: _Seconds | None = None
    deadline_seconds: _Seconds | None = None
    idle_seconds: _Seconds | None = None


class ProviderProblem(Exception):
    def __init__(self, key: str, problem: str) -> None:
        super().__init__(f"{key}: {problem}")


@cache
def _catalogue() -> dict[str, dict[str, Any]]:
    return tomllib.loads(Path(__file__).with_name("presets.toml").read_text("utf-8"))


def presets() -> dict[str, dict[str, Any]]:
    return _catalogue()["providers"]


def resolve_provider(home: Home, name: str, table: ProviderTable) -> tuple[Provider, bool]:
    """The provider, and whether its price is a guess."""
    preset = presets().get(name, {"api": "openai"})
    values = preset | msgspec.to_builtins(table) | {"name": name}
    if table.key is not None:
        values["key_names"] = _key_names(table.key)
    if name == EMBEDDED:
        values |= {"api": EMBEDDED, "local": True}
        if table.model:
            values |= {"model": str(home.root / os.path.expanduser(table.model)), "tiny": bool(table.tiny)}  # noqa: PTH111
        return msgspec.convert(values, Provider), False
    for required in ("base_url", "model"):
        values[required] = values.get(required, "").strip()
        if not values[required]:
            raise ProviderProblem(required, f'it is missing. Add {required} = "…" under [providers.{name}].')
    values["local"] = _is_local(_host(values["base_url"]))
    values["base_url"] = values["base_url"].rstrip("/")
    if values["api"] == "anthropic":
        values["base_url"] = values["base_url"].removesuffix("/v1")  # Its SDK adds this.
    free = values["local"] and not preset.get("key_names")
    price = values.get("price") or ({} if free else _catalogue()["prices"].get(values["model"]))
    values["price"] = msgspec.to_builtins(CAUTIOUS_PRICE) if price is None else price
    return msgspec.convert(values, Provider), price is None


def is_secret_name(text: str) -> bool:
    return bool(re.fullmatch(r"[A-Z_][A-Z0-9_]{0,63}|[A-Za-z][A-Za-z0-9_]{0,23}", text))


def _key_names(key: str) -> list[str]:
    # The value is never quoted back: it may be the key itself.
    if key and not is_secret_name(key):
        raise ProviderProblem(
            "key",
            'this takes the name of a secret, not the key itself. Write key = "MY_API_KEY" here, '
            "and MY_API_KEY=… in secrets.env.",
        )
    return [key] if key else []


def _host(base_url: str) -> str:
    try:
        url = urlsplit(base_url)
        valid = url.scheme in ("http", "https") and url.port != 0
    except ValueError:
        valid = False
    if not valid or not url.hostname:
        raise ProviderProblem("base_url", 'this is not an address such as "http://127.0.0.1:11434/v1".')
    if url.password or url.query:
        raise ProviderProblem(
            "base_url", "it may hold no password or query. Put the key in secrets.env and name it by `key`."
        )
    return url.hostname


def _is_local(host: str) -> bool:
    try:
        return not ipaddress.ip_address(host).is_global
    except ValueError:
        return "." not in host or host.endswith((".local", ".lan", ".localhost", ".internal", ".home.arpa"))
