"""Loading an SDK, which takes seconds on a Pi, without stalling the bus."""

import gc
import importlib
import threading
from functools import cache

from shelldon_contracts.bodies.brain import Provider
from shelldon_contracts.docstrings import drop_docstrings
from shelldon_contracts.runtime.process import release_free_memory

from .late_packages import defer_packages

_one_at_a_time = threading.Lock()


def sdk_name(provider: Provider) -> str:
    return "anthropic" if provider.api == "anthropic" else "openai"


def load_sdk(name: str) -> None:
    """Blocks, so call it in a thread."""
    with _one_at_a_time:
        _load(name)


@cache
def _load(name: str) -> None:
    # Nearly all that an import makes lives for ever, so collecting meanwhile or later is wasted work.
    gc.disable()
    try:
        defer_packages(name)
        for module in (f"{name}._client", f"{__package__}.client"):
            importlib.import_module(module)
        drop_docstrings(name, "pydantic", "pydantic_core", "httpx2")
    finally:
        gc.freeze()
        gc.enable()
    release_free_memory()
