"""Frames of a pet that is not running. Run as a module, it puts the problem on its stdin on the panel."""

import os
import re
import sys
import time
import tomllib
from contextlib import suppress
from typing import Any

import msgspec

from shelldon_contracts.bodies.display import DisplaySettings, Region
from shelldon_contracts.errors import OwnerError
from shelldon_contracts.files import read_text
from shelldon_contracts.home import Home
from shelldon_contracts.plugin.loading import Plugin, import_plugin
from shelldon_contracts.plugin.panel import panel_of

from ...config.load import load_settings
from ...config.settings import own_settings
from ...plugins.facts import Condition
from ...survey.finding import find_plugins
from ...survey.survey import probe_apart
from ..known_panel import KnownPanel, recall_panel
from ..whereabouts import with_whereabouts
from .care import Step
from .painter import Painter, as_png
from .wear import care_of, hand_over_care, resume_care

_IMPORT_SECONDS = 20


def stopped_frame(home: Home) -> bytes:
    settings = load_settings(home)
    painter = Painter(home, settings.display)
    return as_png(painter.upright(painter.goodbye(settings.pet.name)))


def _sound_tables(home: Home) -> dict[str, Any]:
    """Each table of the config that can be read by itself, by its whole name."""
    tables: dict[str, Any] = {}
    with suppress(OwnerError):
        for name, body in re.findall(
            r"(?ms)^[ \t]*\[ *([\w.-]+) *\](.*?)(?=^[ \t]*\[|\Z)", read_text(home.config)
        ):
            with suppress(tomllib.TOMLDecodeError, RecursionError):
                tables[name] = tomllib.loads(body)
    return tables


def _panel_in_config(home: Home) -> KnownPanel | None:
    tables, display = _sound_tables(home), DisplaySettings()
    with suppress(msgspec.ValidationError):
        display = msgspec.convert(tables.get("display", {}), DisplaySettings)
    own = {
        name.removeprefix("plugins."): table for name, table in tables.items() if name.startswith("plugins.")
    }
    named = [facts for facts in find_plugins(home) if facts.name in own]
    for facts in probe_apart(named, own, _IMPORT_SECONDS):
        if facts.panel and facts.condition is Condition.READY:
            return KnownPanel(facts.source, own.get(facts.table, {}), display)
    return None


def _report(home: Home, problem: str) -> None:
    if known := _panel_in_config(home) or recall_panel(home):
        panel = panel_of(Plugin(import_plugin(known.source)), own_settings(known.table))
        caretaker = resume_care(home, care_of(panel, known.display))
        caretaker.change_care(caretaker.care, now := time.monotonic())
        if not caretaker.has_room(now, overdraw=True):  # Something is starting the pet again and again.
            return
        caretaker.refresh(now, Step.REDRAW)
        hand_over_care(home, caretaker)
        painter = Painter(home, known.display, panel)
        caption = with_whereabouts(f"I can't start. {problem.replace(f'{home.root}/', '')[:1000]}")
        canvas, _ = painter.paint({Region.FACE: "worried", Region.CAPTION: caption})
        try:
            panel.show(painter.for_panel(canvas), full=True)
        finally:
            panel.sleep()


if __name__ == "__main__":
    _report(Home.locate(), sys.stdin.buffer.read().decode())
    os._exit(0)  # Not waiting for whatever the driver has left running.
