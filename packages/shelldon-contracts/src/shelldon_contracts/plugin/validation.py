"""What can be wrong with a manifest by itself."""

import re
from collections.abc import Iterator
from typing import TYPE_CHECKING

from ..bodies.display import CORES_REGIONS, Region
from ..bodies.events import PETS_OWN_EVENTS, EventKind
from ..text import suggestion

if TYPE_CHECKING:  # Core reads the pins here, and has no other use for dataclasses.
    from .manifest import Manifest

RESERVED_SETTINGS = ("enabled", "slot")
BUS_PINS = {
    "spi0": (7, 8, 9, 10, 11),
    "spi1": (18, 19, 20, 21),
    "i2c0": (0, 1),
    "i2c1": (2, 3),
    "uart0": (14, 15),
    "1-wire": (4,),
    "ble": (),
}
# The GPIO number at each place of the Pi's header; power and ground have none.
_HEADER = "- - 2 - 3 - 4 14 - 15 17 18 27 - 22 23 - 24 10 - 9 25 11 8 - 7 0 1 5 - 6 12 13 - 19 16 26 20 - 21"


def is_plugin_name(name: object) -> bool:
    return isinstance(name, str) and bool(re.fullmatch(r"[a-z][a-z0-9_-]{0,31}", name))


def gpio_number(pin: int | str) -> int:
    """Raises `ValueError` for what is not a GPIO pin."""
    if match := re.fullmatch(r"(GPIO|BCM|BOARD|J8:|) ?(\d{1,2})", str(pin).strip().upper()):
        on_header, number = match[1] in ("BOARD", "J8:"), int(match[2])
        if not on_header and number < 28:
            return number
        if on_header and (gpio := dict(enumerate(_HEADER.split(), 1)).get(number, "-")) != "-":
            return int(gpio)
    raise ValueError(f'{pin!r} is not a GPIO pin. Write 0 to 27, "GPIO17" or "BOARD11".')


def manifest_problems(manifest: "Manifest") -> Iterator[str]:
    import dataclasses

    if not is_plugin_name(manifest.name):
        yield "name: use up to 32 lower-case letters, digits and dashes, starting with a letter."
    for name, kind in (("description", str), ("version", str), ("contracts", str), ("control", bool)):
        if not isinstance(getattr(manifest, name), kind):
            yield f"{name}: it must be {'text in quotes' if kind is str else 'True or False'}."
    lists = ("subscribes", "emits", "secrets", "libraries", "regions", "pins", "buses", "shared_buses")
    values = {name: getattr(manifest, name) for name in lists}
    for name, value in values.items():
        if not isinstance(value, list | tuple | set) and not (
            callable(value) and name in ("secrets", "pins")
        ):
            yield f"{name}: it must be a list, as in {name}=[…]."
            values[name] = ()
    for name in ("subscribes", "emits"):
        for key in values[name]:
            if key not in list(EventKind) and not (isinstance(key, str) and "." in key):
                advice = suggestion(str(key), EventKind)
                yield f"{name}: {key!r} is neither an EventKind nor a topic with a dot. {advice}"
            elif name == "emits" and key in PETS_OWN_EVENTS:
                yield f"emits: only the pet itself emits {key}."
            elif name == "emits" and key == EventKind.SIGNAL:
                yield f'emits: name the topic of each signal, as in "{manifest.name}.done".'
    claimable = [region for region in Region if region not in CORES_REGIONS]
    for region in values["regions"]:
        if region not in claimable:
            yield f"regions: '{region}' cannot be claimed. {suggestion(str(region), claimable)}"
    for bus in (*values["buses"], *values["shared_buses"]):
        if bus not in BUS_PINS:
            yield f"buses: there is no bus {bus!r}. {suggestion(str(bus), BUS_PINS)}"
    for pin in () if callable(values["pins"]) else values["pins"]:
        try:
            gpio_number(pin)
        except ValueError as error:
            yield f"pins: {error}"
    if manifest.settings is not None:
        if not dataclasses.is_dataclass(manifest.settings):
            yield "settings: it must be a dataclass."
        elif taken := [f.name for f in dataclasses.fields(manifest.settings) if f.name in RESERVED_SETTINGS]:
            yield f"settings: the pet uses the key '{taken[0]}' itself. Rename it."
