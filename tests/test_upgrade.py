"""`shelldon upgrade` on a real pet and real git. Real installs are in release/test_dist.py."""

import subprocess
import tarfile

import pytest
from test_service import Systemd

from shelldon_contracts.runtime.locks import RoleLock


def git(folder, *arguments):
    identity = ["-c", "user.name=test", "-c", "user.email=test@example.invalid"]
    subprocess.run(["git", "-C", folder, *identity, *arguments], check=True, capture_output=True)


class Project:
    """A clone and its origin. A version's installer is all that it holds."""

    def __init__(self, pet, folder):
        self.origin, self.clone, self.log = folder / "origin", folder / "my clone", folder / "installs"
        (self.origin / "scripts").mkdir(parents=True)
        git(self.origin, "init")
        self.publish("old")
        git(folder, "clone", self.origin, self.clone)
        pet.env["SHELLDON_INSTALLER"] = str(self.clone / "scripts/install")

    def publish(self, version, then=""):
        (installer := self.origin / "scripts/install").write_text(
            f"#!/bin/sh\necho {version} >>{self.log}\n{then}\n"
        )
        installer.chmod(0o755)
        git(self.origin, "add", ".")
        git(self.origin, "commit", "-m", version)

    def installs(self):
        return self.log.read_text().split() if self.log.exists() else []


@pytest.fixture
def project(pet, tmp_path):
    return Project(pet, tmp_path)


def test_it_backs_up_and_the_pet_returns_with_its_keys_even_after_a_failure(pet, model, project):
    pet.env["DEN_KEY"] = "only-in-the-first-shell"
    owner = pet.configure(provider='key = "DEN_KEY"').start().client()
    del pet.env["DEN_KEY"]
    owner.ask("before")
    actors = set(pet.pids()) - {pet.process.pid}

    project.publish("new", f"! {pet.bin}/shelldon run 2>{project.log}.meanwhile")
    assert "running again" in pet.command("upgrade").stdout
    assert project.installs() == ["new"]
    assert "`shelldon upgrade` is at work" in project.log.with_suffix(".meanwhile").read_text()
    (backup,) = pet.home.root.glob("backups/*")
    with tarfile.open(backup) as tar:
        assert b"before" in tar.extractfile("db/pet.sqlite3").read()
    assert owner.ask("after") == "Hello!"
    assert "only-in-the-first-shell" in str(model.requests[-1].headers)
    assert pet.process.pid in pet.pids() and not actors & set(pet.pids())

    project.publish("broken", "exit 1")
    failed = pet.command("upgrade", check=False)
    assert failed.returncode == 1 and "could not be installed" in failed.stderr
    assert project.installs() == ["new", "broken", "new"]
    assert owner.ask("and now?") == "Hello!"
    pet.stop()


def test_the_service_is_stopped_and_started_by_systemd_whatever_its_name(pet, project, tmp_path):
    systemd = Systemd(pet, tmp_path)
    pet.env["PATH"] += ":/usr/bin"
    systemd.run("install", "--name", "den")
    (systemd.units / "other.service").write_bytes(b"[Unit]\nDescription=\xff\n")
    project.publish("new", f"echo install >>{systemd.bin}/log")
    for state, steps in (
        ("active", ["stop den.service", "install", "start den.service"]),
        ("failed", ["stop den.service", "install", "start den.service"]),
        ("inactive", ["install"]),
    ):
        (systemd.bin / "log").write_text("")
        pet.env["UNIT_IS"] = f"{state} success"
        pet.command("upgrade", "--folder", systemd.units)
        assert (systemd.bin / "log").read_text().splitlines() == steps


def test_what_cannot_be_upgraded_is_left_as_it_is(pet, project):
    def refusal(*arguments):
        done = pet.command("upgrade", *arguments, check=False)
        assert done.returncode == 1 and not project.installs()
        return done.stderr

    project.publish("new")
    (edited := project.clone / "scripts/install").write_text("my own change")
    assert "your own changes" in refusal() and edited.read_text() == "my own change"
    (lock := RoleLock(pet.home, "upgrade")).acquire()
    assert "Another upgrade" in refusal()
    lock.close()
    project.origin.rename(project.origin.with_name("gone"))
    assert "Check the network" in refusal()
    git(project.clone, "checkout", "--detach")
    assert "Check out a branch" in refusal()
    del pet.env["SHELLDON_INSTALLER"]
    assert "no folder shelldon" in refusal("shelldon")
    assert "must hold one wheel" in refusal(project.clone)


@pytest.mark.parametrize(
    ("wanted", "laggard"), [("<0.0.9,>=0.0.1", "shelldon-worker"), (">=90.1,<91", "shelldon-contracts")]
)
def test_a_worker_of_another_release_is_refused_at_start(pet, tmp_path, wanted, laggard):
    (info := tmp_path / "site/shelldon_worker-7.dist-info").mkdir(parents=True)
    (info / "METADATA").write_text(
        f"Name: shelldon-worker\nVersion: 7\nRequires-Dist: shelldon-contracts{wanted}\n"
    )
    pet.env["PYTHONPATH"] = str(info.parent)
    refused = pet.command("run", check=False)
    assert refused.returncode == 1 and f"Upgrade {laggard}." in refused.stderr


def test_tab_completes_in_bash(pet):
    script = """
        eval "$(shelldon completion bash)"
        COMP_WORDS=(shelldon plugins con) COMP_CWORD=2
        $(complete -p shelldon | sed 's/.*-F //') && echo "${COMPREPLY[@]}"
    """
    environment = pet.env | {"PATH": f"{pet.bin}:{pet.env['PATH']}"}
    done = subprocess.run(["bash", "-c", script], env=environment, capture_output=True, text=True)
    assert done.stdout == "configure\n", done.stderr
