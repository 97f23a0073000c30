"""A package's names, loaded from its `_api` module on first use."""

from collections.abc import Callable
from importlib import import_module
from typing import Any


def lazy_names(package: str) -> tuple[Callable[[str], Any], Callable[[], list[str]]]:
    """Its `__getattr__` and `__dir__`."""

    def get(name: str) -> Any:
        if name == "__all__" or not name.startswith("_"):
            api = import_module("._api", package)
            if name == "__all__" or name in api.__all__:
                return getattr(api, name)
        raise AttributeError(f"module {package!r} has no attribute {name!r}")

    return get, lambda: get("__all__")
