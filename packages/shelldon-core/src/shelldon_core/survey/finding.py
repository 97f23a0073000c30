"""Finding plugins, and what can be known of each without importing it."""

import hashlib
import importlib.util
import re
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path

import importlib_metadata

from shelldon_contracts.home import Home
from shelldon_contracts.text import encodable

from ..plugins.facts import Facts

GROUP = "shelldon.plugins"
CONTRACTS = "shelldon-contracts"


def find_plugins(home: Home) -> list[Facts]:
    files = (
        path for path in sorted(home.plugins.glob("*.py")) if path.name[0] not in "._~#" and path.is_file()
    )
    points = sorted(importlib_metadata.entry_points(group=GROUP), key=lambda point: point.name)
    return [*map(file_facts, files), *map(_installed_facts, points)]


def file_facts(path: Path) -> Facts:
    """Its name is read from its text where that is plain, so as to be known while it is off or broken."""
    named = None
    with suppress(OSError):
        named = re.search(rb"""Manifest\(\s*name\s*=\s*["']([a-z][a-z0-9_-]*)["']""", path.read_bytes())
    return Facts(
        named[1].decode() if named else encodable(path.stem.lower()), str(path), _stamp([path]), str(path)
    )


def _installed_facts(point: importlib_metadata.EntryPoint) -> Facts:
    assert point.dist
    # Finding a top-level module imports nothing.
    spec = importlib.util.find_spec(point.module.partition(".")[0])
    top = Path(spec.origin) if spec and spec.origin else None
    place = top.parent.joinpath(*point.module.split(".")[1:2]) if top and top.stem == "__init__" else top
    files = sorted(top.parent.rglob("*.py")) if top and top.stem == "__init__" else [top] if top else []
    stamp = _stamp(files, point.module)
    return Facts(point.name, point.module, stamp, str(place or ""), point.dist.name, point.dist.version)


def _stamp(files: Iterable[Path], salt: str = "") -> str:
    marks = [(str(path), facts.st_size, facts.st_mtime_ns) for path in files for facts in [path.stat()]]
    return hashlib.sha256(ascii((salt, marks)).encode()).hexdigest()[:16]


def declared_range(facts: Facts) -> str:
    """From the metadata or the file's text, since a plugin for another version may not even import."""
    if not facts.distribution:
        if not facts.source.endswith(".py"):
            return ""
        written = re.search(
            rb"""\bcontracts\s*=\s*["']([<>=~!][^"']*)["']""", Path(facts.source).read_bytes()
        )
        return written[1].decode(errors="replace") if written else ""
    from packaging.requirements import Requirement

    needs = map(Requirement, importlib_metadata.requires(facts.distribution) or ())
    return ",".join(
        str(need.specifier) for need in needs if need.name.replace("_", "-") == CONTRACTS and not need.marker
    )


def incompatibility(wanted: str) -> str:
    if not wanted:
        return ""
    from packaging.specifiers import InvalidSpecifier, SpecifierSet
    from packaging.version import Version

    ours = importlib_metadata.version(CONTRACTS)
    try:
        failed = [each for each in SpecifierSet(wanted) if not each.contains(ours, prereleases=True)]
    except InvalidSpecifier:
        return f'contracts: {wanted!r} is not a range such as ">=0.1,<0.2".'
    if not failed:
        return ""
    too_old = any(
        each.operator[0] != "<" and Version(each.version.rstrip(".*")) >= Version(ours) for each in failed
    )
    laggard = "shelldon" if too_old else "the plugin"
    return f"It needs {CONTRACTS} {wanted}, and this is {ours}. Upgrade {laggard}."


def contracts_requirement() -> str:
    major, minor, *_ = map(int, importlib_metadata.version(CONTRACTS).split(".")[:2])
    return f"{CONTRACTS}>={major}.{minor},<{major + 1 if major else f'0.{minor + 1}'}"
