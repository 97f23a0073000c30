"""The pet under systemd. Its parser is the real one; `systemctl`, `sudo` and the notify socket are ours."""

import json
import os
import shutil
import socket
import subprocess

import pytest
from harness import PATIENCE, dial_and_close, require, until
from test_plugins import write

from shelldon_contracts import Actor
from shelldon_contracts.bus.envelope import new_id
from shelldon_contracts.bus.sockets import listen, socket_folder
from shelldon_core.service.notifier import Notifier

SYSTEMCTL = """#!/bin/sh
case $1 in
    is-system-running) echo "${SYSTEM_IS-degraded}" ;;
    show) printf 'ActiveState=%s\\nResult=%s\\nNRestarts=2' ${UNIT_IS-active success} ;;
    *) echo "$*" >>"${0%/*}/log"; [ "$1" != "${FAILS_ON-}" ] ;;
esac
"""
AWKWARD = """my 100%h $HOME "pet's" \\n; é"""


class Systemd:
    def __init__(self, pet, folder):
        self.pet, self.bin, self.units = pet, folder / "bin", folder / "units"
        self.unit = self.units / "shelldon.service"
        self.bin.mkdir()
        self.units.mkdir()
        for name, text in (("systemctl", SYSTEMCTL), ("sudo", '#!/bin/sh\nexec "$@"\n')):
            (self.bin / name).write_text(text)
            (self.bin / name).chmod(0o755)
        for tool in ("sh", "cat", "chmod", "sync", "mv", "rm"):
            (self.bin / tool).symlink_to(shutil.which(tool))
        pet.env["PATH"] = str(self.bin)

    def run(self, *arguments, check=True):
        (self.bin / "log").write_text("")
        done = self.pet.command("service", *arguments, "--folder", self.units, check=check)
        self.steps = (self.bin / "log").read_text().splitlines()
        return done

    def refusal(self, *arguments):
        done = self.run(*arguments, check=False)
        assert done.returncode == 1
        return done.stderr


@pytest.fixture
def systemd(pet, tmp_path):
    return Systemd(pet, tmp_path)


@pytest.fixture
def listener(pet):
    name = f"shelldon-test-{new_id()}"
    with socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM) as listener:
        listener.bind(f"\0{name}")
        listener.settimeout(PATIENCE)
        pet.env |= {"NOTIFY_SOCKET": f"@{name}", "WATCHDOG_USEC": "300000"}
        yield listener


def analyze(*arguments, **variables):
    require(shutil.which("systemd-analyze"), "systemd")
    done = subprocess.run(
        ["systemd-analyze", *arguments], env=os.environ | variables, capture_output=True, text=True
    )
    assert done.returncode == 0, done.stderr
    return done.stdout + done.stderr


def test_systemd_reads_the_unit_as_it_was_meant(pet, tmp_path):
    home, checkout, unit = tmp_path / AWKWARD, tmp_path / f"{AWKWARD} clone", tmp_path / "pet.service"
    pet.env |= {"SHELLDON_HOME": str(home), "SHELLDON_INSTALLER": f"{checkout}/scripts/install"}
    pet.env["SOME_KEY"] = "not-for-a-public-file"
    unit.write_text(text := pet.command("service", "show").stdout)
    assert "not-for-a-public-file" not in text
    assert unit.name not in analyze("verify", unit)  # It only warns of a line that it ignores.

    parsed = [line.strip() for line in analyze("verify", unit, SYSTEMD_LOG_LEVEL="debug").splitlines()]
    assert {f"Environment: SHELLDON_HOME={home}", "Type: notify", "NotifyAccess: main"} <= set(parsed)
    (writable,) = (line for line in parsed if line.startswith("ReadWritePaths:"))
    assert all(f" -{path} " in writable for path in (home, checkout, "/tmp"))
    start = next(line for line in parsed if line.startswith("Command Line:")).partition(": ")[2]
    (checkout / "scripts").mkdir(parents=True)
    (checkout / "scripts/run").symlink_to(shutil.which("echo"))
    assert subprocess.check_output(start, shell=True, text=True) == "run\n"

    assert {"PrivateTmp: no", "PrivateDevices: no", "ProtectClock: no", "ProtectSystem: strict"} <= set(
        parsed
    )
    (groups,) = (line.partition("=~")[2] for line in text.splitlines() if line.startswith("SystemCallFilter"))
    sandbox_needs = (
        "unshare clone mount mount_setattr pivot_root chroot capset seccomp landlock_restrict_self"
    )
    denied = set(analyze("syscall-filter", *groups.split()).split())
    assert "reboot" in denied and denied.isdisjoint(sandbox_needs.split())

    pet.env["SHELLDON_HOME"] = f"{tmp_path}/two\nlines"
    assert "unprintable" in pet.command("service", "show", check=False).stderr


