"""The set-up scripts, on a copy of the checkout. A stand-in for pip keeps them quick and off the network."""

import shutil
import subprocess
import sys
from pathlib import Path

import pytest

ROOT = Path(__file__).parent.parent
TOOLS = ("cat", "chmod", "cksum", "cp", "mkdir", "readlink", "rm", "sed", "uname")

PYTHON = f"""
case "$*" in
    *realpath*) echo "$0" ;;
    *"-m venv"*) mkdir -p "$4/bin" && cp "$0" "$4/bin/python" && echo venv >>"$LOG" ;;
    *"-m pip"*)
        echo "pip $*" >>"$LOG"
        echo chatter
        cat
        case "$*" in *"${{PIP_FAILS_ON-nothing}}"*) exit "$PIP_STATUS" ;; esac
        printf '#!/bin/sh\\nprintf "%%s\\\\n" "$SHELLDON_INSTALLER" "$@"; cat\\n' >"${{0%/*}}/shelldon"
        chmod +x "${{0%/*}}/shelldon" ;;
    *compileall*) ;;
    *) exec '{sys.executable}' "$@" ;;
esac
"""


class Checkout:
    def __init__(self, folder):
        self.root = folder / "my pet"
        self.bin = folder / "bin"
        self.log = folder / "log"
        shutil.copytree(ROOT / "scripts", self.root / "scripts")
        for file in (ROOT / "constraints.txt", *ROOT.glob("packages/*/pyproject.toml")):
            copy = self.root / file.relative_to(ROOT)
            copy.parent.mkdir(parents=True, exist_ok=True)
            shutil.copy(file, copy)
        self.bin.mkdir()
        for tool in TOOLS:
            (self.bin / tool).symlink_to(shutil.which(tool))
        self.fake("python3", PYTHON)

    def fake(self, name, script):
        (self.bin / name).unlink(missing_ok=True)
        (self.bin / name).write_text(f"#!/bin/sh\n{script}\n")
        (self.bin / name).chmod(0o755)

    def spawn(self, script, *arguments, **variables):
        return subprocess.Popen(
            [self.root / "scripts" / script, *arguments],
            env={"PATH": str(self.bin), "LOG": str(self.log), **variables},
            cwd="/",
            text=True,
            **dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.PIPE),
        )

    def run(self, script, *arguments, **variables):
        """The exit status. What it printed and did is kept in `out`, `err` and `steps`."""
        self.log.write_text("")
        process = self.spawn(script, *arguments, **variables)
        self.out, self.err = process.communicate("typed")
        self.steps = self.log.read_text()
        return process.returncode


@pytest.fixture
def checkout(tmp_path):
    return Checkout(tmp_path)


@pytest.mark.parametrize("script", ["run", "test"])
@pytest.mark.parametrize(
    ("tool", "fake", "words"),
    [
        ("uname", "echo Darwin", "Linux only"),
        ("python3", "exit 1", "Python 3.11 or newer is needed"),
        ("python3", 'case "$*" in *ensurepip*) exit 1 ;; esac; echo "$0"', "apt install python3-venv"),
    ],
)
def test_an_unsupported_system_is_told_before_anything_installs(checkout, script, tool, fake, words):
    checkout.fake(tool, fake)
    before = set(checkout.root.rglob("*"))
    assert checkout.run(script) == 1
    assert words in checkout.err
    assert checkout.out == ""
    assert set(checkout.root.rglob("*")) == before


def test_a_newer_python_beside_an_old_one_is_found(checkout):
    checkout.fake("python3", "exit 1")
    checkout.fake("python3.12", PYTHON)
    assert checkout.run("run") == 0


def test_set_up_happens_once_and_leaves_stdin_and_stdout_to_the_pet(checkout):
    expected = f"{checkout.root}/scripts/install\nask\ntwo words\ntyped"
    assert checkout.run("run", "ask", "two words") == 0
    assert checkout.out == expected
    assert all(
        f"-e ./packages/{folder.name}" in checkout.steps for folder in checkout.root.glob("packages/*")
    )
    assert "embedded" not in checkout.steps
    assert checkout.run("run", "ask", "two words") == 0
    assert (checkout.out, checkout.err, checkout.steps) == (expected, "", "")


def test_runs_at_once_set_up_once(checkout):
    runs = [checkout.spawn("run") for _ in range(4)]
    for run in runs:
        assert run.communicate()[0].endswith("install\n")
    assert checkout.log.read_text().splitlines().count("venv") == 1


@pytest.mark.parametrize("change", ["constraints.txt", "packages/shelldon-core/pyproject.toml", "move"])
def test_a_change_sets_up_again_and_keeps_the_extras(checkout, change):
    assert checkout.run("install", "embedded") == 0
    if change == "move":
        checkout.root = checkout.root.rename(checkout.root.with_name("elsewhere"))
    else:
        with (checkout.root / change).open("a") as file:
            file.write("# changed\n")
    assert checkout.run("run") == 0
    assert "-e ./packages/shelldon-broker[embedded]" in checkout.steps
    assert ("venv" in checkout.steps.splitlines()) == (change == "move")
    assert checkout.run("install", "embedded") == 0
    assert checkout.steps == ""


def test_a_killed_install_is_redone_from_nothing(checkout):
    assert checkout.run("run", PIP_FAILS_ON="packages", PIP_STATUS="137") == 1
    assert "killed" in checkout.err
    assert checkout.run("run") == 0
    assert "venv" in checkout.steps.splitlines()


def test_an_extra_that_fails_says_so_and_leaves_the_pet_working(checkout):
    assert checkout.run("install", "embedded", PIP_FAILS_ON="[embedded]", PIP_STATUS="1") == 1
    assert "the install failed" in checkout.err
    assert checkout.run("run") == 0
    assert checkout.steps == ""


def test_an_unknown_extra_is_refused(checkout):
    assert checkout.run("install", "embeded") == 1
    assert "extra named 'embeded'" in checkout.err
    assert checkout.steps == ""
