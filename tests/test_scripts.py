"""The set-up scripts, on a copy of the checkout. A stand-in for pip keeps them quick and off the network."""

import shutil
import subprocess
import sys
from pathlib import Path

import pytest

ROOT = Path(__file__).parent.parent
TOOLS = ("cat", "chmod", "cksum", "cp", "env", "grep", "mkdir", "readlink", "rm", "sed", "uname")

PYTHON = f"""
case "$*" in
    */bin/shelldon*) exec "$@" ;;
    *realpath*) echo "$0" ;;
    *"-m venv"*)
        mkdir -p "$4/bin" "$4/lib" && cp "$0" "$4/bin/python" && echo venv >>"$LOG"
        echo "include-system-site-packages = false" >"$4/pyvenv.cfg" ;;
    *lgpio*) [ -e "$LOG.lgpio" ] ;;
    *Python.h*) [ -z "${{NO_COMPILER-}}" ] ;;
    *"-m pip"*)
        echo "pip $*" >>"$LOG"
        echo chatter
        cat
        case "$*" in *"${{PIP_FAILS_ON-nothing}}"*) exit "$PIP_STATUS" ;; esac
        printf '#!/bin/sh\\nprintf "%%s\\\\n" "$SHELLDON_INSTALLER" "$@"; cat\\n' >"${{0%/*}}/shelldon"
        echo 'echo "shelldon $*" >>"$LOG.pet"' >>"${{0%/*}}/shelldon"
        chmod +x "${{0%/*}}/shelldon" ;;
    *upgrade.plugins*) echo plugins >>"$LOG"; echo chatter; cat ;;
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


def test_each_new_environment_is_given_the_owners_plugins_once(checkout, tmp_path):
    (record := tmp_path / "a home/plugins/installed.json").parent.mkdir(parents=True)
    record.write_text('{"tally": ["/somewhere"]}')

    def reinstalls():
        assert checkout.run("run", HOME=str(tmp_path), SHELLDON_HOME="~/a home") == 0
        assert checkout.out == f"{checkout.root}/scripts/install\ntyped"
        return "plugins" in checkout.steps.splitlines()

    assert reinstalls() and not reinstalls()
    checkout.root = checkout.root.rename(checkout.root.with_name("elsewhere"))
    assert reinstalls() and not reinstalls()
    shutil.rmtree(checkout.root / ".venv")
    assert reinstalls()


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


def test_system_packages_are_shared_only_where_they_hold_lgpio(checkout):
    settings = checkout.root / ".venv/pyvenv.cfg"
    assert checkout.run("install") == 0
    assert "= false" in settings.read_text()
    checkout.log.with_suffix(".lgpio").touch()
    assert checkout.run("install") == 0
    assert "= true" in settings.read_text()
    shutil.rmtree(settings.parent)
    assert checkout.run("run") == 0
    assert "= true" in settings.read_text()


def test_only_the_panels_two_libraries_are_compiled(pi):
    assert pi.run("install", "waveshare", NO_COMPILER="1") == 1
    assert "apt install gcc python3-dev" in pi.err and "[waveshare]" not in pi.steps
    assert pi.run("install", "embedded", NO_COMPILER="1") == 0
    assert "--only-binary :all:" in pi.steps and "--no-binary" not in pi.steps
    assert pi.run("install", "waveshare") == 0
    assert "setuptools" in pi.steps and "--only-binary :all: --no-binary spidev,RPi.GPIO" in pi.steps


# Each keeps what it has done under $SYSTEM. None of the real ones is on the path.
PI_COMMANDS = {
    "sudo": 'echo "sudo $*" >>"$LOG"; exec "$@"',
    "dpkg": 'echo "${ARCHITECTURE-arm64}"',
    "dpkg-query": 'grep -qsx -- "$4" "$SYSTEM/packages" && echo installed',
    "apt-get": '''[ -z "${OFFLINE-}" ] && printf '%s\\n' "$@" >>"$SYSTEM/packages" && : >"$LOG.lgpio"''',
    "raspi-config": """case $2 in do_spi) bus=spi ;; do_i2c) bus=i2c_arm ;; esac
        echo "dtparam=$bus=on" >>"$SYSTEM/boot/firmware/config.txt\"""",
    "id": """case $1 in -u) echo "${USER_ID-1000}" ;; -un) echo ada ;; -Gn) cat "$SYSTEM/groups" ;; esac""",
    "usermod": '''printf ' %s' "$2" >>"$SYSTEM/groups"''',
    "rfkill": 'echo 0 >"$SYSTEM/sys/class/bluetooth/hci0/rfkill0/soft"',
}
FRESH_CARD = {
    "proc/device-tree/model": "Raspberry Pi Zero 2 W Rev 1.0\0",
    "etc/os-release": "ID=debian\nVERSION_CODENAME=trixie\n",
    "etc/group": "spi:x:989:\ni2c:x:988:ada\ngpio:x:986:\n",
    "boot/firmware/config.txt": "#dtparam=i2c_arm=on\n#dtparam=spi=on\n",
    "sys/class/bluetooth/hci0/rfkill0/soft": "1\n",
    "packages": "gcc\n",
    "groups": "ada i2c",
}


