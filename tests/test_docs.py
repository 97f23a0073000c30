"""The manual is held to the code."""

import dataclasses
import inspect
import json
import re
import tomllib
from pathlib import Path
from subprocess import PIPE
from typing import get_args

import click
import jsonschema
import msgspec
import pytest
from harness import until
from plugin_files import shows

from shelldon_contracts import Home, Manifest, Pet
from shelldon_contracts.bodies.display import DisplaySettings
from shelldon_contracts.bodies.events import EventData
from shelldon_contracts.bodies.tools import McpServer
from shelldon_contracts.bus.schema import wire_schema
from shelldon_contracts.plugin.hooks import Hooks
from shelldon_core.cli import shelldon
from shelldon_core.config.load import ConfigFile, load_settings
from shelldon_core.config.providers import ProviderTable
from shelldon_core.config.settings import Tables

DOCS = Path(__file__).parents[1] / "docs"


def first_cells(page, heading):
    section = (DOCS / page).read_text().partition(f"## {heading}")[2].partition("\n## ")[0]
    return {cell.removeprefix("await ") for cell in re.findall(r"^\| `(.*?)` \|", section, re.MULTILINE)}


def members(owner):
    return {
        name
        if isinstance(member, property)
        else f"{name}({', '.join(list(inspect.signature(member).parameters)[1:])})"
        for name, member in vars(owner).items()
        if not name.startswith("_")
    }


def test_the_plugin_reference_has_the_real_signatures():
    page = "plugin-reference.md"
    assert first_cells(page, "Hooks") == members(Hooks)
    assert first_cells(page, "The handle") == members(Pet)
    assert first_cells(page, "Manifest") == {field.name for field in dataclasses.fields(Manifest)}
    assert first_cells(page, "Events") == {
        f"{data.__name__}({', '.join(data.__struct_fields__)})" for data in get_args(EventData)
    }


def test_the_tutorial_passes_its_own_test_and_runs_in_a_pet(pet, tmp_path):
    for name, code in re.findall(
        r"```python\n# ([\w.]+).*?\n(.*?)```", (DOCS / "plugins.md").read_text(), re.DOTALL
    ):
        with (tmp_path / name).open("a") as file:
            file.write(code)
    (tmp_path / "pytest.ini").touch()  # The folder may lie under another project's settings.
    assert "1 passed" in pet.command("plugins", "test", tmp_path / "test_tally.py").stdout
    pet.command("plugins", "install", tmp_path / "tally.py")
    owner = pet.start().client()
    owner.ask("hi")
    shows(pet, "1 chats", "widget-1")
    assert owner.ask("/tally") == "1 so far."


def test_the_wire_schema_is_current_and_takes_the_manuals_example():
    stored = (DOCS / "wire.schema.json").read_text()
    assert stored.strip() == wire_schema(), "python -m shelldon_contracts.bus.schema > docs/wire.schema.json"
    example = json.loads(re.search(r"```json\n(.*?)```", (DOCS / "wire.md").read_text(), re.DOTALL)[1])
    jsonschema.validate(example, json.loads(stored))
    del example["body"]["room"]
    with pytest.raises(jsonschema.ValidationError):
        jsonschema.validate(example, json.loads(stored))


def test_the_configuration_pages_have_every_setting_and_its_default():
    rows = dict(
        re.findall(r"^\| `([\w.*]+)` \|(.*?)\|", (DOCS / "configuration.md").read_text(), re.MULTILINE)
    )
    real = {}
    for table in msgspec.structs.fields(Tables):
        if table.name == "display":
            real["display.*"] = None
        elif isinstance(table.default, msgspec.Struct):
            real |= {f"{table.name}.{k}": v for k, v in msgspec.structs.asdict(table.default).items()}
        else:
            real[f"{table.name}.NAME"] = None
    assert rows.keys() == real.keys()
    for name, cell in rows.items():
        if written := re.fullmatch(r" `(.*?)` ", cell):
            assert tomllib.loads(f"v = {written[1]}")["v"] == json.loads(json.dumps(real[name])), name
    for page, settings in (
        ("display.md", DisplaySettings),
        ("brains.md", ProviderTable),
        ("tools.md", McpServer),
    ):
        text = (DOCS / page).read_text()
        assert not [
            name for name in settings.__struct_fields__ if not re.search(rf"`{name}\b|\b{name} =", text)
        ]


