"""A panel with no hardware, and a check that a driver keeps the contract."""

import io
import os
import random
import time
from collections.abc import Callable, Iterator, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any

from ..files import write_atomically
from ..plugin.loading import BadPlugin, Plugin
from ..plugin.panel import BLACK, WHITE, Care, Colour, Panel, for_panel, panel_of
from ..plugin.validation import manifest_problems

_LEAK_ROUNDS = 6


class SimulatedPanel(Panel):
    """Return it from `shelldon_panel` to try any size, palette or care. It saves pictures to `path`."""

    refresh_seconds = 0.0

    def __init__(
        self,
        size: tuple[int, int] = (250, 122),
        *,
        palette: Sequence[Colour] = (WHITE, BLACK),
        care: Care = Panel.care,
        path: str | Path | None = None,
    ) -> None:
        self.size, self.palette, self.care = size, palette, care
        self.picture: Any = None
        self.full_refreshes = self.partial_refreshes = 0
        self.asleep = True
        self._path = path

    def show(self, image: Any, *, full: bool) -> None:
        if image.size != self.size or (self.asleep and not full):
            raise ValueError("a picture has the panel's size, and the first after a sleep is full")
        self.picture, self.asleep = image, False
        self.full_refreshes += full
        self.partial_refreshes += not full
        if self._path:
            image.save(png := io.BytesIO(), "PNG")
            write_atomically(Path(self._path), png.getvalue())

    def sleep(self) -> None:
        self.asleep = True


def check_panel(
    plugin: object, *, settings: Mapping[str, Any] | None = None, read_back: Callable[[], Any] | None = None
) -> None:
    """Drive a plugin's panel as the pet does. It raises `BadPlugin` with each problem, or the driver's error.

    `read_back` returns what the simulated hardware shows, as a Pillow image, to be compared pixel for pixel.
    """
    loaded = Plugin(plugin)
    problems = [*loaded.problems, *manifest_problems(loaded.manifest)]
    before = _descriptors()
    panel = panel_of(loaded, dict(settings or {}))
    if _descriptors() > before:
        problems.append("Making the panel opened a file or a device. Leave that to the first `show`.")
    with ThreadPoolExecutor(1) as thread:
        problems += thread.submit(lambda: list(_exercise(panel, read_back))).result()
    if problems:
        raise BadPlugin(dict.fromkeys(problems))


def _exercise(panel: Panel, read_back: Callable[[], Any] | None) -> Iterator[str]:
    from PIL import Image

    chance, open_when_asleep = random.Random(0), []
    for _ in range(_LEAK_ROUNDS):
        for full in (True, False, False, True, False) if panel.care.partials != 0 else (True, True):
            places = bytes(chance.choices(range(len(panel.palette)), k=panel.size[0] * panel.size[1]))
            image = for_panel(Image.frombytes("L", panel.size, places), panel.palette)
            began = time.monotonic()
            panel.show(image.copy(), full=full)
            if time.monotonic() - began > 3 * panel.refresh_seconds + 5:
                yield "A refresh took far longer than refresh_seconds, so the pet could take it for hung."
            seen = read_back() if read_back else image
            if seen is None or seen.convert("RGB") != image.convert("RGB"):
                yield f"After a {'full' if full else 'partial'} refresh, it did not show the picture."
        panel.sleep()
        open_when_asleep.append(_descriptors())
    if open_when_asleep[-1] - open_when_asleep[0] >= _LEAK_ROUNDS - 1:
        yield "It leaks descriptors: more were open after each sleep than after the one before."


def _descriptors() -> int:
    return len(os.listdir("/proc/self/fd"))  # noqa: PTH208
