"""The project's checks. `scripts/test` makes the one environment that they share, and runs them."""

import os
import re
from pathlib import Path

import nox

nox.options.default_venv_backend = "none"
nox.options.error_on_missing_interpreters = True

BENCHMARKS = ("footprint", "old_pet", "sizes", "tools", "plugins", "display", "pi_build", "scenes", "web")
# Tests mostly wait for processes, so more workers than cores still pays.
WORKERS = min(2 * len(os.sched_getaffinity(0)), 8)


@nox.session
def lint(session: nox.Session) -> None:
    """ruff: rules and formatting."""
    session.run("ruff", "check")
    session.run("ruff", "format", "--check")


@nox.session
def types(session: nox.Session) -> None:
    """Strict mypy."""
    session.run("mypy")


@nox.session
def imports(session: nox.Session) -> None:
    """import-linter: who may import whom."""
    session.run("lint-imports")


@nox.session
def tests(session: nox.Session) -> None:
    """pytest, with no network."""
    session.run("pytest", "-n", str(WORKERS), *session.posargs)


@nox.session(default=False)
def embedded(session: nox.Session) -> None:
    """The tests that download and run the real starter model."""
    session.run("pytest", "-m", "embedded", *session.posargs)


@nox.session(default=False)
def compat(session: nox.Session) -> None:
    """Today's code against the last release, and each of those checks against a broken build."""
    session.run("python", "-m", "release.records")
    _check_builds(session, "release/test_compat.py", "release/test_broken_builds.py")


@nox.session(default=False)
def dist(session: nox.Session) -> None:
    """Build every distribution, and install and upgrade pets in each documented way."""
    _check_builds(session, "release/test_dist.py")


def _check_builds(session: nox.Session, *files: str) -> None:
    session.run("pytest", *["-n", "3", "--dist", "worksteal", "--timeout", "600"], *files, *session.posargs)


@nox.session(default=False)
def release(session: nox.Session) -> None:
    """Record this commit as a release. With `-- --frames`, only add golden frames for new kinds."""
    session.run("python", "-m", "release.record", *session.posargs, env={"PYTHONPATH": "tests"})


@nox.session(default=False, python="3.13", venv_backend="uv", download_python="never", reuse_venv=True)
def python313(session: nox.Session) -> None:
    """The tests on Python 3.13, which must be on the PATH as python3.13."""
    needs = _requirements(session, *Path("scripts/test-tools.txt").read_text().splitlines())
    session.install("--compile-bytecode", "--constraints", "constraints.txt", "--requirements", str(needs))
    session.install(
        "--no-deps", *(f"--editable={path.parent}" for path in Path().glob("packages/*/pyproject.toml"))
    )
    tests(session)


@nox.session(default=False)
def browser(session: nox.Session) -> None:
    """The tests that drive the dashboard in the system's Chromium."""
    session.run("pytest", "-m", "browser", *session.posargs)


@nox.session(default=False)
def bench(session: nox.Session) -> None:
    """The benchmarks. Name some after `--`, as in `-- footprint tools`."""
    for name in session.posargs or BENCHMARKS:
        session.run("python", f"benchmarks/{name}.py", env={"PYTHONPATH": "tests"})


def _requirements(session: nox.Session, *wanted_too: str) -> Path:
    """A file that lists what the packages and all their extras need of others."""
    projects = [nox.project.load_toml(path) for path in sorted(Path("packages").glob("*/pyproject.toml"))]
    wanted = list(wanted_too)
    for project in projects:
        wanted += project["build-system"]["requires"] + project["project"]["dependencies"]
        for extra in project["project"].get("optional-dependencies", {}).values():
            wanted += extra
    ours = tuple(project["project"]["name"] for project in projects)
    source = Path(session.create_tmp(), "requirements.in")
    source.write_text("\n".join(line for line in wanted if not line.startswith(ours)))
    return source


@nox.session(default=False, venv_backend="venv")
def pi(session: nox.Session) -> None:
    """Every dependency and extra has a wheel for 64-bit Raspberry Pi OS, but those that set-up compiles."""
    (compiled,) = re.findall(r"^compiled=(.+)", Path("scripts/environment.sh").read_text(), re.MULTILINE)
    source = _requirements(session)
    session.install("uv")
    for python, glibc in (("3.11", "2_36"), ("3.13", "2_40")):  # Bookworm and Trixie.
        session.run(
            *f"uv pip compile --python-version {python} --python-platform aarch64-manylinux_{glibc}".split(),
            *f"--only-binary :all: --no-binary {compiled} --constraints constraints.txt".split(),
            str(source),
            silent=True,
        )


@nox.session(default=False, venv_backend="venv")
def constraints(session: nox.Session) -> None:
    """Pin what is new in constraints.txt. Add `-- --upgrade` to move every pin."""
    source = _requirements(session, *Path("scripts/test-tools.txt").read_text().splitlines())
    session.install("uv")
    # One set of pins for every Python and processor that is supported.
    options = "--universal --python-version 3.11 --fork-strategy fewest --no-annotate --quiet"
    session.run(
        *f"uv pip compile {options} --output-file constraints.txt".split(),
        *("--custom-compile-command", "scripts/test --session constraints"),
        str(source),
        *session.posargs,
    )
