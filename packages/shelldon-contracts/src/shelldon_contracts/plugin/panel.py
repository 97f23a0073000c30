"""What the `shelldon_panel` hook hands over."""

from abc import ABC, abstractmethod
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any

import msgspec

from .loading import BadPlugin, Plugin

Colour = tuple[int, int, int]
BLACK, WHITE = (0, 0, 0), (255, 255, 255)
_SIDES = range(16, 2049)


@dataclass(frozen=True, kw_only=True)
class Care:
    """How gently a panel is to be treated. Times are in seconds, and None is never.

    The defaults suit E-Ink with partial refresh.
    """

    interval: float = 10
    """Between refreshes, in the long run."""
    burst: int = 12
    """How many refreshes may come sooner than that, after a rest."""
    partials: int | None = 5
    """Partial refreshes between two full ones. 0 makes every refresh full."""
    sleep_after: float | None = 30
    """From the last change to `Panel.sleep`."""
    refresh_after: float | None = 86_400
    """A picture that has stood this long is drawn again."""
    blink_every: float | None = 8
    """Between blinks and glances, while the panel is awake."""
    stir_after: float | None = 900
    """A sleeping panel is woken after this long, for a look around."""

    @classmethod
    def none(cls) -> "Care":
        """For a screen that refreshing does not wear, such as an OLED or an LCD."""
        return cls(
            interval=0.05, partials=None, sleep_after=None, refresh_after=None, blink_every=4, stir_after=None
        )


class Panel(ABC):
    """A display's driver. Making one must not touch the hardware: the first `show` does that.

    The methods may block, and are all called on one thread. Raise `NeedsSetup` if the hardware is missing.
    An `OSError`, such as `TimeoutError`, is shown in `status`, and the picture is tried again later;
    `sleep` is not called in between, so switch off whatever must not stay on.
    """

    size: tuple[int, int]
    """Width and height in pixels."""
    palette: Sequence[Colour] = (WHITE, BLACK)
    """The background, the ink, and then any other colours."""
    refresh_seconds: float = 2.0
    """How long a full refresh takes. It sets the deadline of each call."""
    care: Care = Care()

    @abstractmethod
    def show(self, image: Any, *, full: bool) -> None:
        """Show a Pillow image of `size`, and return once it can be seen.

        Its mode is "1" if the palette is black and white, and else "P", with the palette in its order.
        `full` is true the first time, after `sleep`, after an error, and as often as `care` asks.
        """

    def sleep(self) -> None:  # noqa: B027 - not every panel needs to
        """Rest until the next `show`. This is also the last call when the pet stops."""


def has_panel(plugin: Plugin) -> bool:
    return bool(plugin.hook.shelldon_panel.get_hookimpls())


def panel_of(plugin: Plugin, settings: dict[str, Any]) -> Panel:
    if plugin.hook.shelldon_transport.get_hookimpls():
        raise BadPlugin(["A panel and a transport each have a process of their own. Make them two plugins."])
    kind = plugin.manifest.settings
    panel: Panel = plugin.hook.shelldon_panel(settings=kind and msgspec.convert(settings, kind))
    if problems := list(_problems(panel)):
        raise BadPlugin(problems)
    return panel


def _problems(panel: object) -> Iterator[str]:
    if not isinstance(panel, Panel):
        yield "shelldon_panel must return an instance of a subclass of Panel."
        return
    size = getattr(panel, "size", None)
    if not _numbers(size, 2, _SIDES):
        yield f"The panel's size must be a tuple (width, height), each from {_SIDES[0]} to {_SIDES[-1]}."
    palette = panel.palette if isinstance(panel.palette, list | tuple) else ()
    if not (all(_numbers(each, 3, range(256)) for each in palette) and 2 <= len(set(palette)) <= 256):
        yield "The panel's palette must hold 2 to 256 tuples (red, green, blue): background, ink, others."
    if not (isinstance(panel.refresh_seconds, int | float) and 0 <= panel.refresh_seconds <= 600):
        yield "The panel's refresh_seconds must be from 0 to 600."
    if not isinstance(panel.care, Care):
        yield "The panel's care must be a Care(…)."
        return
    for name, value in vars(panel.care).items():
        least = {"interval": 0, "partials": 0, "sleep_after": 0, "blink_every": 0.1}.get(name, 1)
        never = value is None and name not in ("interval", "burst")
        if not never and not (isinstance(value, int | float) and value >= least):
            yield f"The panel's care.{name} must be a number, at least {least}."


def for_panel(indexed: Any, palette: Sequence[Colour]) -> Any:
    """From a Pillow image whose pixels are places in the palette, to what `Panel.show` takes."""
    image = indexed.copy()
    if set(palette) == {BLACK, WHITE}:
        return image.point([palette[0][0], *[palette[1][0]] * 255], "1")
    image.putpalette([level for colour in palette for level in colour])
    return image


def _numbers(value: object, count: int, allowed: range) -> bool:
    return (
        isinstance(value, tuple)
        and len(value) == count
        and all(isinstance(each, int) and each in allowed for each in value)
    )
