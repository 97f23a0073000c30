"""Every page of the dashboard, in one real Chromium, against one running pet."""

import base64
import io
import json
import random
import re
from contextlib import closing
from threading import Event

import pytest
from dashboard import Tab, chromium
from harness import PATIENCE, Pet, calling, free_port, until
from PIL import Image
from playwright.sync_api import expect
from plugin_files import in_state, write

from shelldon_contracts.testing import ModelServer, Reply

pytestmark = pytest.mark.browser
expect.set_options(timeout=PATIENCE * 1000)

MARKUP = "<img src=x onerror=alert(1)><b>bold?</b>"
LAMP = """
from typing import Annotated, Literal

@dataclass
class Settings:
    level: Annotated[int, Meta(ge=1, le=10, description="how bright")] = 3
    colour: Literal["red", "green"] = "red"
    blinks: bool = False
"""


@pytest.fixture(scope="module")
def pet(tmp_path_factory):
    with ModelServer() as model:
        pet = Pet(tmp_path_factory.mktemp("dashboard"), model)
        write(pet, "lamp", LAMP, f"settings=Settings, pins=[5], description={MARKUP!r}")
        write(pet, "sulky", "async def run(pet): raise NeedsSetup('Plug it in.')")
        tables = f"[plugins.lamp]\nlevel = 4  # bright enough\n[plugins.web]\nport = {free_port()}\n"
        try:
            pet.link = pet.configure(tables, "vision = true").start().command("web").stdout.strip()
            yield pet
        finally:
            pet.close()


@pytest.fixture
def model(pet):
    pet.model.default = Reply("ok")
    return pet.model


@pytest.fixture(scope="module")
def browser():
    with chromium() as browser:
        yield browser


@pytest.fixture
def page(browser, pet):
    """Any script error, breach of the page's policy or request to another place fails the test."""
    faults, root = [], pet.link.partition("?")[0]
    with browser.new_context() as context:
        page = context.new_page()
        page.set_default_timeout(PATIENCE * 1000)
        page.on("pageerror", lambda error: faults.append(error.stack))
        page.on("console", lambda line: "Content Security" in line.text and faults.append(line.text))
        page.on(
            "request", lambda request: request.url.startswith((root, "data:")) or faults.append(request.url)
        )
        page.goto(pet.link)
        expect(page.locator("#connection")).to_have_text("Connected")
        assert page.url == root
        yield page
    assert not faults


def press(page, name):
    page.get_by_role("button", name=name, exact=True).click()


def visit(page, *names):
    for name in names:
        page.get_by_role("link", name=name).click()


def enter(page, label, text):
    page.get_by_label(label, exact=True).fill(text)
    page.keyboard.press("Enter")


def replies(page):
    return page.locator(".log .pet")


def test_home_has_the_panel_and_a_chat_that_streams_markdown(page, pet, model):
    def panel_is_current():
        png = base64.b64encode(pet.query("frame")["png"]).decode()
        return page.locator(".screen img").get_attribute("src") == f"data:image/png;base64,{png}"

    until(panel_is_current)
    expect(page.get_by_role("meter")).to_have_count(3)
    picture = f"![shell]({model.base_url('openai')}/shell.png)"
    text = f"**Hello** there, `a*b*` {MARKUP} {picture} [x](javascript:alert(1))"
    text += "\n\n- one\n  - two\n\n```\n<i>\n```"
    model.script(Reply(f"{text}\n| a | b |\n|---|---|\n| 1 | 2 |", pause=(pause := Event())))
    enter(page, "Message", MARKUP)
    expect(page.locator(".draft strong")).to_have_text("Hello")
    pause.set()
    reply = replies(page).last
    expect(reply.locator("td")).to_have_text(["1", "2"])
    expect(reply.locator("li li")).to_have_text("two")
    expect(reply.locator("code")).to_have_text(["a*b*", "<i>"])
    expect(reply.locator("a")).to_have_text(["shell"])
    expect(reply).to_contain_text(MARKUP)
    expect(page.locator(".log img, .log b, .draft:visible")).to_have_count(0)
    expect(page.get_by_alt_text(re.compile("The panel.*Hello"))).to_be_visible()
    until(panel_is_current)
    page.reload()
    expect(page.locator(".own").last).to_have_text(MARKUP)

    enter(page, "Message", "my zebra is called Stripes")
    expect(replies(page).last).to_have_text("ok")
    page.get_by_label("Message").fill("/forg")
    page.keyboard.press("Tab")
    page.keyboard.type("zebra\n")
    expect(page.locator(".log")).not_to_contain_text("Stripes")
    assert not any("Stripes" in text for text in pet.history())


