"""The project's tree, its wheels, and environments that hold them."""

import os
import shutil
import subprocess
import sys
import tomllib
from pathlib import Path

from packaging.requirements import Requirement
from packaging.version import Version

ROOT = Path(__file__).parents[1]
CONTRACTS, CORE, BROKER, WORKER = (f"shelldon-{name}" for name in ("contracts", "core", "broker", "worker"))


def run(*command, cwd=ROOT, **options):
    done = subprocess.run(list(map(str, command)), cwd=cwd, capture_output=True, text=True, **options)
    assert done.returncode == 0, f"{' '.join(done.args)}\n{done.stdout}{done.stderr}"
    return done.stdout


def git(*arguments, cwd=ROOT):
    identity = ["-c", "user.name=check", "-c", "user.email=check@example.invalid", "-c", "commit.gpgsign=0"]
    return run("git", *identity, *arguments, cwd=cwd).strip()


def uv(*arguments):
    return run(sys.executable, "-m", "uv", "--quiet", "--no-python-downloads", *arguments)


def files_of_checkout():
    """As they are now, committed or not."""
    names = git("ls-files", "-z", "--cached", "--others", "--exclude-standard").split("\0")
    return [name for name in names if (ROOT / name).is_file()]


class Tree:
    def __init__(self, root):
        self.root = root
        self._wheels = {}

    @classmethod
    def today(cls, root):
        for name in files_of_checkout():
            (root / name).parent.mkdir(parents=True, exist_ok=True)
            shutil.copy(ROOT / name, root / name)
        return cls(root)

    @classmethod
    def at(cls, commit, root):
        root.mkdir(exist_ok=True)
        git("archive", "--output", archive := root / "tree.tar", commit)
        run("tar", "-xf", archive, cwd=root)
        return cls(root)

    def copy(self, root):
        """To be edited. It shares the wheels of what is not."""
        shutil.copytree(self.root, root, ignore=shutil.ignore_patterns("dist", ".git"), dirs_exist_ok=True)
        (copy := Tree(root))._wheels = dict(self._wheels)
        return copy

    @property
    def names(self):
        return sorted(path.parent.name for path in self.root.glob("packages/*/pyproject.toml"))

    @property
    def versions(self):
        return {name: self.project(name)["version"] for name in self.names}

    def folder(self, name):
        """A distribution's, or an example's."""
        return next(path for group in ("packages", "examples") if (path := self.root / group / name).exists())

    def source(self, name):
        return self.folder(name) / "src" / name.replace("-", "_")

    def project(self, name):
        return tomllib.loads((self.folder(name) / "pyproject.toml").read_text())["project"]

    def extras(self, name):
        return list(self.project(name).get("optional-dependencies", ()))

    def libraries(self, name, extras=()):
        """What it needs of others."""
        project = self.project(name)
        optional = [need for extra in extras for need in project["optional-dependencies"][extra]]
        return [need for need in project["dependencies"] + optional if not need.startswith("shelldon")]

    def contracts_range(self, name):
        needs = map(Requirement, self.project(name)["dependencies"])
        return next(need.specifier for need in needs if need.name == CONTRACTS)

    def allows(self, name, other):
        """Whether this tree's distribution says that it works with the other tree's contracts."""
        return Version(other.versions[CONTRACTS]) in self.contracts_range(name)

    def wheel(self, name):
        """Built from the sdist, which is left beside it."""
        if name not in self._wheels:
            shutil.rmtree(out := self.root / "dist" / name, ignore_errors=True)
            uv("build", "--python", sys.executable, "--out-dir", out, self.folder(name))
            (self._wheels[name],) = out.glob("*.whl")
        return self._wheels[name]

    def edit(self, name, file, old, new):
        """Replace `old` or, if that is empty, add to the end. A module is named from the package's top."""
        path = (self.source(name) if file.endswith(".py") else self.folder(name)) / file
        text = path.read_text()
        assert old in text, f"{path} no longer holds {old!r}"
        path.write_text(text.replace(old, new, 1) if old else f"{text}\n{new}\n")
        self._wheels.pop(name, None)
        return self

    def set_version(self, name, version):
        return self.edit(
            name, "pyproject.toml", f'version = "{self.versions[name]}"', f'version = "{version}"'
        )


class Environment:
    def __init__(self, root):
        uv("venv", "--python", sys.executable, root)
        self.bin = root / "bin"
        self._wheels = {}

    def pip(self, verb, *arguments):
        return uv("pip", verb, "--python", self.bin / "python", *arguments)

    def hold(self, trees, extras=None, resolution="highest"):
        """Just these distributions of ours, each from its tree, whether or not they fit together.

        They go in by path with no dependencies, so that none is ever looked for in an index.
        """
        extras = extras or {}
        needs = [need for name, tree in trees.items() for need in tree.libraries(name, extras.get(name, ()))]
        # The lowest version that has a wheel for this Python: an older one would take minutes to compile.
        wheels_only = [f"--only-binary={Requirement(need).name}" for need in needs]
        self.pip("install", "--resolution", resolution, *wheels_only, *needs)
        wheels = {name: tree.wheel(name) for name, tree in trees.items()}
        if leaving := self._wheels.keys() - wheels.keys():
            self.pip("uninstall", *(self._wheels[name].name.partition("-")[0] for name in leaving))
        if coming := set(wheels.values()) - set(self._wheels.values()):
            self.pip("install", "--no-deps", "--reinstall", *coming)
        self._wheels = wheels
        return self

    def probe(self, script, *arguments, **options):
        """Run a script of probes/ with nothing to import but what is installed here."""
        path = ROOT / "release/probes" / script
        clean = {"PATH": os.defpath, "HOME": str(self.bin.parent)}
        return run(self.bin / "python", "-I", path, *arguments, cwd=self.bin.parent, env=clean, **options)
