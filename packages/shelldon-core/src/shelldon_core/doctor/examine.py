"""Running every check."""

from collections.abc import Iterator

import importlib_metadata

from shelldon_contracts.findings import Finding
from shelldon_contracts.home import Home


def examine(home: Home) -> Iterator[Finding]:
    home.create()
    for point in sorted(importlib_metadata.entry_points(group="shelldon.diagnoses"), key=lambda p: p.name):
        yield from point.load()(home)