def test_a_page_shows_once_what_was_said_elsewhere_or_while_it_was_away(page, pet, model):
    sockets, away = [], Event()

    def connect(socket):
        sockets.append(socket)
        socket.close() if away.is_set() else socket.connect_to_server()

    page.route_web_socket("**/socket", connect)
    page.reload()
    model.script(Reply("Noted."), Reply("Noted."), Reply("Noted."), Reply("Noted."))
    said = []

    def shows(text):
        said.extend([text, "Noted."])
        expect(page.locator(".log .bubble").filter(has_text=re.compile("^from |Noted"))).to_have_text(said)

    enter(page, "Message", "from here")
    shows("from here")
    with closing(pet.client()) as terminal:
        terminal.ask("from the terminal")
    shows("from the terminal")
    enter(page, "Message", "/help")
    expect(replies(page).last).to_contain_text("/forget")

    away.set()
    sockets[-1].close()
    expect(page.locator("#connection")).not_to_have_text("Connected")
    with closing(Tab(pet.link)) as other:
        other.chat("from another page")
        until(lambda: not pet.query("status")["unsent_replies"])
    away.clear()
    shows("from another page")
    enter(page, "Message", "from here again")
    shows("from here again")
    expect(replies(page).filter(has_text="/forget")).to_have_count(1)


def test_any_markdown_keeps_its_words(page):
    pieces = [
        "*",
        "**",
        "_",
        "`",
        "\n```\n",
        "\n",
        " ",
        "# ",
        "~~",
        "> ",
        "- ",
        "1. ",
        "|",
        "\n|-|\n",
        "[",
        "](",
        "🐚",
    ]
    chance = random.Random(9)
    texts = ["".join(chance.choices(pieces, k=30)) for _ in range(500)]
    texts = [text for text in texts if not re.search(r"(?m)(```|~~~).*🐚", text)]  # That names a language.
    texts += [f"{piece * 20_000}🐚" for piece in ("*", "**a ", "> ", "- ", "[", "`a`", " ")]
    shown = page.evaluate(
        """async (texts) => {
            const [{ markdown }, { h }] = await Promise.all([import("/markdown.js"), import("/dom.js")]);
            return texts.map((text) => h("", markdown(text)).textContent);
        }""",
        texts,
    )
    assert [
        text for text, words in zip(texts, shown, strict=True) if text.count("🐚") != words.count("🐚")
    ] == []


def test_a_large_photo_reaches_the_model_and_a_button_approves(page, pet, model):
    Image.frombytes("RGB", (2000, 1000), random.Random(1).randbytes(6_000_000)).save(
        photo := io.BytesIO(), "PNG"
    )
    page.locator("[type=file]").set_input_files(
        {"name": "a.png", "mimeType": "image/png", "buffer": photo.getvalue()}
    )
    expect(page.locator(".tray img")).to_be_visible()
    model.script(Reply("What a view."), calling("read_vault", query="anything"), Reply("Nothing there."))
    enter(page, "Message", "look")
    expect(replies(page).last).to_have_text("What a view.")
    expect(page.locator(".own img")).to_be_visible()
    assert b"data:image/jpeg;base64" in model.requests[-1].raw

    enter(page, "Message", "and in the vault?")
    expect(page.get_by_role("button", name="Approve")).to_be_visible()
    until(lambda: not pet.query("status")["unsent_replies"])
    page.reload()
    press(page, "Approve")
    expect(replies(page).last).to_have_text("Nothing there.")
    assert "None of the vault's" in model.requests[-1].tool_results[-1]


