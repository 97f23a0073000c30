"""`shelldon doctor`: the real command, and its looks at a machine made of files."""

import grp
import json
import os
import pwd
import shutil
import signal
import socket
import threading
import time
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from types import SimpleNamespace

import pytest
from harness import until
from test_plugins import write

from shelldon_contracts import Home
from shelldon_contracts.testing import Reply
from shelldon_core.doctor import hardware, set_up
from shelldon_core.doctor.examine import examine
from shelldon_core.doctor.hardware import Hardware
from shelldon_core.doctor.machine import Machine

GOOD_KEY, BAD_KEY = "the-good-key-0123456789", "the-bad-key-0123456789"


def failures(pet):
    """By subject, but for the sandbox's, which depend on the machine."""
    done = pet.command("doctor", "--json", check=False)
    findings = json.loads(done.stdout)
    assert done.returncode == any(finding["fix"] for finding in findings)
    assert GOOD_KEY not in done.stdout + done.stderr and BAD_KEY not in done.stdout + done.stderr
    assert {"config", "secrets", "pet", "clock", "disk", "memory", "sandbox"} <= {
        f["subject"] for f in findings
    }
    return {
        finding["subject"]: "{found}: {fix}".format(**finding)
        for finding in findings
        if finding["fix"] and finding["subject"] not in ("sandbox", "workers")
    }


@pytest.fixture
def model_list():
    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            keyed = (
                self.headers["x-api-key"] == GOOD_KEY or self.headers["authorization"] == f"Bearer {GOOD_KEY}"
            )
            self.send_response(404 if self.path != "/v1/models" else 200 if keyed else 401)
            self.end_headers()

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, args=(0.01,)).start()
        yield f"http://127.0.0.1:{server.server_port}/v1"
        server.shutdown()


def test_a_sound_pet_on_a_plain_box_passes_and_nothing_is_spent(pet, model):
    assert failures(pet) == {}
    assert not model.requests and not pet.pids()


def test_each_provider_is_tried(pet, model_list):
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        tables = {
            "good": (model_list, 'key = "GOOD"'),
            "good-too": (model_list, 'key = "GOOD"\napi = "anthropic"'),
            "refused": (model_list, 'key = "BAD"'),
            "refused-too": (model_list, 'key = "BAD"\napi = "anthropic"'),
            "unset": (model_list, 'key = "UNSET"'),
            "keyless": (model_list, ""),
            "down": (f"http://127.0.0.1:{closed.getsockname()[1]}/{GOOD_KEY}", ""),
        }
        pet.home.config.write_text(
            "".join(f'[providers.{n}]\nmodel = "m"\nbase_url = "{u}"\n{k}\n' for n, (u, k) in tables.items())
            + '[providers.embedded]\nmodel = "lost.gguf"'
        )
        pet.home.secrets.write_text(f"GOOD={GOOD_KEY}\nBAD={BAD_KEY}\n", "utf-16")
        failed = {subject.removeprefix("provider "): words for subject, words in failures(pet).items()}
    assert set(failed) == {"refused", "refused-too", "unset", "keyless", "down", "embedded"}
    assert "Put a valid BAD in secrets.env" in failed["refused"]
    assert "Put UNSET in secrets.env" in failed["unset"]
    assert "wants a key" in failed["keyless"]
    assert "its server is running" in failed["down"]
    assert "lost.gguf does not exist" in failed["embedded"]


def test_broken_files_are_named_and_the_rest_is_still_checked(pet):
    pet.home.config.write_text(f'[brain]\nchain = ["den" "{GOOD_KEY}"]\n')
    pet.home.secrets.write_text(f"GOOD={GOOD_KEY}\n{BAD_KEY} pasted\n")
    failed = failures(pet)
    assert set(failed) == {"config", "secrets"}
    assert "line 2" in failed["config"] and "line 2" in failed["secrets"]


def test_plugins_are_checked_whether_or_not_the_pet_runs(pet, model):
    write(pet, "fine")
    write(pet, "off", manifest='buses=["spi0"]')
    write(pet, "chat", manifest='secrets=["CHAT_TOKEN"]')
    write(pet, "needy", manifest='libraries=["no_such_library"], buses=["spi1"]')
    pet.configure("[plugins.off]\nenabled = false\n[plugins.misspelt]")
    stopped = failures(pet)
    expected = {"plugin chat", "plugin needy", "plugin misspelt", "SPI"}
    assert set(stopped) == expected
    assert "CHAT_TOKEN" in stopped["plugin chat"] and "spidev1.0" in stopped["SPI"]

    model.default = Reply(status=402)
    pet.start().client().store("hi")
    until(
        lambda: (
            (s := pet.query("status"))["plugins"]["chat"] == "needs-setup"
            and model.requests
            and s["providers"][0]["trouble"]
        )
    )
    assert set(failures(pet)) >= expected | {"provider den"}


