"""Showing a scene as it plays: the ledger scrolls, and on a terminal the projection and stats stay below."""

import shutil
import sys
from typing import Any

import msgspec

from shelldon_contracts.bodies.chat import Activity
from shelldon_contracts.bodies.scenes import SceneEvent
from shelldon_contracts.text import printable

from ..terminal.progress import StderrProgress, activity_line
from .observer import Projection
from .wording import event_line, stats_line


def projection_lines(projection: Projection) -> list[str]:
    events = [*projection.latest.values(), *projection.beliefs.values(), *projection.visitor[-1:]]
    return [projection.opening, *(f"  {event_line(event)}" for event in events)]


def ledger_line(event: SceneEvent) -> str:
    return f"{event.turn:>3} {event.kind:<20} {event_line(event)}"


def panel(view: dict[str, Any]) -> list[str]:
    doing = f"{view['acting']} is acting" if view["acting"] else view["state"]
    waiting = [name for name in view["queued"] if name != view["acting"]]
    return [
        f"── {view['name']}: {doing}{'; next: ' * bool(waiting)}{', '.join(waiting)} ──",
        *projection_lines(msgspec.convert(view["projection"], Projection)),
        stats_line(view["stats"]),
    ]


class LiveView:
    def __init__(self, *, as_json: bool) -> None:
        self._as_json = as_json
        self._redraws = sys.stdout.isatty() and not as_json
        self._progress = StderrProgress()
        self._height = 0

    def show(self, view: dict[str, Any], *, last: bool) -> None:
        work = view["slow_work"]
        activity = Activity("", "", work["text"], work.get("fraction"))
        self._progress.clear()
        text = f"\x1b[{self._height}F\x1b[J" * bool(self._height)
        for event in msgspec.convert(view["ledger"], list[SceneEvent]):
            text += (
                msgspec.json.encode(event).decode() if self._as_json else printable(ledger_line(event))
            ) + "\n"
        lines = ["", *map(printable, panel(view))]
        if last and not self._as_json:
            text += "\n".join([*lines, ""])
        elif self._redraws:
            lines = [*lines, *filter(None, [activity_line(activity)])][1 - shutil.get_terminal_size().lines :]
            # Wrapping is off meanwhile, so that each is one row and they can be counted.
            text += "\x1b[?7l" + "\n".join([*lines, "\x1b[?7h"])
            self._height = len(lines)
        print(text, end="", flush=True)
        if not self._redraws:
            self._progress.show(activity)