def test_memory_is_searched_edited_undone_and_forgotten(page, pet, model):
    visit(page, "Memory")
    enter(page, "New note", f"I grow basil {MARKUP}")
    pet.query("memory-remember", text="I own a kayak")
    notes = page.locator("li:visible")
    expect(notes).to_have_count(2)
    page.get_by_label("Search memory").fill("basil")
    expect(notes).to_have_text([re.compile(re.escape(MARKUP))])
    notes.get_by_text("Edit").click()
    page.keyboard.press("Escape")
    page.keyboard.press("Enter")  # The keyboard is back on Edit.
    page.get_by_label("Note", exact=True).fill("I grow basil and mint")
    press(page, "Save")
    until(lambda: "and mint" in pet.memory("facts.md"))
    visit(page, "Changes")
    notes.filter(has_text="Reworded").get_by_role("button").click()
    until(lambda: "and mint" not in pet.memory("facts.md") and "basil" in pet.memory("facts.md"))
    visit(page, "Notes")
    notes.filter(has_text=MARKUP).get_by_text("Forget").click()
    press(page, "Forget")
    expect(page.get_by_text("No note has all of those words.")).to_be_visible()
    assert "basil" not in pet.memory("facts.md") and "kayak" in pet.memory("facts.md")

    visit(page, "Documents")
    expect(page.get_by_label("Persona", exact=True)).not_to_be_empty()
    page.get_by_label("Instructions", exact=True).fill("Answer in rhyme.")
    press(page, "Save Instructions")
    until(lambda: "Answer in rhyme." in pet.memory("instructions.md"))

    visit(page, "Diary")
    model.script(Reply("I dreamt of kayaks."))
    pet.command("ask", "/dream")
    expect(notes).to_contain_text(["I dreamt of kayaks."])

    visit(page, "Reminders")
    enter(page, "New reminder", "some day")
    expect(page.locator("#toast .failed")).to_be_visible()
    enter(page, "New reminder", "every day at 9 feed the snail")
    notes.filter(has_text="feed the snail").get_by_role("button").click()
    expect(page.get_by_text("There are no reminders.")).to_be_visible()
    assert pet.sql("SELECT seq FROM sqlite_sequence WHERE name = 'reminders'") == [(1,)]


def test_a_scene_is_started_stepped_spoken_to_and_tuned(page, pet, model):
    def in_character(request):
        kind = re.findall(r"(?:crab|anemone|shrimp|gull)\.\w+", request.text.rpartition("OUTPUT FORMAT")[2])
        return json.dumps({"kind": kind[0] if kind else "agent.reflected", "text": f"Look! {MARKUP}"})

    def at_turn(turn):
        expect(page.locator(".figure", has_text="Turn").locator("strong")).to_have_text(str(turn))
        expect(page.get_by_text("Ticks to go")).to_have_count(0)

    model.default = in_character
    visit(page, "Scenes")
    press(page, "Start tidepool")
    at_turn(1)
    expect(page.locator(".actor", has_text="Pinch")).to_contain_text(MARKUP)
    press(page, "Pause")
    expect(page.get_by_role("button", name="Resume")).to_be_visible()

    page.get_by_label("Cap: turns").fill("0")
    press(page, "Apply")
    expect(page.get_by_role("alert").filter(has_text="max_turns")).to_be_visible()
    page.get_by_label("Cap: turns").fill("50")
    page.get_by_role("switch", name="Nemone").uncheck()
    page.get_by_label("Cadence of Gull").fill("1")
    page.get_by_label("Profile of Gull").select_option("strong")
    press(page, "Apply")
    expect(page.locator("#toast")).to_contain_text("next tick")
    config = pet.query("scene-config")
    assert (config["caps"]["max_turns"], config["agents"]["Gull"]["model_profile"]) == (50, "strong")
    press(page, "Step")
    at_turn(2)
    assert {e["agent"] for e in pet.query("scene-ledger", name="tidepool") if e["turn"] == 2} == {
        "Pinch",
        "Gull",
    }

    enter(page, "Speak as the visitor", "It is a button.")
    at_turn(3)
    expect(page.locator("li", has_text="visitor.spoke")).to_contain_text("It is a button.")
    press(page, "End")
    press(page, "End it")
    expect(page.get_by_role("button", name="Start tidepool")).to_be_visible()


