"""The table [plugins.ble]."""

import math
import re
from dataclasses import dataclass, field
from typing import Annotated

from shelldon_contracts import Meta, NeedsSetup

_MOST_PEOPLE, _LONGEST_NAME = 16, 40


@dataclass
class Person:
    address: str = ""
    ibeacon: str = ""
    irk: str = ""
    """The name of a secret."""

    @property
    def plain_address(self) -> str:
        return self.address.strip().upper().replace("-", ":")

    @property
    def beacon_prefix(self) -> bytes:
        """How the iBeacon's data begins. Raises `ValueError` or `OverflowError` for a bad one."""
        uuid, *numbers = self.ibeacon.split("/")
        identity = bytes.fromhex(uuid.replace("-", ""))
        if len(identity) != 16 or len(numbers) > 2:
            raise ValueError(self.ibeacon)
        return b"\x02\x15" + identity + b"".join(int(number).to_bytes(2) for number in numbers)

    def problem(self) -> str:
        if not (self.address or self.ibeacon or self.irk):
            return "give an address, an ibeacon or an irk."
        if self.address and not re.fullmatch(r"[0-9A-F]{2}(:[0-9A-F]{2}){5}", self.plain_address):
            return 'write the address as in "C4:7C:8D:6A:12:34".'
        if self.irk and not re.fullmatch(r"(?![0-9A-Fa-f]{32}$)[A-Za-z_][A-Za-z0-9_]*", self.irk):
            return 'irk is the name of a secret, such as "PHONE_IRK". Move the key itself to secrets.env.'
        try:
            _ = self.ibeacon and self.beacon_prefix
        except (ValueError, OverflowError):
            return 'write the ibeacon as "UUID", "UUID/MAJOR" or "UUID/MAJOR/MINOR", with numbers to 65535.'
        return ""


@dataclass
class Settings:
    people: dict[str, Person] = field(default_factory=dict)
    greet: bool = True
    away_minutes: Annotated[float, Meta(gt=0, le=1440)] = 10
    scan_seconds: Annotated[float, Meta(ge=0.1, le=60)] = 10
    rest_seconds: Annotated[float, Meta(ge=0.1, le=3600)] = 50
    weakest_signal: Annotated[int, Meta(ge=-126, le=0, description="In dBm")] = -100
    adapter: Annotated[str, Meta(pattern=r"^(hci\d+)?$", description="Such as hci1; empty for any")] = ""

    def __post_init__(self) -> None:
        if not self.people:
            raise NeedsSetup(
                'Nobody is listed. Add [plugins.ble.people.NAME] to the config, with address = "…" for a tag.'
            )
        if len(self.people) > _MOST_PEOPLE or not all(0 < len(name) <= _LONGEST_NAME for name in self.people):
            raise NeedsSetup(
                f"plugins.ble.people: list up to {_MOST_PEOPLE}, in 1 to {_LONGEST_NAME} characters each."
            )
        problems = [(name, person.problem()) for name, person in self.people.items()]
        if lines := [f"plugins.ble.people.{name}: {problem}" for name, problem in problems if problem]:
            raise NeedsSetup("\n".join(lines))

    def secret_names(self) -> list[str]:
        return sorted({person.irk for person in self.people.values() if person.irk})

    @property
    def misses_until_away(self) -> int:
        return math.ceil(self.away_minutes * 60 / (self.scan_seconds + self.rest_seconds))