def test_a_silent_core_does_not_hold_up_the_doctor(pet, monkeypatch):
    pet.start().kill("core", signal.SIGSTOP)
    monkeypatch.setattr(set_up, "_PATIENCE_SECONDS", 0.1)
    found = {finding.subject: finding.found for finding in examine(pet.home)}
    assert "core does not answer" in found["pet"] and "disk" in found


def put(root, files):
    for name, text in files.items():
        (root / name).parent.mkdir(parents=True, exist_ok=True)
        (root / name).write_text(text)


def fixes(findings):
    return " ".join(finding.fix for finding in findings).strip()


def test_buses_and_pins(tmp_path, monkeypatch):
    def check(*claims):
        return fixes(Hardware(tmp_path).check(claims))

    assert list(Hardware(tmp_path).check(["region battery", "tool pin"])) == []
    assert "do_spi 0" in check("bus spi0")
    assert "do_i2c 0" in check("bus i2c1 (shared)")
    assert "no pins" in check("pin GPIO5")
    put(tmp_path, {"dev/spidev0.0": "", "dev/i2c-1": "", "dev/gpiochip0": ""})
    monkeypatch.setattr(hardware, "find_spec", lambda _: None)
    assert "python3-lgpio" in check("pin GPIO5")
    monkeypatch.setattr(hardware, "find_spec", lambda name: name == "lgpio")
    assert check("bus spi0", "bus i2c1 (shared)", "pin GPIO5") == ""

    # Nothing is closed to root, who may be running this.
    monkeypatch.setattr(os, "access", lambda *_: False)
    os.chown(tmp_path / "dev/spidev0.0", -1, os.getgid() or 1)
    user, group = pwd.getpwuid(os.getuid()).pw_name, SimpleNamespace(gr_name="spi", gr_mem=[])
    monkeypatch.setattr(grp, "getgrgid", lambda _: group)
    assert f"sudo usermod -aG spi {user}" in check("bus spi0")
    group.gr_mem.append(user)
    assert "Log out" in check("bus spi0")


def test_bluetooth_is_mended_step_by_step(tmp_path):
    radio = "sys/class/bluetooth/hci0/rfkill0"
    for fix, mending in (
        ("disable-bt", {f"{radio}/hard": "1\n", f"{radio}/soft": "1\n"}),
        ("switch on", {f"{radio}/hard": "0\n"}),
        ("rfkill unblock", {f"{radio}/soft": "0\n", "proc/1/comm": "systemd\n"}),
        ("enable --now bluetooth", {"proc/7/comm": "bluetoothd\n"}),
    ):
        assert fix in fixes(Hardware(tmp_path).check(["bus ble (shared)"]))
        put(tmp_path, mending)
    assert [finding.fix for finding in Hardware(tmp_path).check(["bus ble"])] == [""]


def test_clock_disk_and_memory(tmp_path, monkeypatch):
    (home := Home(tmp_path / "home")).create()
    machine = Machine(home, tmp_path)
    assert fixes(machine.clock()) == ""
    home.log.touch()
    os.utime(home.log, (0, time.time() + 3 * 86_400))
    assert "set-ntp" in fixes(machine.clock())
    home.log.touch()
    (tmp_path / "run/systemd/timesync").mkdir(parents=True)
    assert "set-ntp" in fixes(machine.clock())
    put(tmp_path, {"run/systemd/timesync/synchronized": ""})
    assert fixes(machine.clock()) == ""

    for megabytes, enough in ((250, True), (60, False)):
        put(tmp_path, {"proc/meminfo": f"MemTotal:  425984 kB\nMemAvailable:  {megabytes * 1024} kB\n"})
        monkeypatch.setattr(shutil, "disk_usage", lambda _, free=megabytes << 20: SimpleNamespace(free=free))
        assert (not fixes(machine.memory()), not fixes(machine.disk())) == (enough, enough)
