"""Importing a module of a library without first running the `__init__` of each package above it.

An SDK's `__init__` files import every type of every endpoint, which is half of its memory and most of its
start-up. Here a name that one only passes on comes straight from its own module. For any other name, the
`__init__` runs as usual.
"""

import re
import sys
from collections.abc import Sequence
from importlib import import_module
from importlib.machinery import ModuleSpec, PathFinder, SourceFileLoader
from types import ModuleType
from typing import Any


class _LateLoader(SourceFileLoader):
    def exec_module(self, module: ModuleType) -> None:
        def on_demand(name: str) -> Any:
            # Refused a submodule's name, the import system loads that submodule alone.
            if name in ("__wrapped__", "__file__") or PathFinder.find_spec(name, module.__path__):
                raise AttributeError(name)
            passed_on = rf"^from (\.[\w.]+) import (?:\([^)]*?|[^(\n]*?)\b{name} as {name}\b"
            if origin := re.search(passed_on, self.get_source(self.name) or "", re.MULTILINE):
                setattr(module, name, value := getattr(import_module(origin[1], self.name), name))
                return value
            del module.__getattr__
            SourceFileLoader.exec_module(self, module)
            return getattr(module, name)

        module.__getattr__ = on_demand  # type: ignore[method-assign]


class _Finder:
    def __init__(self, library: str) -> None:
        self._library = library

    def find_spec(self, name: str, path: Sequence[str] | None, target: object = None) -> ModuleSpec | None:
        if name.partition(".")[0] != self._library or not (spec := PathFinder.find_spec(name, path)):
            return None
        if spec.submodule_search_locations and isinstance(spec.loader, SourceFileLoader):
            spec.loader = _LateLoader(name, spec.loader.path)
        return spec


def defer_packages(library: str) -> None:
    sys.meta_path.insert(0, _Finder(library))
