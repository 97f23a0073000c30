"""Plugins in a real pet."""

import json
import os

import pytest
from harness import until
from plugin_files import CHATS, QUICK, in_state, listed, shows, write, write_tally

from shelldon_contracts import OutboundMessage


def test_a_loose_file_reacts_and_keeps_its_state_across_restarts(pet):
    write_tally(pet)
    pet.start().client().ask("hi")
    shows(pet, "1 chats")
    pet.restart().client().ask("hi")
    shows(pet, "2 chats")
    pet.kill("plugin-host")
    in_state(pet, "tally", "running")
    pet.kill("core")
    until(lambda: pet.status().get("plugins") == {"tally": "running"})
    pet.client().ask("hi")
    shows(pet, "3 chats")


def test_all_that_the_handle_offers_reaches_the_pet(pet, model):
    code = '''
    @dataclass
    class Settings:
        room: str

    async def run(pet):
        await pet.set_context(f"21 °C in the {pet.settings(Settings).room}")
        await pet.draw(Region.WIDGET_1, Bar(0.5, "half"))
        print("my secret is", pet.secret("LAMP_KEY"))
        ring = pet.threadsafe(lambda word: pet.tell(word))
        async for _ in pet.on(ToolUsed):
            threading.Thread(target=ring, args=["from a thread"]).start()
            await pet.emit(Signal("lamp.lit", {"times": 1}))

    async def dim(pet, text):
        """dim the lamp"""
        leaks = [name for name in os.environ if 'KEY' in name or 'STASH' in name]
        return f"{pet.secret('LAMP_KEY')} dimmed to {text}; {leaks}"

    def light(colour: str, pet) -> str:
        """Light the lamp."""
        return f"it is {colour}"

    shelldon_commands = hookimpl(lambda: [dim])
    shelldon_tools = hookimpl(lambda: [light])
    '''
    manifest = 'settings=Settings, secrets=["LAMP_KEY"], regions=[Region.WIDGET_1], emits=["lamp.lit"], '
    write(pet, "lamp", code, f"{manifest} subscribes=[EventKind.TOOL_USED]")
    moth = "async def run(pet):\n async for s in pet.on(Signal): await pet.draw(Region.BATTERY, s.topic)"
    write(pet, "moth", moth, 'subscribes=["lamp.lit"], regions=[Region.BATTERY]')
    pet.configure('[plugins.lamp]\nroom = "den"\nslot = "widget-3"')
    pet.env |= {"LAMP_KEY": "lamp-secret-1", "OPENAI_API_KEY": "not-for-plugins"}
    owner = pet.start().client(adopts=True)
    shows(pet, {"type": "bar", "fraction": 0.5, "label": "half"}, "widget-3")
    assert owner.ask("/dim 30") == "[secret] dimmed to 30; []"
    assert "/dim - dim the lamp" in owner.ask("/help")
    assert "Bad arguments" in owner.use(model, "light", colour=3)
    assert owner.use(model, "light", colour="red") == "it is red"
    assert any("/approve" in text for text in owner.texts())
    assert b"C in the den" in model.requests[-1].raw
    shows(pet, "lamp.lit", "battery")
    if "from a thread" not in owner.texts():
        owner.expect(OutboundMessage, lambda message: message.text == "from a thread")
    log = pet.command("logs", "--plugin", "lamp").stdout
    assert "my secret is [secret]" in log
    assert "awake" not in log