class Pi(Checkout):
    def __init__(self, folder):
        super().__init__(folder)
        self.system = folder / "the card"
        for name, script in PI_COMMANDS.items():
            self.fake(name, script)
        self.put(FRESH_CARD)
        extras = "[project.optional-dependencies]\nble = []\nwaveshare = []\n"
        (self.root / "packages/shelldon-plugins-pi/pyproject.toml").write_text(extras)

    def put(self, files):
        for name, text in files.items():
            (self.system / name).parent.mkdir(parents=True, exist_ok=True)
            (self.system / name).write_text(text)

    def set_up(self, *arguments, **variables):
        (asked := self.log.with_suffix(".pet")).write_text("")
        variables |= {"SYSTEM": str(self.system), "HOME": str(self.system / "home")}
        status = self.run("pi-setup", "--root", self.system, *arguments, **variables)
        self.as_root = [step for step in self.steps.splitlines() if step.startswith("sudo")]
        self.asked = [line.removeprefix("shelldon ") for line in asked.read_text().splitlines()]
        return status


@pytest.fixture
def pi(tmp_path):
    return Pi(tmp_path)


def test_from_a_fresh_card_to_a_pet_and_again(pi):
    assert pi.set_up("--dry-run", "waveshare", "ble") == 0
    assert (pi.steps, pi.asked) == ("", []) and not (pi.root / ".venv").exists()
    foretold = [line[2:] for line in pi.out.splitlines() if line.startswith("+ sudo")]

    assert pi.set_up("waveshare", "ble") == 0
    assert pi.as_root == foretold
    assert {"python3-lgpio", "bubblewrap", "fonts-dejavu-core"} <= set(pi.as_root[1].split())
    assert "gcc" not in pi.as_root[1].split()
    assert pi.as_root[2:] == [
        "sudo raspi-config nonint do_spi 0",
        "sudo raspi-config nonint do_i2c 0",
        "sudo usermod -aG gpio ada",
        "sudo usermod -aG spi ada",
        "sudo rfkill unblock bluetooth",
    ]
    assert "[ble,waveshare]" in pi.steps and "= true" in (pi.root / ".venv/pyvenv.cfg").read_text()
    assert pi.asked == [
        "init",
        "plugins install waveshare",
        "plugins configure waveshare",
        "plugins install ble",
        "plugins configure ble",
        "service install",
    ]
    assert "sudo reboot" in pi.err

    pi.put({"dev/spidev0.0": "", "dev/i2c-1": "", "home/.local/share/shelldon/config.toml": "[plugins.ble]"})
    assert pi.set_up("ble") == 0
    assert (pi.steps, pi.asked) == ("", ["service install", "doctor"])


@pytest.mark.parametrize(
    ("files", "variables", "arguments", "words"),
    [
        ({"proc/device-tree/model": "Some Laptop"}, {}, (), "not a Raspberry Pi"),
        ({"etc/os-release": "VERSION_CODENAME=bullseye"}, {}, (), "neither Bookworm nor Trixie"),
        ({}, {"ARCHITECTURE": "armhf"}, (), "32-bit"),
        ({}, {"USER_ID": "0"}, (), "without sudo"),
        ({}, {}, ("--dryrun",), "neither an option nor a plugin"),
        ({}, {}, ("ble --dry-run",), "neither an option nor a plugin"),
    ],
)
def test_pi_setup_refuses_before_it_changes_anything(pi, files, variables, arguments, words):
    pi.put(files)
    assert pi.set_up(*arguments, **variables) == 1
    assert words in pi.err and pi.steps == ""


def test_pi_setup_stops_at_a_failure_and_goes_on_when_run_again(pi):
    assert pi.set_up(OFFLINE="1") == 1
    assert pi.steps == "sudo apt-get update -q\n" and "run this again" in pi.err
    assert pi.set_up() == 0
    assert pi.asked[-1] == "service install"
