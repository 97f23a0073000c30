"""Whose device an advertisement comes from."""

import base64
import re
from collections.abc import Callable, Iterator, Mapping
from contextlib import suppress
from typing import Any

from shelldon_contracts import NeedsSetup

from .settings import Person

_APPLE = 0x004C


class Recognizer:
    def __init__(self, people: Mapping[str, Person], secret: Callable[[str], str]) -> None:
        listed = people.items()
        self._addresses = [(who, each.plain_address) for who, each in listed if each.address]
        self._beacons = [(who, each.beacon_prefix) for who, each in listed if each.ibeacon]
        self._ciphers = [
            (who, cipher)
            for who, each in listed
            if each.irk
            for cipher in _ciphers(each.irk, secret(each.irk))
        ]

    def owners(self, address: str, manufacturer_data: Mapping[int, bytes]) -> Iterator[str]:
        yield from (who for who, listed in self._addresses if listed == address)
        yield from (
            who for who, start in self._beacons if manufacturer_data.get(_APPLE, b"").startswith(start)
        )
        # A phone's changing address is three random bytes, which begin 01, and three of their encryption.
        raw = bytes.fromhex(address.replace(":", ""))
        if raw[0] >> 6 == 0b01:
            yield from (who for who, key in self._ciphers if key.encrypt(bytes(13) + raw[:3])[13:] == raw[3:])


def _ciphers(name: str, text: str) -> list[Any]:
    """Tools disagree on the order of a key's bytes, so there is one for each."""
    key = b""
    with suppress(ValueError):
        key = base64.b64decode(text.strip(), validate=True)
    if len(key) != 16:
        with suppress(ValueError):
            key = bytes.fromhex(re.sub(r"0x|[:,-]", "", text.lower()))
    if len(key) != 16:
        raise NeedsSetup(
            f"The secret {name} must be 32 hex digits, or 16 bytes in base64. "
            "Run: shelldon plugins configure ble"
        )
    from Crypto.Cipher import AES

    return [AES.new(each, AES.MODE_ECB) for each in (key, key[::-1])]
