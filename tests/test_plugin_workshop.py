"""Making, checking and installing plugins."""

import os
import re
import site
import subprocess
import sys
from pathlib import Path

import harness
import pytest
from plugin_files import shows


def run(pet, *command, **options):
    done = subprocess.run(list(map(str, command)), env=pet.env, capture_output=True, text=True, **options)
    assert done.returncode == 0, done.stdout + done.stderr


def test_a_new_plugin_installs_into_a_running_pet_with_no_pip_and_reacts_to_a_chat(
    pet, tmp_path, monkeypatch
):
    # An environment of its own, which borrows the libraries of this one, less pip.
    environment, borrowed = tmp_path / "environment", tmp_path / "borrowed"
    run(pet, sys.executable, "-m", "venv", "--without-pip", environment)
    borrowed.mkdir()
    for entry in Path(site.getsitepackages()[0]).iterdir():
        if entry.name.split("-")[0] != "pip":
            (borrowed / entry.name).symlink_to(entry)
    (next(environment.glob("lib/*/site-packages")) / "borrowed.pth").write_text(
        f"import site; site.addsitedir({str(borrowed)!r})"
    )
    script = environment / "bin/shelldon"
    script.write_text(f"#!{environment}/bin/python\nfrom shelldon_core.cli import main\nmain()")
    script.chmod(0o755)
    monkeypatch.setattr(harness, "BIN", script.parent)
    monkeypatch.chdir(tmp_path)
    pet.env |= {"PIP_NO_INDEX": "1", "PIP_NO_BUILD_ISOLATION": "0", "PIP_CONFIG_FILE": os.devnull}
    owner = pet.start().client()
    pet.command("plugins", "new", "chat-counter")
    assert "running" in pet.command("plugins", "install", "--editable", "chat-counter").stdout
    owner.ask("hi")
    shows(pet, "1 chats", "widget-1")
    source = tmp_path / "chat-counter/src/shelldon_chat_counter.py"
    source.write_text(source.read_text().replace("} chats", "} talks"))
    pet.command("reload")
    shows(pet, "1 talks", "widget-1")
    for word in ("words", "lines"):  # From git, twice, with no new version.
        source.write_text(re.sub(r"} (talks|words)", f"}} {word}", source.read_text()))
        git = "git init -q; git add -A; git -c user.name=test -c user.email=test@localhost commit -qm test"
        run(pet, "sh", "-ec", git, cwd=tmp_path / "chat-counter")
        pet.command("plugins", "install", f"git+file://{tmp_path}/chat-counter")
        shows(pet, f"1 {word}", "widget-1")
    pet.command("plugins", "remove", "chat-counter")
    assert (pet.home.plugins / "installed.json").read_text() == "{}"
    shows(pet, None, "widget-1")
    assert "chat-counter" not in pet.command("plugins", "list").stdout
    assert not pet.status()["problems"]


@pytest.mark.parametrize("kind", ["behavior", "sensor", "transport"])
def test_what_is_generated_passes_its_tests_and_the_check(pet, tmp_path, kind):
    pet.command("plugins", "new", tmp_path / "my-own", "--kind", kind)
    assert " passed" in pet.command("plugins", "test", tmp_path / "my-own").stdout
    assert "No problems" in pet.command("plugins", "check", tmp_path / "my-own").stdout
    assert "there already" in pet.command("plugins", "new", tmp_path / "my-own", check=False).stderr


def test_check_reports_every_problem_at_once(pet, tmp_path):
    (path := tmp_path / "sloppy.py").write_text("""
from shelldon_contracts import *
import shelldon_core

@hookimpl
def shelldon_manifest():
    return Manifest(name="Sloppy", pins=["BOARD1"], regions=[Region.FACE], subscribes=["mesage-answered"])

@hookimpl
async def shelldon_behavior(): ...

@hookimpl
def shelldon_comands(): ...

def untyped(x): "Does it."
shelldon_tools = hookimpl(lambda: [untyped])
""")
    done = pet.command("plugins", "check", path, check=False)
    assert done.returncode == 1
    for words in (
        "line 3",
        "lower-case",
        "BOARD1",
        "'face'",
        "'message-answered'",
        "async def",
        "'shelldon_commands'",
        "x: str",
    ):
        assert words in done.stdout


@pytest.mark.parametrize(
    ("source", "words"),
    [
        ("shelldon", "stranger"),
        ("Shelldon_Core>=1", "stranger"),
        ("./none", "no file"),
        ("gone.py", "No such file"),
    ],
)
def test_install_refuses_what_it_must_not_look_up(pet, source, words):
    assert words in pet.command("plugins", "install", source, check=False).stderr
