"""`shelldon`, `ask` and `init` as people use them."""

import signal
import stat
import subprocess
import sys
from contextlib import suppress
from threading import Event

import pexpect
import pyte
import pytest
from harness import BIN, is_alive, until

from shelldon_contracts.testing import ModelServer, Reply


class Screen:
    """The chat on an emulated terminal."""

    def __init__(self, pet):
        self.process = pexpect.spawn(
            str(BIN / "shelldon"), env=pet.env | {"TERM": "xterm"}, dimensions=(40, 100)
        )
        self._screen = pyte.Screen(100, 40)
        self._screen.write_process_input = self.process.send
        self._stream = pyte.ByteStream(self._screen)
        self.raw = b""

    def text(self):
        with suppress(pexpect.TIMEOUT, pexpect.EOF):
            data = self.process.read_nonblocking(65536, timeout=0.02)
            self.raw += data
            self._stream.feed(data)
        return "\n".join(line.rstrip() for line in self._screen.display).strip()

    def shows(self, words):
        try:
            until(lambda: words in self.text())
        except AssertionError:
            pytest.fail(f"{words!r} never showed on:\n{self.text()}")

    def type(self, keys, at="you>"):
        try:
            until(lambda: at in self.text().rpartition("\n")[2])
        except AssertionError:
            pytest.fail(f"no prompt {at!r} on:\n{self.text()}")
        self.process.send(keys)

    def leave(self):
        self.type("\x04")
        until(lambda: self.text() and not self.process.isalive())
        assert self.process.exitstatus == 0


@pytest.fixture
def open_chat():
    screens = []
    yield lambda pet: screens.append(Screen(pet)) or screens[-1]
    for screen in screens:
        screen.process.close(force=True)


def test_ask_starts_a_pet_for_the_purpose_and_reads_stdin(pet, model):
    model.script("A \x1b]0;title\x07list.")
    assert pet.command("ask", "What", "is this?", input="eggs\r\nmilk\r\n").stdout == "A ]0;titlelist.\n"
    assert model.requests[0].last_user_text.endswith("What is this?\n\neggs\nmilk")
    assert pet.pids() == []


def test_bad_questions_get_a_clear_answer(pet, owner):
    empty = pet.command("ask", "", check=False)
    assert empty.returncode == 1 and "empty" in empty.stderr
    huge = pet.command("ask", input="word " * 2_000_000, check=False)
    assert huge.returncode == 1 and "too long" in huge.stderr


def test_asks_at_once_share_one_pet_and_each_gets_its_own_reply(pet, model):
    model.default = lambda request: request.last_user_text.split()[-1].upper()
    asks = {
        word: pet.spawn("shelldon", "ask", word, stdout=subprocess.PIPE) for word in ("ant", "bee", "cow")
    }
    for word, process in asks.items():
        assert process.communicate()[0].decode() == f"{word.upper()}\n"
    until(lambda: not pet.pids())


def test_ctrl_c_takes_the_question_back(pet, model, owner):
    model.script(Reply("unwanted", gate=Event()))
    ask = pet.spawn("shelldon", "ask", "oops")
    model.wait_for_requests(1)
    ask.send_signal(signal.SIGINT)
    assert ask.wait(10) == 130
    until(lambda: pet.query("status")["waiting_messages"] == 0)


def test_the_chat_works_through_a_pipe_and_shows_replies_that_were_waiting(pet, model):
    pet.start()
    gone = pet.client(confirms=False)
    model.script("left over", "uno", "dos")
    gone.ask("earlier")
    gone.close()
    chat = pet.command(input="one\n\ntwo")
    assert chat.stdout == "uno\ndos\n"
    assert "(To an earlier message:) left over" in chat.stderr


def test_the_chat_streams_takes_a_paste_whole_and_remembers(pet, model, open_chat):
    pause = Event()
    model.script(Reply("Streaming along nicely.", pieces=2, pause=pause))
    chat = open_chat(pet)
    chat.type("\x1b[200~line one\rline two\x1b[201~\r")
    chat.shows(" Stream")
    assert "@(" in chat.text() and "nicely" not in chat.text()
    pause.set()
    chat.shows("Shelldon> Streaming along nicely.")
    assert model.requests[0].last_user_text.endswith("line one\nline two")

    second = open_chat(pet)
    second.type("/help\r")
    second.shows("/usage")
    everyone = pet.pids()
    chat.leave()
    assert chat.text().count("Streaming along") == 1 and "/usage" not in chat.text()
    assert all(map(is_alive, everyone))
    second.leave()
    until(lambda: not any(map(is_alive, everyone)))

    chat = open_chat(pet)
    chat.shows("Shelldon> Streaming along nicely.")
    chat.type("\x1b[A\r")
    chat.shows("Shelldon> Hello!")
    assert model.requests[1].last_user_text.endswith("line one\nline two")
    chat.process.kill(signal.SIGKILL)
    until(lambda: not pet.pids(), "the pet to end with its last terminal")


def test_the_first_chat_hatches_the_pet(unhatched, model, open_chat):
    chat = open_chat(unhatched)
    chat.type("Pip\r", at="name")
    chat.type("French\r", at="language")
    chat.type("paris\r", at="time zone")
    chat.shows("Did you mean 'Europe/Paris'?")
    chat.type("Europe/Paris\r", at="time zone")
    chat.type("2\r", at="brain")
    chat.type(model.base_url("openai") + "\r", at="address")
    chat.type("qwen3\r", at="model")
    chat.shows("Pip> Hello!")
    assert len(model.requests) == 1
    chat.type("salut\r")
    model.wait_for_requests(2)
    assert all(word in model.requests[1].text for word in ("Pip", "French", "Europe/Paris"))
    chat.leave()


def test_init_checks_a_pasted_key_and_keeps_the_owners_lines(unhatched):
    pet = unhatched
    with ModelServer(key="right-key-123") as glm:
        pet.home.config.write_text(f'# mine\n[providers.glm]\nbase_url = "{glm.base_url("openai")}"\n')
        pet.home.secrets.write_text("OTHER=1")
        done = pet.command("init", input='\n\n\n1\n1\nwrong-key-123\ny\n1\n1\n "right-key-123" \n')
        assert len(glm.rejected) == 1
        glm.rejected.clear()
    assert "Choose again?" in done.stdout and "Shelldon> Hello!\n" in done.stdout
    assert "key-123" not in done.stdout + pet.home.config.read_text()
    assert pet.home.config.read_text().startswith("# mine\n")
    assert pet.home.secrets.read_text() == "OTHER=1\nZAI_API_KEY='right-key-123'\n"
    assert stat.S_IMODE(pet.home.secrets.stat().st_mode) == 0o600
    assert pet.pids() == []


def test_help_loads_nothing_heavy():
    probe = "import sys, shelldon_core.cli; print(*sys.modules)"
    loaded = subprocess.run([sys.executable, "-c", probe], capture_output=True, text=True).stdout.split()
    assert "click" in loaded
    assert not {"asyncio", "msgspec", "sqlite3", "prompt_toolkit"} & set(loaded)
