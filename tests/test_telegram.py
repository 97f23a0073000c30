"""Telegram in a real pet."""

import base64
import os
import random
import re
import signal
import subprocess
import threading
import time
from contextlib import suppress

import msgspec
import pytest
from fake_telegram import TOKEN, FakeTelegram, Refusal
from harness import calling, free_port, until
from plugin_files import write

from shelldon_contracts import OutboundMessage
from shelldon_contracts.bus.sockets import dial
from shelldon_contracts.testing import Reply

GROUP = -100200
PNG = b"\x89PNG\r\n\x1a\n" + bytes(200_000)


@pytest.fixture
def telegram():
    with FakeTelegram() as service:
        yield service
    assert not service.refused


def trouble(pet):
    return pet.query("status")["problems"].get("plugin telegram", "")


def test_init_takes_the_token_and_pairs_the_owner_by_a_code(pet, telegram):
    pet.configure(telegram.table(allowed_users=[]))
    telegram.say(telegram.stranger, "ABCDEFGH")
    init = pet.spawn("shelldon", "init", stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True)
    init.stdin.write(f"\n\n\n\n\n\n{TOKEN}\n")
    init.stdin.close()
    code = next(line for line in init.stdout if "this code" in line).split()[-1]
    assert "now I know you" in telegram.ask(f"/start {code.lower()}")
    assert init.wait(45) == 0
    assert f"allowed_users = [{telegram.owner}]" in pet.home.config.read_text()
    pet.start()
    assert telegram.ask("hi") == "Hello!"
    assert not telegram.received(telegram.stranger)


def test_a_name_in_place_of_an_id_is_refused_but_an_id_in_quotes_is_not(pet, telegram):
    listed = telegram.attach_to(pet, allowed_users=["@ada"]).command("plugins", "list").stdout
    assert "'@ada' is not a user's id" in listed
    listed = telegram.attach_to(pet, allowed_users=["1001"]).command("plugins", "list").stdout
    assert re.search(r"telegram +ready", listed)


def test_the_owner_guests_groups_and_strangers_each_get_their_due(pet, model, telegram):
    telegram.say(telegram.owner, "my cat is Miso")
    terminal = telegram.attach_to(pet, groups=[GROUP]).start().client()
    until(lambda: telegram.received(telegram.owner))
    terminal.ask("and in the terminal?")
    assert "Miso" in model.requests[-1].text
    asked = len(model.requests)
    telegram.say(telegram.stranger, "hi")
    telegram.say(telegram.stranger, "@pet_bot hi", group=GROUP)
    telegram.say(telegram.owner, "just chatting /x", group=GROUP)
    telegram.say(telegram.owner, "/help@other_bot", group=GROUP)
    telegram.say(telegram.owner, "@pet_bot hi", group=-5)
    telegram.say(telegram.stranger, photo=[telegram.file(PNG, width=9, height=9)])
    assert "for my owner" in telegram.ask("/status@pet_bot", group=GROUP)
    assert len(model.requests) == asked
    assert not telegram.called("getFile")
    for options in ({"group": GROUP}, {"user": telegram.guest}):
        telegram.ask("@Pet_Bot who is my cat?", **options)
        assert "Miso" not in model.requests[-1].text
        assert not model.requests[-1].tool_names
    assert {message["chat"]["id"] for message in telegram.sent} == {1001, 1002, GROUP}
    telegram.say(telegram.owner, "/r/python is fun", group=GROUP)
    assert "for my owner" in telegram.ask("/status", group=GROUP, is_topic_message=True, message_thread_id=42)
    assert telegram.called("sendMessage")[-1]["message_thread_id"] == "42"
    assert "use a command" in telegram.ask("/start")
    telegram.ask("@pet_bot bye", group=GROUP)
    pet.stop()
    write(pet, "muse", "async def run(pet):\n await pet.tell('a thought')")
    pet.start()
    until(lambda: "a thought" in telegram.received(telegram.owner))
    assert "a thought" not in telegram.received(GROUP)

    # Blocked by its owner, it finds another way; with a new owner, the old one hears nothing more.
    telegram.blocked_by.add(telegram.owner)
    telegram.say(telegram.owner, "/usage")
    assert "Today" in pet.client(adopts=True).reply().text
    telegram.blocked_by.clear()
    telegram.ask("/usage")
    heard = telegram.received(telegram.owner)
    telegram.attach_to(pet, allowed_users=[77]).restart()
    assert pet.client(adopts=True).reply().text == "a thought"
    assert telegram.received(telegram.owner) == heard


