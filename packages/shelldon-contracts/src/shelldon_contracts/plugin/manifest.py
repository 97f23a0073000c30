"""What a plugin declares about itself."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

from ..bodies.display import Region
from ..bodies.events import EventKind


@dataclass(frozen=True, kw_only=True)
class Manifest:
    name: str
    """Lower-case letters, digits and dashes. It names the plugin's table in the config."""
    description: str = ""
    version: str = ""
    """For a single file. An installed plugin has its distribution's."""
    contracts: str = ""
    """The versions of shelldon-contracts that it works with, such as ">=0.1,<0.2"."""
    subscribes: Sequence[EventKind | str] = ()
    """Kinds of event, and the topics of signals, which have a dot in them."""
    emits: Sequence[EventKind | str] = ()
    settings: type | None = None
    """A dataclass. A field with no default is one that the owner must set."""
    secrets: Sequence[str] | Callable[[Any], Sequence[str]] = ()
    """Names in `secrets.env`; or a function from the settings to them."""
    libraries: Sequence[str] = ()
    """Modules that it imports later, without which it needs set-up."""
    regions: Sequence[Region] = ()
    pins: Sequence[int | str] | Callable[[Any], Sequence[int | str]] = ()
    """As 17, "GPIO17" or "BOARD11"; or a function from the settings to them."""
    buses: Sequence[str] = ()
    """Those that it needs for itself: spi0, spi1, i2c0, i2c1, uart0, 1-wire or ble."""
    shared_buses: Sequence[str] = ()
    control: bool = False
    """It may do all that the owner's command line can, by `Pet.query`."""


class NeedsSetup(Exception):
    """Raise this when hardware or a setting is missing. Say what to do; it costs no strike."""
