"""The face in a real pet."""

import io
import re
import resource
import socket
import time
from contextlib import closing
from pathlib import Path
from threading import Event
from types import SimpleNamespace
from unittest.mock import Mock

from fake_telegram import FakeTelegram
from harness import calling, until
from PIL import Image
from pisugar_server import PiSugarServer
from simulation import HOUR

from shelldon_contracts import Actor, ButtonPressed, Face
from shelldon_contracts.bodies.display import Frame
from shelldon_contracts.bodies.link import Query
from shelldon_contracts.bus.blocking import BlockingBus
from shelldon_contracts.bus.sockets import dial, socket_folder
from shelldon_contracts.testing import Reply
from shelldon_contracts.testing.pins import SimulatedPins
from shelldon_core.display import buttons, frames, outage
from shelldon_plugins_pi.waveshare.simulated import SimulatedWaveshare

STEADY = "[display]\nblinks = false\ncare = {interval = 0}\n"
PARTS = {"battery": (180, 0, 250, 14), "face": (0, 14, 120, 122), "caption": (130, 14, 250, 122)}
BUTTONS = """
from shelldon_contracts import *

@hookimpl
def shelldon_manifest():
    return Manifest(name="buttons", emits=[EventKind.BUTTON_PRESSED])

@hookimpl
def shelldon_commands():
    return [press]

async def press(pet, action):
    await pet.emit(ButtonPressed("a", action=action))
"""
CUT_OFF_TRANSPORT = """
from shelldon_contracts import *

@hookimpl
def shelldon_manifest():
    return Manifest(name="pigeon", settings=TransportSettings)

class Pigeon(Transport):
    async def receive(self, inbox):
        raise ConnectionError("the loft is shut")

    async def send(self, message):
        pass

@hookimpl
def shelldon_transport():
    return Pigeon
"""
STUCK_DRIVER = """
import time
from shelldon_contracts import *

@hookimpl
def shelldon_manifest():
    return Manifest(name="stuck")

class Stuck(Panel):
    size, refresh_seconds = (64, 64), 0.1

    def show(self, image, *, full):
        time.sleep(1000)

@hookimpl
def shelldon_panel():
    return Stuck()
"""


def picture(png):
    return Image.open(io.BytesIO(png)).convert("1")


def with_plugin(pet, name, code):
    pet.home.create()
    (pet.home.plugins / f"{name}.py").write_text(code)


def frame_with(pet, expression=None, caption=None):
    def matches():
        frame = pet.query("screenshot")
        fits = caption is None or re.fullmatch(caption, frame["caption"], re.DOTALL)
        return fits and expression in (None, frame["expression"]) and frame

    return until(matches, f"a frame with {expression} and {caption}")


def caption_of(pet):
    return pet.query("regions").get("caption")


def has_pillow(pid):
    return "_imaging" in Path(f"/proc/{pid}/maps").read_text()


def test_with_no_panel_nothing_is_drawn_until_somebody_looks(pet, model, tmp_path):
    pet.configure(f'{STEADY}faces = {{Party = "(^o^)/"}}')
    assert "not running" in pet.command("screenshot", tmp_path / "off.png").stderr
    owner = pet.start().client(watches=True)
    model.script("Hello, **friend**!")
    owner.ask("hi")
    assert not pet.pids("display") and not any(map(has_pillow, pet.pids()))

    first = pet.query("frame")
    assert first["caption"] == "Hello, friend!" and picture(first["png"]).size == (250, 122)
    assert [pid for pid in pet.pids() if has_pillow(pid)] == pet.pids("display")
    assert owner.ask("/face").endswith(first["expression"])
    assert owner.ask("/face love") == "@(^3^)<3 love"
    second = pet.query("frame", after=first["seq"])
    assert second["expression"] == "love" and second["seq"] > first["seq"] and second["png"] != first["png"]
    pet.command("screenshot", tmp_path / "now.png")
    assert (tmp_path / "now.png").read_bytes() == second["png"] != (tmp_path / "off.png").read_bytes()

    assert "Did you mean 'party'" in owner.ask("/face prty")
    owner.send("/face party")
    owner.expect(Face, lambda face: face.text == "(^o^)/")
    frame_with(pet, "party")
    pet.configure()
    pet.query("reload")
    owner.ask("/face content")
    steady = frame_with(pet, "content")
    assert pet.query("frame", after=steady["seq"])["png"] != steady["png"]  # It blinks.