def test_typing_drafts_long_replies_buttons_quotes_and_edits(pet, model, telegram):
    telegram.attach_to(pet).start()
    model.script(
        Reply(
            "Well **now**, let me see",
            pieces=3,
            gate=(gate := threading.Event()),
            pause=(pause := threading.Event()),
        )
    )
    telegram.say(telegram.owner, "think")
    until(lambda: telegram.called("sendChatAction"))
    gate.set()
    assert until(lambda: telegram.called("sendMessageDraft"))[0]["text"].startswith("Well")
    pause.set()
    assert until(lambda: telegram.sent)[0]["entities"] == [{"type": "bold", "offset": 5, "length": 3}]
    assert "remind" in telegram.called("setMyCommands")[-1]["commands"]

    lines = [f"value_{number} = {number} * 2  # 🐚" for number in range(200)]
    model.script("Here:\n```python\n" + "\n".join(lines) + "\n```\nThe end.")
    telegram.ask("code, please")
    until(lambda: telegram.sent[-1]["text"].endswith("The end."))
    assert "\n".join(telegram.received(telegram.owner)[1:]).splitlines() == ["Here:", *lines, "The end."]
    assert [[e["type"] for e in message["entities"]] for message in telegram.sent[1:]] == [["pre"], ["pre"]]

    model.script(calling("write_file", path="a.txt", content="*x*"))
    assert "*x*" in telegram.ask("write it")
    telegram.press(telegram.guest, "Approve")
    telegram.ask("/approve 1", forward_origin={"type": "hidden_user"})
    assert not (pet.home.workspace / "a.txt").exists()
    telegram.press(telegram.owner, "Approve")
    until(
        lambda: (
            (pet.home.workspace / "a.txt").exists()
            and not pet.query("status")["waiting_messages"] + pet.query("status")["unsent_replies"]
        )
    )

    telegram.ask("/etc/hosts, @pet_bot?", reply_to_message={"text": "It will rain."})
    assert model.requests[-1].last_user_text.endswith("> It will rain.\n/etc/hosts, @pet_bot?")
    telegram.ask("why not?", kind="edited_message")
    assert model.requests[-1].last_user_text.endswith("(edited) why not?")


@pytest.mark.parametrize("api", ["openai", "anthropic"])
def test_pictures_voice_notes_and_files_are_used_or_the_pet_says_why_not(pet, model, telegram, api):
    telegram.attach_to(pet).start()
    photo, voice = (
        [telegram.file(PNG, width=800, height=600)],
        telegram.file(b"OggS\r\n\xff", mime_type="audio/ogg"),
    )
    assert "vision = true" in telegram.ask(photo=photo)
    assert b"base64" not in model.requests[-1].raw
    assert "hearing" in telegram.ask(voice=voice)
    assert "5 MB" in telegram.ask(document={"file_id": "big", "file_name": "big.txt", "file_size": 30 << 20})
    assert "cannot read a.pdf" in telegram.ask(document=telegram.file(b"%PDF-1.4", file_name="a.pdf"))
    assert "could not fetch" in telegram.ask(document={"file_id": "gone", "file_name": "gone.txt"})
    assert "cannot read" in telegram.ask(poll={"question": "?"})
    telegram.ask(
        caption="sum it up", document=telegram.file("milk\r\neggs".encode("utf-16"), file_name="list.txt")
    )
    assert model.requests[-1].last_user_text.endswith("sum it up\n(the file list.txt:)\nmilk\neggs")

    ears = f'[brain]\nhearing = ["ears"]\n[providers.ears]\nmodel = "w"\nbase_url = "{model.base_url()}"\n'
    pet.configure(ears + telegram.table(), "vision = true\nprice = {input = 5, output = 5}", api).command(
        "reload"
    )
    assert telegram.ask(caption="what is it?", photo=photo) == "Hello!"
    assert base64.b64encode(PNG) in model.requests[-1].raw
    model.script(Reply(status=400, error="bad image"))
    assert "den refused it" in telegram.ask(photo=photo)
    assert "could not make out" in telegram.ask(voice=voice)
    model.transcripts[b"OggS\r\n\xff"] = "water the basil"
    assert telegram.ask(voice=voice) == "Hello!"
    assert "water the basil" in model.requests[-1].last_user_text
    assert "(a voice note)\nwater the basil" in pet.history()
    assert not pet.sql("SELECT * FROM attachments")


def test_no_network_at_boot_then_failed_polls_and_a_hung_one(pet, model):
    port = free_port()
    with FakeTelegram() as unborn:
        # Where it also means ::1, nothing listens there.
        unborn.attach_to(pet, base_url=f"http://localhost:{port}", poll_seconds=1).start()
    assert "Check the network" in until(lambda: trouble(pet))
    assert pet.client().ask("hi") == "Hello!"
    with FakeTelegram(port) as telegram:
        until(lambda: not trouble(pet))
        telegram.faults["getUpdates"] += [*["drop", Refusal(502, "Bad Gateway")] * 5, "hang"]
        until(lambda: trouble(pet))
        assert telegram.ask("are you there?") == "Hello!"
        until(lambda: not trouble(pet) and not telegram.updates)
        assert len(model.requests) == 2 == len(telegram.sent) + 1


