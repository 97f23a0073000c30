"""The SDK's public API against a release's."""

import re

import griffe
from packaging.version import Version

from .builds import CONTRACTS

_MODULES = ("_api", "testing", "plugin.hooks")


def check_api(old, new):
    if not (breaks := list(_breaks(_load(old), _load(new)))):
        return
    before, now = (Version(tree.versions[CONTRACTS]) for tree in (old, new))
    listing = "\n".join(["", *breaks])
    step = Version(f"{before.major + 1}" if before.major else f"0.{before.minor + 1}")
    assert now >= step, f"these breaks need {CONTRACTS} {step} or later:{listing}"
    assert re.search(r"^### Breaking\s+[^#\s]", changelog_entry(new, CONTRACTS), re.MULTILINE), (
        f"the changelog of {now} needs a '### Breaking' section that says what to do about:{listing}"
    )


def changelog_entry(tree, name):
    text = (tree.folder(name) / "CHANGELOG.md").read_text()
    return text.partition(f"\n## {tree.versions[name]}\n")[2].partition("\n## ")[0].strip()


def _load(tree):
    source = tree.source(CONTRACTS)
    package = griffe.load(source.name, search_paths=[source.parent], allow_inspection=False)
    for name in package["_api"].exports:
        top, *path, last = package["_api"][name].target_path.split(".")
        seen = top != package.name or last in package[path].members
        assert seen, f"griffe cannot see {name}. Define it in a statement of its own."
    return package


def _breaks(old, new):
    for module in old["testing"].modules.values():  # The kit is what its top exports, and the pins.
        module.public = module.name == "pins"
    for name in _MODULES:
        yield from (each.explain() for each in griffe.find_breaking_changes(old[name], new[name]))
    # griffe misses a name that has left __all__, a constant's value, and a Struct's constructor.
    for name in old["_api"].exports:
        before, now = old["_api"][name], new["_api"].members.get(name)
        if name not in new["_api"].exports:
            yield f"{name}: is no longer exported"
        if now is None or not before.target_path.startswith(old.name):
            continue
        if name == "SCHEMA_VERSION" and str(before.value) != str(now.value):
            yield "SCHEMA_VERSION: the wire has changed"
        if before.is_class and now.is_class and "__init__" not in before.members:
            had, has = _fields(before), _fields(now)
            if list(has)[: len(had)] != list(had):
                yield f"{name}: its fields have moved"
            yield from (f"{name}.{f}: is now required" for f in has if has[f] and not had.get(f))


def _fields(cls):
    """Whether each is required."""
    return {
        name: each.value is None
        for name, each in cls.attributes.items()
        if each.annotation and "property" not in each.labels
    }
