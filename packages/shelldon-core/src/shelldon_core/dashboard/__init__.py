"""Queries for a surface that shows the whole pet. They are loaded on first use, so other pets pay nothing."""

from functools import cache

from ..daemon.core import Core


def install(core: Core) -> None:
    @cache
    def load() -> None:
        from . import discreetly, memory, overview, plugins

        for part in (discreetly, memory, overview, plugins):
            part.install(core)

    core.queries.loaders["dashboard"] = load