def test_install_status_and_remove(pet, systemd):
    assert systemd.run("status", check=False).returncode == 3
    pet.start()
    systemd.run("install")
    assert pet.process.wait(PATIENCE) == 0
    assert systemd.steps == ["daemon-reload", f"enable --quiet {systemd.unit}", "restart shelldon.service"]
    assert systemd.unit.read_text() == pet.command("service", "show").stdout
    assert systemd.unit.stat().st_mode & 0o777 == 0o644
    assert json.loads(systemd.run("status", "--json").stdout)["state"] == "active"

    pet.env |= {"FAILS_ON": "restart", "UNIT_IS": "failed exit-code"}
    assert "installed, but did not start" in systemd.refusal("install")
    failed = systemd.run("status", check=False)
    assert failed.returncode == 3 and "is failed" in failed.stdout and "journalctl" in failed.stdout

    systemd.run("remove")
    assert systemd.steps == ["stop shelldon.service", "disable --quiet shelldon.service", "daemon-reload"]
    assert not any(systemd.units.iterdir()) and pet.home.config.exists()
    assert "not installed" in systemd.run("remove").stdout


def test_a_service_that_could_not_work_is_not_installed(pet, systemd):
    assert "letters, digits and dashes" in systemd.refusal("install", "--name", "../pet")
    pet.configure("[pet]\nnmae = 'x'")
    assert "Did you mean 'name'?" in systemd.refusal("install")
    pet.configure(provider='key = "DEN_KEY"').env["DEN_KEY"] = "only-here"
    assert "DEN_KEY is only in this shell" in systemd.refusal("install")
    pet.env["SYSTEM_IS"] = "offline"
    assert "systemd does not run this machine" in systemd.refusal("install")
    assert not any(systemd.units.iterdir())


def test_another_pets_unit_is_left_alone(pet, systemd):
    systemd.run("install")
    theirs = systemd.unit.read_text()
    pet.env["SHELLDON_HOME"] += "-2"
    for action in ("install", "remove"):
        assert "--name" in systemd.refusal(action)
        assert (systemd.unit.read_text(), systemd.steps) == (theirs, [])
    systemd.run("install", "--name", "second")
    assert systemd.steps[-1] == "restart second.service"


def test_the_supervisor_alone_reports_to_systemd(pet, listener):
    peek = """
    async def run(pet):
        from shelldon_contracts.runtime.environment import original_environment
        print("sees", sorted({*os.environ, *original_environment()}))
    """
    write(pet, "peek", peek)
    pet.process = pet.spawn("shelldon", "run")
    assert listener.recv(99) == b"READY=1"
    assert dial_and_close(pet.home)
    assert [listener.recv(99) for _ in range(2)] == [b"WATCHDOG=1"] * 2

    seen = until(lambda: [line for line in pet.log().splitlines() if "sees" in line])[0]
    assert "SHELLDON_HOME" in seen and "NOTIFY_SOCKET" not in seen and "WATCHDOG" not in seen
    pet.process.terminate()
    until(lambda: listener.recv(99) == b"STOPPING=1")
    assert pet.process.wait(PATIENCE) == 0


def test_a_bad_config_is_never_ready_and_is_not_restarted(pet, listener):
    pet.home.config.write_text('[brain]\nchain = ["a" "b"]')
    status = pet.command("run", check=False).returncode
    assert f"\nRestartPreventExitStatus={status}\n" in pet.command("service", "show").stdout
    listener.setblocking(False)
    with pytest.raises(BlockingIOError):
        listener.recv(99)


def test_the_watchdog_goes_hungry_while_core_is_down(pet, listener, monkeypatch):
    for name in ("NOTIFY_SOCKET", "WATCHDOG_USEC"):
        monkeypatch.setenv(name, pet.env[name])
    notifier = Notifier(pet.home)
    listener.setblocking(False)

    def heard():
        notifier.check(0)
        try:
            return listener.recv(99)
        except BlockingIOError:
            return None

    assert heard() is None
    with listen(socket_folder(pet.home, Actor.CONTROL)):
        assert (heard(), heard()) == (b"READY=1", b"WATCHDOG=1")
        assert 0 < notifier.check_at < 0.3 / 2
    assert heard() is None