AT_IMPORT = {
    "raises": "1 / 0",
    "exits": "sys.exit(3)",
    "segfaults": "ctypes.string_at(0)",
    "spins": "while True: pass",
}
THREADED = "async def run(pet):\n threading.Thread(target=time.sleep, args=[600]).start()"
LATER = {
    "raises": ("1 / 0", "ZeroDivisionError"),
    "exits": ("sys.exit(3)", "SystemExit"),
    "quits": ("os._exit(3)", "exit status 3"),
    "segfaults": ("ctypes.string_at(0)", "Segmentation fault"),
    "segfaults-aside": ("await asyncio.to_thread(ctypes.string_at, 0)", "Segmentation fault"),
    "quits-aside": ("await asyncio.to_thread(os._exit, 3)", "exit status 3"),
    "holds-the-lock": (
        "await asyncio.to_thread(lambda: time.sleep(0.1) or re.match('(a+)+b', 'a' * 99))",
        "blocked",
    ),
    "strays": ("async def no(): 1 / 0\n  asyncio.create_task(no())", "ZeroDivisionError"),
    "blocks": ("time.sleep(600)", "blocked"),
    "spins": ("while True: await asyncio.sleep(0)", "processor busy"),
    "leaks": (
        "while True: pet.__dict__.setdefault('x', []).append(b'x' * 2**22); await asyncio.sleep(0.01)",
        "memory",
    ),
    "floods": ("while True: await pet.nudge()", "flooded"),
}


def test_plugins_that_fail_at_import_are_named_and_the_rest_lives(pet):
    for name, code in AT_IMPORT.items():
        write(pet, name, code)
    write_tally(pet)
    owner = pet.configure("[supervisor]\nplugin_stall_seconds = 1").start().client(adopts=True)
    in_state(pet, "tally", "running")
    owner.ask("hi")
    shows(pet, "1 chats")
    for name in AT_IMPORT:
        assert in_state(pet, name, "quarantined")["error"]
    until(
        lambda: (
            owner.ask("/help") and sum("switched it off" in text for text in owner.texts()) == len(AT_IMPORT)
        )
    )
    assert "ZeroDivisionError" in pet.command("logs", "--plugin", "raises").stdout
    pet.command("plugins", "remove", "spins")
    pet.restart()
    assert listed(pet)["segfaults"]["state"] == "quarantined"
    assert not pet.sql("SELECT * FROM outbox WHERE text LIKE '%segfaults%'")


@pytest.mark.parametrize("fault", LATER)
def test_a_plugin_that_fails_later_gets_the_strike_and_its_neighbour_goes_on(pet, fault):
    code, cause = LATER[fault]
    write(pet, "culprit", f"async def run(pet):\n async for _ in pet.events():\n  {code}", CHATS)
    write_tally(pet)
    write(pet, "threaded", THREADED)
    owner = pet.configure(f"{QUICK}hang_seconds = 6").start().client()
    in_state(pet, "tally", "running")
    owner.ask("hi")
    owner.ask("while it fails")
    assert cause in until(lambda: listed(pet)["culprit"]["error"])
    pet.command("plugins", "disable", "culprit")
    assert not in_state(pet, "tally", "running")["error"]
    owner.ask("again")
    shows(pet, "3 chats")


def test_three_strikes_quarantine_until_it_is_enabled_and_safe_mode_runs_none(pet):
    write(pet, "moody", "async def run(pet):\n (pet.folder / 'mended').read_text()")
    owner = pet.start().client(adopts=True)
    assert "moody failed 3 times" in owner.reply().text
    (pet.home.plugins / "data/moody/mended").touch()
    assert "running" in pet.command("plugins", "enable", "moody").stdout
    pet.stop()
    pet.start("--safe").client().ask("hi")
    assert not pet.pids("plugin-host")
    assert "safe mode" in pet.status()["problems"]


TOOL = "def beep():\n 'Beep.'\nshelldon_tools = hookimpl(lambda: [beep])"


@pytest.mark.parametrize("files", ["abcdefghij", "jihgfedcba"])
def test_a_conflict_names_both_parties_whatever_the_order(pet, files):
    pairs = {
        "pin GPIO17": ('pins=["GPIO17"]', 'pins=["BOARD11"]'),
        "region widget-1": ("regions=[Region.WIDGET_1]",) * 2,
        "tool beep": ("", ""),
        "pin GPIO10, which spi0 uses": ('shared_buses=["spi0"]', "pins=[10]"),
        "bus i2c1": ('buses=["i2c1"]', 'shared_buses=["i2c1"]'),
    }
    file_names = iter(files)
    for number, (claim, manifests) in enumerate(pairs.items()):
        for side, manifest in zip("xy", manifests, strict=True):
            write(pet, f"{side}{number}", TOOL * ("tool" in claim), manifest, next(file_names))
    write(pet, "thief", "", 'secrets=["OPENAI_API_KEY"]')
    write_tally(pet)
    in_state(pet.start(), "tally", "running")
    for number, claim in enumerate(pairs):
        for side in "xy":
            assert (
                f"x{number} and y{number} both claim the {claim}"
                in in_state(pet, f"{side}{number}", "refused")["error"]
            )
    assert "the pet's own" in in_state(pet, "thief", "refused")["error"]
    pet.command("plugins", "disable", "y0")
    in_state(pet, "x0", "running")


