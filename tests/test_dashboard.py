"""The dashboard and a real pet, without a browser."""

import json
import socket
from contextlib import closing

import pytest
from dashboard import Refused, Tab, cookie_for, get
from harness import calling, free_port, until
from plugin_files import in_state, write

from shelldon_contracts.testing import Reply

LAMP = """
from typing import Annotated, Literal
from dataclasses import field

@dataclass
class Settings:
    level: Annotated[int, Meta(ge=1, le=10)] = 3
    pin: int = 5
    rooms: list[str] = field(default_factory=list)
    proxy: str = ""
    password: str = ""
    passcode: int = 0
    api_keys: list[str] = field(default_factory=list)
    headers: dict[str, str] = field(default_factory=dict)
    token: str = ""
    max_tokens: int = 0
"""
LAMP_TABLE = """
# The one by the door.
[plugins.lamp]
level = 4  # bright enough
rooms = [
    "hall",  # downstairs
    "loft",
]
proxy = "http://me:swordfish@127.0.0.1:1"
password = "CORRECTHORSE"
passcode = 550912
api_keys = ["tulip"]
headers = { Authorization = "daisy" }
token = "LAMP_TOKEN"
max_tokens = 5
"""


@pytest.fixture
def tab(pet):
    write(pet, "lamp", LAMP, "settings=Settings, pins=lambda settings: [settings.pin]")
    write(pet, "bell", manifest="pins=[6]")
    pet.configure(f"{LAMP_TABLE}[plugins.web]\nport = {free_port()}\n").start()
    with closing(Tab(pet.command("web").stdout.strip())) as tab:
        yield tab


def test_the_command_switches_it_on_and_a_new_link_ends_the_old(pet):
    with socket.create_server(("127.0.0.1", 0)) as taken:
        pet.configure(f"[plugins.web]\nenabled = false\nport = {taken.getsockname()[1]}\n")
        stopped = pet.command("web")
        assert "once the pet is running" in stopped.stderr
        in_state(pet.start(), "web", "troubled")
        refused = pet.command("web", check=False)
        assert (refused.returncode, refused.stdout) == (1, "") and "already in use" in refused.stderr
    in_state(pet, "web", "running")
    old = stopped.stdout.strip()
    root, cookie = old.partition("?")[0], cookie_for(old)
    assert get(root, Cookie=cookie)[0] == 200

    new = pet.command("web", "--new-link").stdout.strip()
    assert [get(old)[0], get(root, Cookie=cookie)[0], get(new)[0]] == [401, 401, 303]
    assert pet.files_holding(new[-43:]) == {"plugins/data/web/token"}
    assert not pet.files_holding(old[-43:])
    pet.command("plugins", "disable", "web")
    until(lambda: not pet.pids("chat-transport web"))


def test_nothing_is_lost_to_a_restart_or_a_closed_page(pet, model, tab):
    terminal = pet.client(adopts=True)
    terminal.ask("/help")
    model.script(Reply("one"), Reply("two"))
    assert tab.chat("first") == "one"
    assert not pet.pids("display"), "nobody is looking at the panel"
    pet.stop()
    tab.say("while you were out")
    pet.start()
    until(lambda: tab.texts() == ["one", "two"])
    assert [each["text"] for each in tab.ask("dashboard-talk", channel="web")][::2] == [
        "first",
        "while you were out",
    ]

    tab.close()
    pet.query("add-reminder", text="in 1 second tea")
    assert terminal.reply().text == "Reminder: tea"
    terminal.close()
    pet.query("add-reminder", text="in 1 second cake")
    until(lambda: "Reminder: cake" in pet.history())
    tab.open()
    until(lambda: tab.texts() == ["one", "two", "Reminder: cake"])