def test_each_toml_example_is_a_config_that_loads(tmp_path):
    pages = (page.read_text() for page in sorted(DOCS.glob("*.md")))
    examples = [text for page in pages for text in re.findall(r"```toml\n(.*?)```", page, re.DOTALL)]
    configs = [text for text in examples if tomllib.loads(text).keys() <= set(ConfigFile.__struct_fields__)]
    assert len(configs) >= 10
    for text in configs:
        (tmp_path / "config.toml").write_text(text)
        load_settings(Home(tmp_path))


def test_each_link_leads_somewhere():
    for page in (DOCS.parent / "README.md", *DOCS.glob("*.md")):
        for target, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", page.read_text()):
            path = page.parent / target if target else page
            assert path.exists(), f"{page.name}: {target}"
            headings = re.findall(r"^#+ (.*)", path.read_text(), re.MULTILINE) if anchor else ()
            slugs = [re.sub(r"[^\w -]", "", heading).lower().replace(" ", "-") for heading in headings]
            assert not anchor or anchor in slugs, f"{page.name}: {target}#{anchor}"


def python_example(page):
    return re.search(r"```python\n(.*?)```", (DOCS / page).read_text(), re.DOTALL)[1]


def test_the_simulated_pins_example_passes(fake_pet):
    exec(python_example("hardware.md"), example := {})
    example["test_a_double_tap_hushes"](fake_pet)


def test_the_transport_outline_pairs_and_chats_with_a_service_that_counts_in_numbers(pet, tmp_path):
    notes, posted = tmp_path / "notes", tmp_path / "posted"
    notes.touch()
    posted.touch()
    loft = f"""
import asyncio
from pathlib import Path
from types import SimpleNamespace
from shelldon_contracts import *

async def connect(token):
    return SimpleNamespace(notes=notes)

async def notes(after):
    done = int(after or 0)
    while not await asyncio.sleep(0.02):
        for done, text in enumerate(Path("{notes}").read_text().splitlines()[done:], done + 1):
            yield SimpleNamespace(user=7, chat=70, id=done, text=text)

async def post(room, text):
    with open("{posted}", "a") as file:
        print(room, text, file=file)
"""
    (tmp_path / "pigeon.py").write_text(loft + python_example("transports.md"))
    pet.command("plugins", "install", tmp_path / "pigeon.py")
    pet.start()
    with pet.spawn(
        "shelldon", "plugins", "configure", "pigeon", stdin=PIPE, stdout=PIPE, text=True
    ) as asking:
        asking.stdin.write("\npigeon-token\n")
        asking.stdin.close()
        code = next(line for line in asking.stdout if "this code" in line).split()[-1]
        notes.write_text(f"{code}\n")
        assert asking.wait(45) == 0
    notes.write_text(f"{code}\nhi\n")
    until(lambda: "70 Hello!\n" in posted.read_text())
    assert "now I know you" in posted.read_text()
    assert code not in str(pet.history())


def unknown_word(line):
    """The first subcommand or option that the real command lacks."""
    command = shelldon
    for word in (word.strip("[]") for word in line.split()):
        if re.match(r"--?[a-z]", word):
            if word not in {
                "--help",
                *(name for p in command.params for name in (*p.opts, *p.secondary_opts)),
            }:
                return word
        elif isinstance(command, click.Group) and word.islower():
            if not command.commands.keys() >= set(word.split("|")):
                return word
            command = command.commands[word.split("|")[0]]
    return None


def test_each_command_and_option_that_the_manual_names_is_real():
    assert (unknown_word("plugins add x"), unknown_word("plugins new x --sort y")) == ("add", "--sort")
    pages = "\n".join(page.read_text() for page in (DOCS.parent / "README.md", *DOCS.glob("*.md")))
    shell = "".join(re.findall(r"```sh\n(.*?)```", pages, re.DOTALL))
    lines = re.findall(r"^(?:shelldon|scripts/run) ([^#|>\n]*)", shell, re.MULTILINE)
    lines += re.findall(r"`(?:shelldon|scripts/run)\s([^`]*)`(?! in `ps`)", pages)
    assert len(lines) > 80
    assert [line for line in lines if unknown_word(line)] == []