def test_what_a_plugin_lacks_is_named_with_no_strike_and_configure_supplies_it(pet):
    code = """
    @dataclass
    class Settings:
        city: str
        days: int = 3
        greeting: str = ""

    @hookimpl
    def shelldon_setup(setup):
        setup.settings["greeting"] = setup.ask("Greeting")

    @hookimpl
    def shelldon_diagnose(settings, secrets):
        return [Finding("sky", f"{settings.city} {secrets['SKY_KEY']} {sorted(secrets)}")]

    async def run(pet):
        await pet.draw(Region.STATUS_BAR, repr(pet.settings(Settings)))
    """
    write(pet, "sky", code, 'settings=Settings, secrets=["SKY_KEY"], regions=[Region.STATUS_BAR]')
    write(pet, "future", "import no_such_thing", 'contracts=">=9"')
    write(pet, "needy", "import no_such_thing")
    pet.configure("# my comment")
    stopped = {each["name"]: each for each in json.loads(pet.command("plugins", "list", "--json").stdout)}
    assert "Upgrade shelldon" in stopped["future"]["error"]
    assert stopped["future"]["state"] == "incompatible"
    assert "no_such_thing" in in_state(pet.start(), "needy", "needs-setup")["error"]
    assert "city: it is missing" in in_state(pet, "sky", "needs-setup")["error"]
    said = pet.command("plugins", "configure", "sky", input="Oslo\nmany\n5\n\n'sky-secret' \nHei\n").stdout
    assert "a whole number" in said
    shows(pet, "Settings(city='Oslo', days=5, greeting='Hei')")
    assert "# my comment" in pet.home.config.read_text()
    assert "sky: Oslo [secret] ['SKY_KEY']" in pet.command("doctor", check=False).stdout
    assert "Did you mean 'sky'" in pet.command("plugins", "enable", "skye", check=False).stderr


def test_everyday_mistakes_have_a_way_out(pet, tmp_path):
    write_tally(pet)
    write(pet, "numbered", "", "version=1.0")
    write(pet, "pathed", "import pathlib\n@dataclass\nclass S: p: pathlib.Path", "settings=S")
    write(pet, "tally", "", "", file="tally_old")
    write(
        pet,
        "poller",
        f"{THREADED}\n raise NeedsSetup('no')",
    )
    write(pet, "my-lamp", "async def run(pet):\n pet.load(dict)", file="my_lamp").rename(
        tmp_path / "my_lamp.py"
    )
    pet.start().sql("INSERT INTO plugin_states VALUES ('my-lamp', x'31')")
    assert "version: it must be text" in in_state(pet, "numbered", "refused")["error"]
    assert "settings: Use str" in in_state(pet, "pathed", "refused")["error"]
    assert "tally.py or tally_old.py" in pet.command("plugins", "remove", "tally", check=False).stderr
    pet.command("plugins", "remove", "tally_old")
    pet.command("plugins", "install", tmp_path / "my_lamp.py")
    assert "plugins reset my-lamp" in in_state(pet, "my-lamp", "needs-setup")["error"]
    pet.command("plugins", "reset", "my-lamp")
    assert not in_state(pet, "my-lamp", "running")["error"]
    pet.command("plugins", "remove", "my-lamp")
    assert "lamp" not in pet.home.config.read_text()
    in_state(pet, "tally", "running")
    until(lambda: [len(os.listdir(f"/proc/{pid}/task")) for pid in pet.pids("plugin-host")] == [1])  # noqa: PTH208
