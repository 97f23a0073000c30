"""The pytest plugin, which is active wherever shelldon-contracts is installed."""

from collections.abc import Callable, Iterator
from contextlib import ExitStack, closing
from pathlib import Path

import pytest

from .fake_pet import FakePet


@pytest.fixture
def fake_pet(tmp_path: Path) -> Iterator[Callable[..., FakePet]]:
    """`fake_pet(module, settings={...}, secrets={...}, state=...)` starts a plugin."""
    with ExitStack() as started:
        yield lambda plugin, **options: started.enter_context(closing(FakePet(plugin, tmp_path, **options)))
