"""Where this environment's code came from, and getting today's from there. It is never a package index."""

from __future__ import annotations

import os
import re
import shlex
import shutil
import subprocess
import sys
from abc import ABC, abstractmethod
from pathlib import Path
from types import SimpleNamespace
from urllib.parse import unquote, urlsplit

import importlib_metadata
from packaging.utils import canonicalize_name

from shelldon_contracts.errors import OwnerError

from ..workshop import packages
from ..workshop.installing import as_git_url, is_met, needs_of_extra

_NAME_A_SOURCE = "Name a git URL, a clone or a folder of wheels: shelldon upgrade SOURCE"


class Source(ABC):
    @abstractmethod
    def check(self) -> None:
        """Do what can be done, and may fail, while the pet still runs."""

    @abstractmethod
    def install(self) -> None: ...


class Clone(Source):
    """A git clone, which is brought forward and then installed from."""

    def __init__(self, root: Path, installer: str = "") -> None:
        self._root, self._installer = root, installer

    def check(self) -> None:
        if not (self._root / ".git").exists():
            raise OwnerError(f"{self._root} is not a git clone. Put the new files there, and start the pet.")
        _git("-C", self._root, "rev-parse", "@{upstream}", advice="Check out a branch, such as main.")
        _git("-C", self._root, "fetch", "--quiet", advice="Check the network, and the clone's remote.")

    def install(self) -> None:
        before = _git("-C", self._root, "rev-parse", "HEAD")
        advice = f"Put aside your own changes in {self._root}, or merge them with `git pull`."
        _git("-C", self._root, "merge", "--ff-only", "--quiet", "@{upstream}", advice=advice)
        if _git("-C", self._root, "rev-parse", "HEAD") != before:
            print(
                f"To go back: git -C {shlex.quote(str(self._root))} reset --keep {before[:12]}",
                file=sys.stderr,
            )
        try:
            self._set_up()
        except OwnerError:
            print("Going back to the version that was there.", file=sys.stderr)
            _git("-C", self._root, "reset", "--keep", "--quiet", before)
            self._set_up()
            raise

    def _set_up(self) -> None:
        if not self._installer:
            Folder(self._root).install()
        elif subprocess.run([self._installer], check=False).returncode:
            raise OwnerError("The new version could not be installed, for the reason above.")


class Folder(Source):
    """The project's tree, or a folder of its wheels."""

    def __init__(self, root: Path) -> None:
        self._root = root

    def check(self) -> None:
        for distribution in _installed():
            self._place(distribution)

    def install(self) -> None:
        arguments = []
        for distribution in _installed():
            place = self._place(distribution)
            editable = place.is_dir() and getattr(_origin(distribution, "dir_info"), "editable", False)
            arguments += ["--editable"] * editable + [f"{place}{_extras(distribution)}"]
        _replace(arguments)

    def _place(self, distribution: importlib_metadata.IDistribution) -> Path:
        if (folder := self._root / "packages" / distribution.name).is_dir():
            return folder
        wheels = list(self._root.glob(f"{distribution.name.replace('-', '_')}-*.whl"))
        if len(wheels) != 1:
            raise OwnerError(f"{self._root} must hold one wheel of {distribution.name}, not {len(wheels)}.")
        return wheels[0]


class GitUrl(Source):
    def __init__(self, url: str) -> None:
        """As pip spells it, with the branch or tag after an @."""
        self._url = url.replace("git+file:///", "git+file://localhost/")  # Debian 12's pip insists on a host.

    def check(self) -> None:
        parts = urlsplit(self._url.removeprefix("git+"))
        path, _, revision = parts.path.rpartition("@") if "@" in parts.path else (parts.path, "", "")
        name = "HEAD" if re.fullmatch("([0-9a-f]{7,40})?", revision) else revision  # A commit is not listed.
        if not _git(
            "ls-remote", "--", f"{parts.scheme}://{parts.netloc}{path}", name, advice="Check the URL."
        ):
            raise OwnerError(f"That repository has no branch or tag '{name}'. Check the URL.")

    def install(self) -> None:
        _replace([f"{d.name}{_extras(d)} @ {self._url}#subdirectory=packages/{d.name}" for d in _installed()])


def find_source(named: str | None) -> Source:
    if installer := os.environ.get("SHELLDON_INSTALLER"):
        if named:
            raise OwnerError("A clone follows its own branch. Choose that with git, and name no source here.")
        return Clone(Path(installer).parent.parent, installer)
    if named:
        if (folder := Path(named).expanduser()).is_dir():
            return Folder(folder.absolute())
        if url := as_git_url(named):
            return GitUrl(url)
        raise OwnerError(f"There is no folder {named}. {_NAME_A_SOURCE}")
    core = importlib_metadata.distribution("shelldon-core")
    if core.origin and (git := _origin(core, "vcs_info")):
        revision = getattr(git, "requested_revision", None)
        return GitUrl(f"git+{core.origin.url}" + (f"@{revision}" if revision else ""))
    if core.origin and _origin(core, "dir_info"):
        root = Path(unquote(urlsplit(core.origin.url).path)).parent.parent
        if (root / ".git").exists():
            return Clone(root)
    raise OwnerError(f"This pet did not come from git, so it cannot find a newer one. {_NAME_A_SOURCE}")


def _installed() -> list[importlib_metadata.IDistribution]:
    found = {canonicalize_name(each.name or ""): each for each in importlib_metadata.distributions()}
    return [each for name, each in found.items() if name in packages.OURS]


def _origin(distribution: importlib_metadata.IDistribution, kind: str) -> SimpleNamespace | None:
    return getattr(distribution.origin, kind, None)


def _extras(distribution: importlib_metadata.IDistribution) -> str:
    """No installer records them, so an extra counts as installed if all that it needs is."""
    declared = distribution.metadata.get_all("Provides-Extra") or ()
    present = [extra for extra in declared if all(map(is_met, needs_of_extra(distribution, extra)))]
    return f"[{','.join(present)}]" if present else ""


def _replace(arguments: list[str]) -> None:
    # The first fails before it changes anything. It leaves alone new code under an old version number.
    packages.run_pip("install", *arguments)
    packages.run_pip("install", "--force-reinstall", "--no-deps", *arguments)


def _git(*arguments: str | Path, advice: str = "") -> str:
    if not shutil.which("git"):
        raise OwnerError("This needs git. Install it, and try again.")
    done = subprocess.run(["git", *arguments], stdout=subprocess.PIPE, text=True, check=False)
    if done.returncode:
        raise OwnerError(f"git failed, for the reason above. {advice}".strip())
    return done.stdout.strip()