def test_nothing_private_reaches_the_caption(pet, model, owner):
    def caption_after(question, *replies, client=owner):
        model.script(*replies)
        if choices := client.reply(client.send(question)).choices:
            client.ask(choices[0].command)
        return caption_of(pet)

    assert caption_after("hi", "The shed is code 7741.") == "The shed is code 7741."
    owner.ask("/vault shed lock 7741")
    assert caption_of(pet) is None
    owner.ask("/vault the spare key is under the gnome")
    assert caption_after("again?", "I said 7741.") is None
    assert caption_after("key?", calling("read_vault", query="spare key"), "By the garden statue.") is None
    assert "gnome" in model.requests[-1].tool_results[-1]
    assert caption_after("my password is swordfish", "Swordfish, nice.") is None
    assert (
        caption_after("hush-hush", calling("remember", text="Ring in the jar", sensitive=True), "The jar.")
        is None
    )
    assert caption_after("hello", "Hi, guest.", client=pet.client(owner=False)) is None
    assert caption_after("hello", "Hi, all.", client=pet.client(group=True)) is None
    model.script(calling("run_shell", command="echo swordfish"))
    (_, no, _) = owner.reply(owner.send("my password is swordfish, so try it")).choices
    assert caption_of(pet) is None
    owner.ask(no.command)
    model.script(calling("run_shell", command="echo 5582"))
    (_, no, _) = owner.reply(owner.send("go")).choices
    until(lambda: "5582" in (caption_of(pet) or ""))
    owner.ask("/vault bike lock 5582")
    assert caption_of(pet) is None
    owner.ask(no.command)
    assert caption_after("hi", "All well.") == "All well."

    with_plugin(pet, "pigeon", CUT_OFF_TRANSPORT)
    pet.configure("[display]\ncaptions = false\n[plugins.pigeon]\nallowed_users = [1]").query("reload")
    until(lambda: "the loft is shut" in (caption_of(pet) or ""), "a transport's outage")
    assert "pigeon" in caption_after("hi", "Not for the panel.")
    assert pet.query("regions")["face"] == "worried"


def test_a_waveshare_shows_talk_questions_outages_and_goodbye_and_buttons_answer(pet, model, tmp_path):
    glass = SimulatedWaveshare(tmp_path / "glass")
    with_plugin(pet, "buttons", BUTTONS)
    owner = pet.configure(STEADY + glass.config).start().client(adopts=True)

    def shows(expression=None, caption=None):
        return until(lambda: picture(frame_with(pet, expression, caption)["png"]) == glass.picture)

    until(lambda: glass.picture)
    until(lambda: pet.query("status")["plugins"] == {"buttons": "running", "waveshare": "running"})
    model.script(Reply("Tea time!", gate=(gate := Event())))
    owner.send("hi")
    shows("thinking")
    gate.set()
    shows(caption="Tea time!")
    pet.kill("display")
    before = len(glass.refreshes)
    until(lambda: glass.refreshes[before:])
    shows(caption="Tea time!")
    pet.kill("core")
    until(lambda: pet.status().get("plugins") == {"buttons": "running", "waveshare": "running"})
    owner.ask("/press pet")
    shows("love")

    for verdict, lines, ran in (("approve", 40, False), ("deny", 1, False), ("approve", 1, True)):
        model.script(calling("run_shell", command="true\n" * (lines - 1) + "true"), "Over.")
        (yes, no, _) = owner.reply(owner.send("go")).choices
        shows("curious", f"#{yes.command.split()[1]} May I use run_shell.*")
        if lines > 1:
            time.sleep(buttons._READING_SECONDS)
            owner.ask(f"/press {verdict}")
            assert "run_shell" in owner.ask("/approvals")
            owner.send(no.command)
        else:
            until(lambda: owner.ask(f"/press {verdict}") and not pet.query("approvals"))  # noqa: B023
        until(lambda: caption_of(pet) == "Over.")
        assert ("said no" not in model.requests[-1].tool_results[-1]) == ran

    model.script(Reply("Blah.", gate=Event()))
    asked = owner.store("talk for ever")
    until(lambda: "talk for ever" in str(model.requests[-1].raw))
    shows("thinking")
    owner.send("/press hush")
    assert owner.reply(asked).text == "Hushed by the button."
    shows("hushed", "")

    model.default = Reply(status=401)
    owner.ask("anyone there?")
    shows("worried", rf"{re.escape(socket.gethostname())} ([\d.]+|\(no network\))\nI can't think.*den.*")
    pet.stop()
    pet.command("screenshot", tmp_path / "off.png")
    assert glass.picture == picture((tmp_path / "off.png").read_bytes())
    assert glass.refreshes[-1].full and glass.asleep
    assert [each.picture for each in glass.refreshes].count(glass.picture) == 1  # None when core crashed.

    seen = [glass.picture]
    for broken in ("no config at all", f"[brain]\nchain = ['a' 'b']\n{glass.config}"):
        pet.home.config.write_text(broken)
        assert pet.command("run", check=False).returncode == 1
        assert glass.picture not in seen and glass.asleep
        seen.append(glass.picture)
        (pet.home.run / "panel.json").unlink(missing_ok=True)  # Next, as if the pet had never run.