def test_it_shows_no_secret_and_nothing_of_the_vault(pet, model, tab):
    tab.send(type="watch", topics=["news"])
    tab.chat("/vault the safe opens with 884106")
    model.script(
        calling("read_vault", query="safe"),
        Reply("It is 884106, I see.", calling("run_shell", command="echo 884106").calls, delay=0.05),
    )
    assert "May I use read_vault" in tab.chat("what opens the safe?")
    assert "Ask me in the terminal" in tab.chat("/approve")
    until(lambda: len(tab.texts()) == 4)
    assert "Ask me in the terminal" in tab.chat("/approvals")
    assert "884106" in pet.client().ask("/approvals")

    (pet.home.memory / "facts.md").write_text("- the safe is 884106\n- my wifi password is hunter22\n- tea\n")
    (about := pet.home.memory / "about.md").write_text("Likes tea.\nTheir PIN is 73912.\n")
    assert [note["text"][:7] for note in tab.ask("dashboard-search")["notes"]] == [
        "tea",
        "(hidden",
        "(hidden",
    ]
    seen = tab.ask("dashboard-document", name="about.md")
    tab.ask("dashboard-rewrite", name="about.md", seen=seen, text=seen.replace("tea", "coffee"))
    assert about.read_text() == "Likes coffee.\nTheir PIN is 73912.\n"
    with pytest.raises(Refused, match="wrong arguments"):
        tab.ask("dashboard-document", name="../vault/notes.md")
    locking = next(change for change in tab.ask("dashboard-changes") if "vault" in change["summary"])
    with pytest.raises(Refused, match="would open the vault"):
        tab.ask("dashboard-undo", change_id=locking["id"])
    tab.ask("dashboard-talk", channel="web")
    tab.ask("status")
    lamp = next(plugin for plugin in tab.ask("dashboard-plugins") if plugin["name"] == "lamp")
    shown = [field["key"] for field in lamp["fields"] if not field["hidden"]]
    assert shown == ["level", "pin", "rooms", "token", "max_tokens"]
    everything = json.dumps(tab.heard)
    secrets = ("884106", "hunter22", "73912", "swordfish", "CORRECTHORSE", "tulip", "daisy")
    assert [secret for secret in secrets if secret in everything] == []


def test_a_question_that_is_partly_hidden_cannot_be_approved_unread(pet, model, tab):
    model.script(calling("run_shell", command="echo my password is hunter22; rm notes"))
    assert "rm notes" in tab.chat("tidy up")
    until(lambda: not pet.query("status")["unsent_replies"])
    question = tab.ask("dashboard-talk", channel="web")[-1]
    assert "rm notes" not in question["text"]
    (choice,) = question["choices"]
    assert "rm notes" in tab.chat(choice["command"])


def test_edits_lose_no_other_edit_and_a_bad_value_changes_nothing(pet, tab):
    facts, persona = pet.home.memory / "facts.md", pet.home.persona
    facts.write_text("# Facts\n## Anna\n- likes figs <!-- ask again --> (2026-01-02)\n- has a cat\n")
    cat, figs = tab.ask("dashboard-search", words="anna")["notes"]
    facts.write_text(facts.read_text().replace("a cat", "two cats"))
    with pytest.raises(Refused, match="changed or removed meanwhile"):
        tab.ask("dashboard-reword", note_id=cat["id"], text="has a dog")
    before = facts.read_text()
    tab.ask("dashboard-reword", note_id=figs["id"], text="likes\ndates")
    assert facts.read_text() == before.replace("figs", "dates")
    tab.ask("dashboard-undo", change_id=tab.ask("dashboard-changes")[0]["id"])
    assert facts.read_text() == before
    with pytest.raises(Refused, match="too large"):
        tab.ask("dashboard-undo", change_id=10**19 * 2)

    persona.write_text("<!-- mine -->\nBe kind.\nBe brief.\n")
    seen = tab.ask("dashboard-document", name="persona.md")
    persona.write_text(persona.read_text() + "Hum a little.\n")
    tab.ask("dashboard-rewrite", name="persona.md", seen=seen, text="Be bold.\nBe brief.")
    assert persona.read_text() == "<!-- mine -->\nBe bold.\nBe brief.\nHum a little.\n"

    config = pet.home.config.read_text()

    def save(**typed):
        return tab.ask("dashboard-change-plugin", name="lamp", typed=typed)

    assert save(level="11", pin="five", rooms="attic", colour="red").keys() == {"level", "pin", "colour"}
    assert "both claim the pin GPIO6" in save(pin="6")[""]
    assert pet.home.config.read_text() == config
    assert save(level="9", rooms="hall, attic") == {}
    assert pet.home.config.read_text() == config.replace("level = 4", "level = 9").replace("loft", "attic")
    assert in_state(pet, "lamp", "running")["settings"]["level"] == 9