def test_each_refusal_shows_its_fix_and_passes_and_the_token_shows_nowhere(pet, telegram):
    telegram.attach_to(pet, poll_seconds=1).start()
    for refusal, fix in (
        (Refusal(401, "Unauthorized"), "configure telegram"),
        (Refusal(409, "Conflict"), "Stop it"),
        (Refusal(403, "Forbidden"), "proxy"),
    ):
        telegram.faults["getUpdates"].append(refusal)
        until(lambda: fix in trouble(pet))  # noqa: B023
    telegram.faults["sendMessage"] += [
        Refusal(429, "Too Many Requests", retry_after=1),
        Refusal(500, f"oops {TOKEN}"),
    ]
    assert telegram.ask("hi") == "Hello!"
    first, second, _ = (call["at"] for call in telegram.called("sendMessage"))
    assert second - first >= 1
    until(lambda: not trouble(pet))
    assert pet.files_holding(TOKEN.partition(":")[2]) == {"secrets.env"}


def test_a_dead_channel_holds_back_no_other_and_a_former_owner_gets_no_held_answer(pet, model, telegram):
    write(
        pet,
        "echo",
        "async def echo(pet, text):\n await pet.tell(text)\nshelldon_commands = hookimpl(lambda: [echo])",
    )
    telegram.attach_to(pet).start()
    model.default = Reply(status=401)
    assert "kept your message" in telegram.ask("what is my cat called?")
    until(lambda: not pet.query("status")["unsent_replies"])
    telegram.faults["sendMessage"] += [Refusal(502, "Bad Gateway")] * 1000
    telegram.say(telegram.owner, "/echo stuck")
    until(lambda: trouble(pet))
    (terminal := pet.client(adopts=True)).send("/echo free")
    terminal.expect(OutboundMessage, lambda message: message.text == "free")
    pet.stop()
    telegram.faults.clear()
    model.default = "Miso"
    telegram.attach_to(pet, allowed_users=[77]).start()
    terminal.expect(OutboundMessage, lambda message: message.text == "Miso")
    assert len(telegram.sent) == 1


def survive_kills(pet, model, telegram, messages, seed):
    model.default = lambda request: " ".join(
        re.findall(r"m\d+\b", request.last_user_text.rpartition("</context>")[2])
    )
    chance, kills = random.Random(seed), 0
    telegram.attach_to(pet).start()
    for number in range(messages):
        telegram.say(telegram.owner, f"m{number}")
        time.sleep(chance.random() * 0.02)
        if number % 10 == 4:
            sent = len(telegram.sent)
            telegram.say(telegram.owner, "m0")
            until(lambda: len(telegram.sent) > sent)  # noqa: B023
        if number % 10 == 9:
            everyone = chance.random() < 0.3
            pids = [pid for pid in pet.pids() if pid != pet.process.pid]
            for pid in [pet.process.pid, *pids] if everyone else chance.sample(pids, chance.randint(1, 2)):
                with suppress(ProcessLookupError):
                    os.kill(pid, signal.SIGKILL)
            kills += 1
            if everyone:
                pet.process.wait()
                pet.start()
    wanted = {f"m{number}" for number in range(messages)}
    until(lambda: wanted <= set(" ".join(telegram.received(telegram.owner)).split()), "every answer")
    assert (
        sorted(
            text
            for text in pet.history()
            if text in wanted - {"m0"}
            and pet.sql("SELECT count(*) FROM messages WHERE text = ? AND NOT by_pet", text) != [(1,)]
        )
        == []
    )
    answers = pet.sql("SELECT count(*) FROM messages WHERE by_pet")[0][0]
    assert len(telegram.sent) <= answers + kills


def test_200_messages_across_random_kills_are_all_answered(pet, model, telegram):
    survive_kills(pet, model, telegram, 200, seed=1)


def test_a_program_in_any_language_can_be_a_channel(pet):
    pet.configure('[channels]\nexternal = ["radio"]').start()

    def frame(kind, **body):
        data = msgspec.msgpack.encode(
            {
                "id": "1",
                "kind": kind,
                "src": "chat-transport",
                "dst": "core",
                "v": 1,
                "body": {"type": kind, **body},
            }
        )
        return len(data).to_bytes(4) + data

    with (
        until(lambda: dial(pet.home.run / "bus/chat-transport.radio")) as link,
        link.makefile("rb") as stream,
    ):
        link.sendall(
            frame("hello")
            + frame(
                "inbound-message",
                channel="radio",
                room="r",
                message_id="1",
                person={"owner": True},
                text="hi",
            )
        )
        while (body := msgspec.msgpack.decode(stream.read(int.from_bytes(stream.read(4))))["body"])[
            "type"
        ] != "outbound-message":
            pass
    assert body["text"] == "Hello!"