def test_a_plugin_is_set_up_and_switched(page, pet):
    visit(page, "Plugins")
    expect(page.get_by_role("region", name="sulky")).to_contain_text("Plug it in.")
    lamp, config = page.get_by_role("region", name="lamp"), pet.home.config.read_text()
    expect(lamp).to_contain_text(MARKUP)
    expect(lamp).to_contain_text("pin GPIO5")
    lamp.get_by_text("Settings").click()
    lamp.get_by_label("colour").select_option("green")
    lamp.get_by_label("blinks").check()
    enter(page, "level", "11")
    expect(lamp.get_by_label("level")).to_have_accessible_description(re.compile("<= 10"))
    assert pet.home.config.read_text() == config
    enter(page, "level", "7")
    expect(page.locator("#toast")).to_contain_text("Saved")
    assert "level = 7  # bright enough" in pet.home.config.read_text()
    assert in_state(pet, "lamp", "running")["settings"] == {"level": 7, "colour": "green", "blinks": True}
    page.get_by_label("lamp is on").click()
    expect(lamp.locator(".pill")).to_have_text("off")

    battery = page.get_by_role("region", name="pisugar")
    battery.get_by_text("Settings", exact=True).click()
    battery.get_by_label("warn_at_percent").fill("20")
    page.keyboard.press("Enter")
    expect(page.locator("#toast")).to_contain_text("Saved the settings of pisugar")
    assert in_state(pet, "pisugar", "off")["settings"] == {"warn_at_percent": 20}
    page.get_by_label("xp is on").click()
    expect(page.get_by_role("region", name="xp").locator(".pill")).to_have_text("running")


def test_health_charts_spend_and_memory(page, pet):
    pet.sql("INSERT INTO spend VALUES (date('now', '-3 days'), 'den', 1, 10, 5, 0.5, 0)")
    visit(page, "Health")
    bar = page.get_by_role("img", name=re.compile(r": \$0\.50")).locator("i")
    assert bar.bounding_box()["height"] == pytest.approx(
        page.locator(".cap").bounding_box()["height"] / 2, abs=2
    )
    expect(page.get_by_role("meter", name="chat-transport web")).to_be_visible()
    expect(page.locator("li:visible", has_text="den-1")).to_contain_text("no trouble")
    expect(page.locator("li:visible", has_text="The dashboard")).to_contain_text("running")
    expect(page.locator(".notice:visible")).to_contain_text(["Plug it in."])


def test_every_page_fits_a_phone_and_is_reached_by_keyboard(page):
    page.set_viewport_size({"width": 360, "height": 740})
    page.keyboard.press("Tab")
    for name in ("Home", "Memory", "Scenes", "Plugins", "Health"):
        page.keyboard.press("Tab")
        page.keyboard.press("Enter")
        expect(page.get_by_role("heading", level=1)).to_have_text(name)
        expect(page.locator(".card:visible").first).to_be_visible()
        assert page.locator("main").evaluate("main => main.scrollWidth") <= 360, name
    backgrounds = set()
    for scheme in ("light", "dark"):
        page.emulate_media(color_scheme=scheme)
        backgrounds.add(page.evaluate("() => getComputedStyle(document.body).backgroundColor"))
    assert len(backgrounds) == 2


def test_what_is_said_while_the_pet_is_off_comes_once_even_from_a_closed_page(page, pet, model):
    pet.stop()
    expect(page.locator("#connection")).to_have_text("Reconnecting")
    enter(page, "Message", "are you there?")
    expect(page.locator(".unsent")).to_have_text("are you there?")
    model.script(Reply("Back again."), Reply("And again."))
    pet.start()
    expect(replies(page).last).to_have_text("Back again.")

    pet.stop()
    enter(page, "Message", "and now?")
    page.on("dialog", lambda dialog: dialog.accept())
    page.goto("about:blank")
    in_state(pet.start(), "web", "running")
    page.goto(pet.command("web").stdout.strip())
    expect(replies(page).last).to_have_text("And again.")
    assert pet.history()[-4:] == ["are you there?", "Back again.", "and now?", "And again."]
    expect(page.locator(".unsent")).to_have_count(0)
