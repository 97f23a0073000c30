"""Installing and removing a plugin, from wherever it comes."""

import os
import re
import subprocess
import time
from pathlib import Path

import importlib_metadata
import msgspec
from packaging.requirements import Requirement
from packaging.utils import canonicalize_name

from shelldon_contracts.errors import OwnerError
from shelldon_contracts.files import read_text, write_atomically
from shelldon_contracts.home import Home

from ..survey.finding import GROUP
from . import packages
from .shelf import Listed


def install_plugin(home: Home, source: str, *, editable: bool = False) -> list[str]:
    """Returns the names of the plugins that it brought."""
    path = Path(source).expanduser()
    if source.endswith(".py") and "://" not in source:
        return [_copy_in(home, path)]
    if not path.exists() and source in _points():
        install_libraries(source)
        return [source]
    # A folder that is here must never be looked for in an index.
    source = str(path.absolute()) if path.exists() else _checked(source)
    before = _fingerprints()
    packages.install(*["--editable"] * editable, source)
    if _fingerprints() == before and ("/" in source):  # New code with the old version counts as installed.
        packages.install("--force-reinstall", "--no-deps", *["--editable"] * editable, source)
    named = canonicalize_name(path.name.partition("-")[0] if path.suffix == ".whl" else _project_name(source))
    names = [name for name, mark in _fingerprints().items() if mark != before.get(name) or mark[0] == named]
    _record(home, dict.fromkeys(names or [named], ["--editable"] * editable + [source]))
    return names


def install_libraries(plugin: str) -> None:
    """Those of the extra that has the plugin's name."""
    if not (distribution := (point := _points().get(plugin)) and point.dist):
        return
    if not (wanted := needs_of_extra(distribution, plugin)):
        return
    if distribution.name in packages.OURS and (installer := os.environ.get("SHELLDON_INSTALLER")):
        if subprocess.run([installer, plugin], check=False).returncode:
            raise OwnerError(f"Could not install what {plugin} needs, for the reason above.")
    elif not all(map(is_met, wanted)):
        packages.install(*(str(need).partition(";")[0] for need in wanted))


def needs_of_extra(distribution: "importlib_metadata.IDistribution", extra: str) -> list[Requirement]:
    return [
        need
        for need in map(Requirement, distribution.requires or ())
        if need.marker and need.marker.evaluate({"extra": extra}) != need.marker.evaluate({"extra": ""})
    ]


def remove_plugin(home: Home, plugin: Listed) -> str:
    source = plugin["source"]
    if source.endswith(".py"):
        kept = Path(f"{source}.removed-{time.strftime('%Y%m%d-%H%M%S')}")
        Path(source).rename(kept)
        return f"Removed. Its file is now {kept}."
    shares = [name for name, point in _points().items() if point.dist and point.dist.name == source]
    if source in packages.OURS or len(shares) > 1:
        return f"It is off. Its code stays, since it is only a part of {source}."
    packages.uninstall(source)
    _record(home, {plugin["name"]: []})
    return "Removed."


def recorded_installs(home: Home) -> dict[str, list[str]]:
    """pip's arguments for each, so that a new environment can be given the same."""
    return msgspec.json.decode(read_text(home.plugins / "installed.json") or "{}", type=dict[str, list[str]])


def _record(home: Home, changes: dict[str, list[str]]) -> None:
    installs = {name: how for name, how in (recorded_installs(home) | changes).items() if how}
    write_atomically(home.plugins / "installed.json", msgspec.json.encode(installs))


def _copy_in(home: Home, path: Path) -> str:
    code, target = path.read_bytes(), home.plugins / path.name
    if target.exists() and target.read_bytes() != code:
        target.rename(f"{target}.replaced-{time.strftime('%Y%m%d-%H%M%S')}")
    write_atomically(target, code)
    return path.name


def as_git_url(source: str) -> str:
    """As pip spells it, or nothing if it is no git URL."""
    if source.startswith("git@"):
        return f"git+ssh://{source.replace(':', '/', 1)}"
    if "://" in source and not re.search(r"\s@\s|\.(whl|zip|tar\.gz)$", source):
        return f"git+{source.removeprefix('git+')}"
    return ""


def _checked(source: str) -> str:
    if "://" in source or source.startswith("git@"):
        return as_git_url(source) or source
    if "/" in source or source.endswith(".whl") or not source[:1].isalnum():
        raise OwnerError(f"There is no file or folder {source}.")
    if _project_name(source) in ("shelldon", *packages.OURS):
        raise OwnerError(
            "shelldon is not in any package index, and a package of that name there is a stranger's. "
            "`shelldon plugins list` shows the plugins that come with it."
        )
    return source


def _project_name(source: str) -> str:
    return canonicalize_name(re.split(r"[\s\[<>=!~;@]", source)[0])


def _points() -> dict[str, importlib_metadata.EntryPoint]:
    return {point.name: point for point in importlib_metadata.entry_points(group=GROUP)}


def _fingerprints() -> dict[str, tuple[str, list[int]]]:
    """Each plugin's distribution, and when that was installed."""
    return {
        name: (
            canonicalize_name(point.dist.name),
            [
                Path(str(f.locate())).stat().st_ctime_ns
                for f in point.dist.files or ()
                if str(f).endswith("/RECORD")
            ],
        )
        for name, point in _points().items()
        if point.dist
    }


def is_met(need: Requirement) -> bool:
    try:
        return need.specifier.contains(importlib_metadata.version(need.name), prereleases=True)
    except importlib_metadata.PackageNotFoundError:
        return False
