"""Putting the parts of scenes together, on first use."""

from ..daemon.core import Core
from . import bonds, queries
from .director import Director
from .slash import SceneCommand


def assemble(core: Core) -> SceneCommand:
    director = Director(core)
    bonds.install(core, director)
    queries.install(core, director)
    return SceneCommand(core, director)