def test_telegram_a_button_and_a_draining_battery_each_change_the_picture_on_the_wire(pet, model, tmp_path):
    def on_glass(expression=None, caption=None):
        frame = until(
            lambda: (shot := picture(frame_with(pet, expression, caption)["png"])) == glass.picture and shot
        )
        return {part: frame.crop(box).tobytes() for part, box in PARTS.items()}

    def with_battery(label):
        until(lambda: label in str(pet.query("regions").get("battery")), f"a battery at {label}")

    def next_thought():
        return next(job["next"] for job in pet.query("status")["jobs"] if job["name"] == "thought")

    glass = SimulatedWaveshare(tmp_path / "glass")
    with SimulatedPins() as pins, PiSugarServer() as sugar, FakeTelegram() as telegram:
        pet.env |= pins.environment
        battery = f"[plugins.pisugar]\naddress = '{sugar.address}'\npoll_seconds = 0.1\n"
        config = f"[life]\nquiet_hours = ''\n{STEADY}{glass.config}[plugins.gpio]\n"
        telegram.attach_to(pet, config + battery).start()
        until(lambda: glass.picture and pins.is_watched(5))
        with_battery("80%")
        at_rest = on_glass(caption="")

        model.script("Tea time!")
        assert telegram.ask("hi") == "Tea time!"
        answered = on_glass(caption="Tea time!")
        assert answered["caption"] != at_rest["caption"]

        pins.tap(5)
        petted = on_glass("love", "Tea time!")
        assert petted["face"] != answered["face"] and petted["battery"] == at_rest["battery"]

        sugar.percent = 55
        with_battery("55%")
        assert on_glass(caption="Tea time!")["battery"] != petted["battery"]
        sugar.percent = 9
        assert on_glass("worried", "My battery is down to 9%.*")["caption"] != petted["caption"]
        assert next_thought() is None

        sugar.percent = None
        until(next_thought, "a level that is unknown to stop holding the pet back")
        sugar.percent = 8
        until(lambda: next_thought() is None)
        telegram.attach_to(pet, config).query("reload")
        until(next_thought, "the same once the plugin is off")


def await_outage(pet, cause):
    words = rf"{re.escape(socket.gethostname())} [^\n]+\n{cause}"
    until(lambda: re.match(words, caption_of(pet) or ""), cause)


