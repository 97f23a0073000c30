"""A home folder as a release wrote it, and what today's code makes of it."""

import json
import re
import tarfile

from harness import calling, until
from plugin_files import write

from shelldon_contracts import OutboundMessage

from .builds import CORE
from .frames import keeps
from .pets import PET, ask, pet_in

_EXPECTED = "expected.json"
_FLEETING = ("run", "logs", "__pycache__")
_COUNTER = """
async def count(pet, text):
    "count the calls"
    await pet.save(pet.load(int) + 1)
    return f"call {pet.load(int)}"

@hookimpl
def shelldon_commands():
    return [count]
"""


def write_home(environment, tree, archive):
    with pet_in(environment.hold(dict.fromkeys(PET, tree)).bin) as pet:
        write(pet, "counter", _COUNTER)
        pet.configure('[pet]\nname = "Pip"\ntimezone = "Asia/Tokyo"').start()
        pet.model.script(calling("remember", text="The cat is Miso"), "Noted, 猫.")
        ask(pet, "my cat is Miso")
        for command in ("/remember I like tea", "/vault the shed is 4711", "/remind every day at 9am pills"):
            ask(pet, command)
        until(lambda: pet.command("ask", "/count", check=False).stdout == "call 1\n", "the plugin")
        (pet.home.workspace / "notes.txt").write_text("a file of the model's")
        away = pet.client(room="away", confirms=False)
        pet.model.script("A reply that was never confirmed.")
        away.ask("are you there?")
        pet.stop()
        (pet.home.root / _EXPECTED).write_text(json.dumps(_contents(pet)))
        with tarfile.open(archive, "w:gz") as tar:
            for path in _files(pet):
                member = tarfile.TarInfo(str(path.relative_to(pet.home.root)))
                member.size, member.mode = path.stat().st_size, 0o600
                with path.open("rb") as file:
                    tar.addfile(member, file)


def check_home_opens(environment, tree, archive):
    environment.hold(dict.fromkeys(PET, tree))
    with pet_in(environment.bin) as pet, pet_in(environment.bin) as fresh:
        _unpack(archive, pet)
        keeps(_contents(pet), json.loads((pet.home.root / _EXPECTED).read_text()), "home")
        fresh.command("memory", "list")
        schemas = [
            {
                (name, " ".join(str(sql).split()))
                for name, sql in each.sql("SELECT name, sql FROM sqlite_master")
            }
            for each in (pet, fresh)
        ]
        differ = sorted({name for name, _ in schemas[0] ^ schemas[1]})
        assert not differ, f"{differ} differ from a new home's. A released migration never changes: add one."
        pet.start()
        away = pet.client(room="away")
        away.expect(OutboundMessage, lambda reply: reply.text == "A reply that was never confirmed.")
        assert ask(pet, "who is my cat?") == "Hello!"
        assert all(words in pet.model.requests[-1].text for words in ("Pip", "The cat is Miso", "Noted, 猫."))
        assert "pills" in ask(pet, "/reminders")
        assert ask(pet, "/count") == "call 2"


def check_newer_home_is_refused(environment, tree, archive):
    with pet_in(environment.hold(dict.fromkeys(PET, tree)).bin) as pet:
        _unpack(archive, pet)
        pet.command("memory", "list")  # Which brings it to today's format.
        pet.sql(f"PRAGMA user_version = {pet.sql('PRAGMA user_version')[0][0] + 1}")
        before = {path: path.read_bytes() for path in _files(pet)}
        for command in (["ask", "hi"], ["memory", "remember", "this"]):
            refused = pet.command(*command, check=False)
            assert refused.returncode == 1 and f"Upgrade {CORE}" in refused.stderr, (
                "a newer home is not refused"
            )
        touched = [path.name for path in _files(pet) if before.pop(path, None) != path.read_bytes()]
        assert not touched and not before, f"a newer home is touched: {touched or list(before)}"


def _contents(pet):
    """What the owner can see of a stopped pet."""
    kept = (path for folder in (pet.home.vault, pet.home.workspace) for path in folder.rglob("*"))
    return {
        "notes": json.loads(pet.command("memory", "list", "--json").stdout),
        "changes": json.loads(pet.command("memory", "changes", "--json").stdout),
        "history": list(map(json.loads, pet.command("history", "export", "-").stdout.splitlines())),
        "files": {path.name: path.read_text() for path in kept if path.is_file()},
    }


def _files(pet):
    paths = sorted(path for path in pet.home.root.rglob("*") if path.is_file())
    return [path for path in paths if not set(path.relative_to(pet.home.root).parts) & set(_FLEETING)]


def _unpack(archive, pet):
    with tarfile.open(archive) as tar:
        tar.extractall(pet.home.root, filter="data")
    config = re.sub(r"http://127[^\"]*", pet.model.base_url(), pet.home.config.read_text())
    pet.home.config.write_text(config)
