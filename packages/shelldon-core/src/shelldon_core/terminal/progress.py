"""Showing slow work, such as a download."""

import sys

from shelldon_contracts.bodies.chat import Activity
from shelldon_contracts.text import printable

_BAR_WIDTH = 20


def activity_line(activity: Activity) -> str:
    text = printable(activity.text)
    if activity.fraction is None:
        return text
    filled = round(min(max(activity.fraction, 0), 1) * _BAR_WIDTH)
    return f"[{'#' * filled:.<{_BAR_WIDTH}}] {activity.fraction:4.0%} {text}"


class StderrProgress:
    """A bar redrawn in place on a terminal, and a line at each tenth elsewhere."""

    def __init__(self) -> None:
        self._last: object = None
        self._bar_showing = False

    def show(self, activity: Activity) -> None:
        if not activity.text:
            return
        step = activity.text if activity.fraction is None else int(activity.fraction * 10)
        self.clear()
        if activity.fraction is not None and sys.stderr.isatty():
            # Wrapping is off meanwhile, so that a narrow terminal cuts the line instead of scrolling.
            print(f"\x1b[?7l{activity_line(activity)}\x1b[?7h", end="", file=sys.stderr, flush=True)
            self._bar_showing = True
        elif step != self._last:
            print(activity_line(activity), file=sys.stderr, flush=True)
        self._last = step

    def clear(self) -> None:
        if self._bar_showing:
            print("\r\x1b[K", end="", file=sys.stderr, flush=True)
            self._bar_showing = False