def test_a_failed_reload_and_a_full_disk_are_captioned_until_they_are_mended(pet, owner):
    assert pet.configure("[display]\nrotate = 90").command("reload", check=False).returncode
    await_outage(pet, "config.toml: display.rotate: unknown setting")
    pet.configure().query("reload")
    assert caption_of(pet) is None

    (core,) = pet.pids("core")
    resource.prlimit(core, resource.RLIMIT_FSIZE, (0, resource.RLIM_INFINITY))
    owner.send("refused")
    await_outage(pet, "disk: ")
    resource.prlimit(core, resource.RLIMIT_FSIZE, (resource.RLIM_INFINITY,) * 2)
    owner.ask("/help")
    until(lambda: caption_of(pet) is None)


def test_a_broker_that_stays_away_is_captioned_until_it_is_back(pet, simulate, monkeypatch):
    def as_broker():
        return closing(BlockingBus(dial(socket_folder(pet.home, Actor.BROKER)), Actor.BROKER))

    monkeypatch.setattr(outage, "_BROKER_RETURNS_SECONDS", 0.05)
    core = simulate().core
    with as_broker():
        until(lambda: core.hub.peer(Actor.BROKER))
    await_outage(pet, "My broker is not running")
    with as_broker():
        until(lambda: caption_of(pet) is None)


def test_a_button_answers_only_what_has_stood_long_enough_to_be_read(monkeypatch):
    seen, now = frames.Frames(Mock()), 0.0
    monkeypatch.setattr(frames, "time", SimpleNamespace(monotonic=lambda: now, monotonic_ns=lambda: 0))
    for now, caption, readable, read in [  # noqa: B007
        (0, "#2 May I?", True, ""),
        (2, "#2 May I?", True, "#2 May I?"),
        (3, "#1 May I?", True, ""),
        (9, "#1 May I?", False, ""),
        (20, "#1 May I?", True, ""),
        (22, "#1 May I?", True, "#1 May I?"),
    ]:
        seen._on_frame(None, Frame(b"", "curious", caption, 1, readable), None)
        assert seen.caption_in_full(buttons._READING_SECONDS) == read


def test_a_misspelt_model_and_a_stuck_panel_are_reported_and_chat_goes_on(pet, model, tmp_path):
    def problem(plugin, words):
        until(lambda: words in pet.query("status")["problems"].get(f"plugin {plugin}", ""), words)
        model.script("Still here.")
        assert owner.ask("hi") == "Still here."

    def switch_to(config):
        pet.configure(STEADY + config).query("reload")

    glass = SimulatedWaveshare(tmp_path / "glass")
    owner = pet.configure(glass.config.replace("epd2in13_V4", "epd2in31_V4")).start().client()
    problem("waveshare", "Did you mean 'epd2in13_V4'? The choices are: epd2in13_V4, epd2in13_V3")
    assert not pet.pids("display")

    glass.hold_busy()
    switch_to(glass.config + "busy_seconds = 0.3")
    problem("waveshare", "timed out")
    frame_with(pet, caption="Still here.")
    glass.hold_busy(False)
    until(lambda: glass.picture and "plugin waveshare" not in pet.query("status")["problems"])

    with_plugin(pet, "stuck", STUCK_DRIVER)
    pet.query("reload")
    problem("stuck", "stuck and waveshare both claim the panel")
    switch_to("[supervisor]\nplugin_stall_seconds = 0.7")
    until(lambda: "Its panel did not answer" in pet.log())
    assert owner.ask("/face")


def test_hush_holds_back_thoughts_and_an_unwatched_display_is_let_go(simulate, monkeypatch):
    life = simulate(config="[display]\nhush_minutes = 420")
    core = life.core

    def next_thought():
        return life.inside(
            lambda: next(j["next"] for j in core.scheduler.listing() if j["name"] == "thought")
        )

    core.owner.last_heard = core.now()
    assert next_thought() == core.now() + 5 * HOUR
    life.emit(ButtonPressed("a", action="hush"))
    assert next_thought() == core.now() + 7 * HOUR

    monkeypatch.setattr(frames, "_LINGER_SECONDS", 0.05)
    with closing(BlockingBus(dial(socket_folder(core.home, Actor.CONTROL)), Actor.CONTROL)) as viewer:
        viewer.send(Query("frame"))
        until(lambda: "display" in core.plugins.hosts.more_roles)
    until(lambda: "display" not in core.plugins.hosts.more_roles)
