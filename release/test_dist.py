"""What is built, and pets that are installed from it, outside the checkout."""

import json
import os
import re
import sys
import tarfile
import zipfile
from pathlib import Path

import pytest
from packaging.metadata import Metadata
from packaging.requirements import Requirement
from packaging.utils import canonicalize_name

from .api import changelog_entry
from .builds import CONTRACTS, CORE, ROOT, Environment, Tree, files_of_checkout, git, run
from .pets import EXAMPLE, ask, check_answers_and_runs_the_example, pet_in

NAMES = Tree(ROOT).names
PLUGINS = "shelldon-plugins-pi"


def may_install(pet):
    """Give the pet's commands this shell's way to the package index, and uv."""
    path = f"{os.environ['PATH']}:{Path(sys.executable).parent}"
    pet.env = {
        name: value for name, value in os.environ.items() if not name.startswith(("PYTHON", "SHELLDON"))
    } | {
        "PATH": path,
        "SHELLDON_HOME": str(pet.home.root),
    }
    return pet


def commit_all(tree):
    git("init", cwd=tree.root)
    git("add", ".", cwd=tree.root)
    git("commit", "-m", "A version", cwd=tree.root)


def check_upgrade(pet, python, newer, *arguments, publish=commit_all):
    """The new code has the old version number, as most commits do."""
    check_answers_and_runs_the_example(pet.start())
    publish(newer.edit(CORE, "daemon/main.py", " is awake", " is awake and newer"))
    assert "running again" in pet.command("upgrade", *arguments).stdout
    check_answers_and_runs_the_example(pet)
    assert "is awake and newer" in pet.log()
    assert len(list(pet.home.root.glob("backups/*.tar.gz"))) == 1
    run(python, "-I", "-c", "import gpiozero, six")  # An extra, and what its new version adds.


def add_to_extra(tree):
    return tree.edit(PLUGINS, "pyproject.toml", "\ngpio = [", '\ngpio = ["six", ')


def test_a_clone_upgrades_and_keeps_its_plugins_in_a_new_environment(today, tmp_path):
    commit_all(origin := today.copy(tmp_path / "origin"))
    git("clone", origin.root, clone := tmp_path / "my clone")
    (tmp_path / "shelldon").symlink_to(clone / "scripts/run")
    with pet_in(tmp_path) as pet:
        run(clone / "scripts/install", "gpio", env=may_install(pet).env)
        pet.command("plugins", "install", today.wheel(EXAMPLE))
        (clone / ".venv/.checkout").unlink()  # As after a move, or a new Python.
        run(clone / "scripts/run", "--version", env=pet.env)
        check_upgrade(pet, clone / ".venv/bin/python", add_to_extra(origin))


def test_a_pet_from_a_git_url_answers_and_upgrades(today, tmp_path):
    commit_all(origin := today.copy(tmp_path / "origin"))
    environment = Environment(tmp_path / "environment")
    url = f"git+{origin.root.as_uri()}#subdirectory=packages"
    environment.pip("install", *(f"{name}{'[gpio]' * (name == PLUGINS)} @ {url}/{name}" for name in NAMES))
    with pet_in(environment.bin) as pet:
        may_install(pet).command("plugins", "install", today.folder(EXAMPLE))
        check_upgrade(pet, environment.bin / "python", add_to_extra(origin))


def test_a_pet_from_wheels_answers_and_upgrades(today, tmp_path):
    def build(tree):
        for wheel in map(tree.wheel, NAMES):
            (tmp_path / wheel.name).symlink_to(wheel)

    environment = Environment(tmp_path / "environment")
    environment.pip("install", *(f"{today.wheel(name)}{'[gpio]' * (name == PLUGINS)}" for name in NAMES))
    with pet_in(environment.bin) as pet:
        may_install(pet).command("plugins", "install", today.wheel(EXAMPLE))
        assert "Name a git URL" in pet.command("upgrade", check=False).stderr
        newer = add_to_extra(today.copy(tmp_path / "newer"))
        check_upgrade(pet, environment.bin / "python", newer, tmp_path, publish=build)


def test_a_pet_answers_on_the_lowest_versions(today, tmp_path):
    environment = Environment(tmp_path).hold(dict.fromkeys([*NAMES, EXAMPLE], today), None, "lowest-direct")
    with pet_in(environment.bin) as pet:
        check_answers_and_runs_the_example(pet.configure(f"[plugins.{EXAMPLE}]").start())
        pet.configure(api="anthropic").command("reload")
        assert ask(pet, "and in the other format?") == "Hello!"


@pytest.mark.parametrize("resolution", ["lowest-direct", "highest"])
@pytest.mark.parametrize("name", NAMES)
def test_a_wheel_imports_alone(today, tmp_path, name, resolution):
    """A module may lack only what an extra names."""
    trees, extras = dict.fromkeys((CONTRACTS, name), today), today.extras(name)
    environment = Environment(tmp_path).hold(trees, None, resolution)
    alone = whole = json.loads(environment.probe("imports.py", name))
    if extras:
        whole = json.loads(environment.hold(trees, {name: extras}, resolution).probe("imports.py", name))
    assert not whole["missing"]
    declared = {canonicalize_name(Requirement(need).name) for need in today.libraries(name, extras)}
    for module, library in alone["missing"].items():
        assert declared & set(map(canonicalize_name, whole["providers"][library])), (
            f"{module} needs {library}"
        )


@pytest.mark.parametrize("name", NAMES)
def test_the_sdist_and_the_wheel_are_complete(today, name):
    stem = f"{name.replace('-', '_')}-{today.versions[name]}"
    with (
        zipfile.ZipFile(today.wheel(name)) as wheel,
        tarfile.open(today.wheel(name).with_name(f"{stem}.tar.gz")) as sdist,
    ):
        metadata = Metadata.from_email(wheel.read(f"{stem}.dist-info/METADATA"), validate=True)
        assert wheel.read(f"{stem}.dist-info/licenses/LICENSE") == (ROOT / "LICENSE").read_bytes()
        sources = {file.partition(f"{name}/src/")[2] for file in files_of_checkout()} - {""}
        assert {file for file in wheel.namelist() if ".dist-info/" not in file} == sources
        assert {f"{stem}/{file}" for file in ("README.md", "LICENSE", "CHANGELOG.md")} <= set(
            sdist.getnames()
        )
    assert (today.source(name) / "py.typed").exists() and changelog_entry(today, name)
    assert metadata.summary and metadata.description and metadata.requires_python
    assert (metadata.license_expression, metadata.description_content_type) == ("MIT", "text/markdown")
    for topic in ("Development Status", "Operating System", "Programming Language", "Topic", "Typing"):
        assert any(classifier.startswith(topic) for classifier in metadata.classifiers), topic
    for need in metadata.requires_dist:
        signs = sorted(bound.operator for bound in need.specifier)
        if need.name.startswith("shelldon"):
            assert (need.name, signs) == (CONTRACTS, ["<", ">="]) and today.allows(name, today)
        else:
            assert {">=", "=="} & set(signs), f"{need} has no lowest version"


def test_nothing_says_to_install_by_name():
    by_name = re.compile(
        r"""(?:(?:pipx?|tool) install|uv add|uvx)(?: +-\S+)* +['"]?shelldon(?![\w\[\],-]* *@)"""
    )
    assert by_name.search("pip install -U " + "'shelldon-core[x]'")
    assert not [name for name in files_of_checkout() if by_name.search((ROOT / name).read_text("latin-1"))]
