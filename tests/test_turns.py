"""A turn, through real processes."""

import signal
from threading import Event

import pytest
from harness import until

from shelldon_contracts import Activity, Draft, Outcome
from shelldon_contracts.bodies.chat import MAX_MESSAGE_CHARS
from shelldon_contracts.testing import Reply


@pytest.mark.parametrize("api", ["openai", "anthropic"])
def test_a_reply_streams_and_the_exchange_outlives_a_restart(pet, model, api):
    owner = pet.configure(api=api).start().client()
    rest = Event()
    model.script(Reply("Nice to meet you, Ada.", thinking="private musing", pause=rest))
    asked = owner.send("I am Ada")
    assert "Nice to meet you, Ada.".startswith(owner.expect(Draft, lambda draft: draft.text).text)
    rest.set()
    assert owner.reply(asked).text == "Nice to meet you, Ada."
    assert "musing" not in repr(owner.seen)

    pet.restart()
    owner.ask("Who am I?")
    assert model.requests[-1].messages[:2] == [("user", "I am Ada"), ("assistant", "Nice to meet you, Ada.")]


def test_messages_sent_during_a_turn_fold_into_one_and_conversations_go_oldest_first(pet, model, owner):
    other, gate = pet.client(), Event()
    model.script(Reply("first", gate=gate), "for other", "caught up")
    owner.store("one")
    model.wait_for_requests(1)
    other.store("elsewhere")
    later = owner.store("two"), owner.store("three")
    gate.set()
    assert [owner.reply().text, other.reply().text] == ["first", "for other"]
    catch_up = owner.reply()
    assert (catch_up.text, catch_up.replies_to) == ("caught up", later)
    assert model.requests[2].last_user_text.endswith("two\n\nthree")


def test_guests_and_groups_have_their_own_history_and_few_commands(pet, model, owner):
    guest, group = pet.client(owner=False), pet.client(group=True, name="Ada")
    owner.ask("my PIN is 4321")
    guest.ask("I am a guest")
    group.ask("hello all")
    guest.ask("still me")
    owner.ask("back again")
    _, _, in_group, as_guest, as_owner = (request.text for request in model.requests)
    assert "Ada: hello all" in in_group and "4321" not in in_group and "I am a guest" not in in_group
    assert "I am a guest" in as_guest and "4321" not in as_guest and "hello all" not in as_guest
    assert "4321" in as_owner and "I am a guest" not in as_owner
    for outsider in (guest, group):
        assert "for my owner" in outsider.ask("/usage")
        assert "/status" not in outsider.ask("/help")


def test_commands_and_bad_messages_are_answered_with_no_model_call(model, owner):
    assert all(name in owner.ask("/help") for name in ("/status", "/stop", "/usage"))
    assert "Shelldon is " in owner.ask("/STATUS")
    assert "Did you mean /status?" in owner.ask("/staus")
    assert "nothing to stop" in owner.ask("/stop")
    assert "empty" in owner.ask(" \n")
    assert "100,000" in owner.ask("x" * (MAX_MESSAGE_CHARS + 1))
    assert model.requests == []
    assert owner.ask("/etc/hosts is a file") == "Hello!"


def test_stop_ends_the_turn_and_its_late_answer_is_dropped(pet, model, owner):
    late, current = Event(), Event()
    model.script(Reply("too late", gate=late), Reply("on time", gate=current))
    owner.store("slow question")
    model.wait_for_requests(1)
    assert owner.ask("/stop") == "Stopped."
    asked = owner.store("next question")
    model.wait_for_requests(2)
    late.set()
    current.set()
    assert owner.reply(asked).text == "on time"
    assert pet.history() == ["next question", "on time"]
    assert "late" not in repr(owner.seen)


def test_the_answer_to_a_timed_out_call_is_dropped(pet, model):
    owner = pet.configure(provider="silence_seconds = 0.5").start().client()
    late = Event()

    def second_attempt(_):
        late.set()
        return "fresh"

    model.script(Reply("stale", gate=late), second_attempt)
    owner.send("hello?")
    while (reply := owner.reply()).outcome is Outcome.HELD:
        pass
    assert reply.text == "fresh"
    assert "stale" not in repr(owner.seen)


def test_a_repeated_message_is_answered_once_even_after_a_restart(pet, model, owner):
    owner.reply(owner.store("once", "id-1"))
    owner.store("once", "id-1")
    pet.restart()
    owner.store("once", "id-1")
    owner.ask("twice")
    assert pet.history() == ["once", "Hello!", "twice", "Hello!"]


def test_an_outage_is_explained_once_and_held_messages_are_answered_afterwards(pet, model, owner):
    model.default = Reply(status=503)
    first = owner.store("are you there?")
    notice = owner.reply(first)
    assert notice.outcome is Outcome.HELD and "den" in notice.text
    second = owner.send("hello?")
    owner.expect(Activity, lambda activity: second in activity.held)
    assert pet.query("status")["providers"][0]["trouble"]
    pet.restart()
    model.default = "Back again."
    reply = owner.expect(type(notice), lambda message: message.outcome is Outcome.ANSWERED)
    assert reply.replies_to == (first, second)
    assert owner.texts() == [notice.text, "Back again."]


def test_a_message_that_kills_the_worker_twice_gets_an_apology_and_takes_no_other(pet, model, owner):
    gate, never = Event(), Event()
    model.script(Reply("busy", gate=gate), Reply("x", gate=never), Reply("x", gate=never), "fine")
    owner.store("warm up")
    model.wait_for_requests(1)
    poison, innocent = owner.store("poison"), owner.store("innocent")
    gate.set()
    for count in (2, 3):
        model.wait_for_requests(count)
        pet.kill("worker")
    apology = owner.reply(poison)
    assert (apology.outcome, apology.replies_to) == (Outcome.FAILED, (poison,))
    assert owner.reply(innocent).text == "fine"
    assert "poison" not in model.requests[-1].text


def test_a_hung_worker_is_replaced(pet, model):
    owner = pet.configure("[supervisor]\nhang_seconds = 3").start().client()
    gate = Event()
    model.script(Reply("unheard", gate=gate), "second try")
    asked = owner.store("hi")
    model.wait_for_requests(1)
    pet.kill("worker", signal.SIGSTOP)
    gate.set()
    assert owner.reply(asked).text == "second try"


def test_the_prompt_starts_alike_from_turn_to_turn_and_stays_small(model, owner):
    for number in range(60):
        owner.ask(f"small talk {number}")
    pairs = list(zip(model.requests, model.requests[1:], strict=False))
    kept = [old for old, new in pairs if new.messages[: len(old.messages) - 1] == old.messages[:-1]]
    assert len({request.system for request in model.requests}) == 1
    assert len(pairs) - 7 <= len(kept) < len(pairs)
    assert max(len(request.raw) for request in model.requests) < 9000


def test_an_edited_persona_shows_in_the_next_turn(pet, model, owner):
    owner.ask("hi")
    pet.home.persona.write_bytes("You speak like a pirate, ça va?\r\n".encode("utf-8-sig"))
    owner.ask("hi")
    assert "pirate" not in model.requests[0].system
    assert "\nYou speak like a pirate, ça va?\n" in model.requests[1].system


def test_spend_stays_within_the_cap_across_a_restart_with_one_notice(pet, model):
    price = "price = {input = 1, output = 1}\nmax_tokens = 100"
    owner = pet.configure("[brain]\ndaily_cap_usd = 0.10", price).start().client()
    model.default = Reply("That was four cents.", usage=(39_990, 10))
    owner.ask("one")
    until(lambda: pet.query("status")["unsent_replies"] == 0)
    pet.kill("core")
    owner.ask("two")
    assert "daily cap of $0.1" in owner.ask("three")
    pet.restart()
    fourth = owner.send("four")
    owner.expect(Activity, lambda activity: fourth in activity.held)
    assert "$0.0800 of $0.10" in owner.ask("/usage")
    assert len(model.requests) == 2
    assert sum("daily cap" in text for text in owner.texts()) == 1

    pet.configure("[brain]\ndaily_cap_usd = 1", price).command("reload")
    assert owner.reply(fourth).text == "That was four cents."


def test_a_key_pasted_into_the_chat_reaches_no_prompt(pet, model):
    pet.configure(provider='key = "DEN_KEY"')
    pet.home.secrets.write_text("DEN_KEY=0123456789abcdef.XYZ\n")
    pet.start().client().ask("is 0123456789abcdef.XYZ right?")
    assert "is [secret] right?" in model.requests[-1].text


def test_stop_reaches_what_a_closed_terminal_left(pet, model):
    model.default = Reply(status=402)
    pet.start().command("ask", "hello", check=False)
    assert pet.command("ask", "/stop").stdout == "Stopped.\n"
    assert pet.status()["waiting_messages"] == 0


def test_a_message_that_models_make_nothing_of_is_let_go(pet, model, owner):
    model.default = lambda request: Reply("" if "riddle" in request.last_user_text else "Fine.")
    riddle, other = owner.send("riddle"), pet.client()
    assert owner.reply(riddle).outcome is Outcome.HELD
    while pet.query("status")["waiting_messages"]:
        other.ask("hello")
    assert owner.reply(riddle).outcome is Outcome.FAILED


def test_a_dear_call_does_not_close_the_day_to_cheap_ones(pet, model):
    pet.configure("[brain]\ndaily_cap_usd = 0.5", "price = {input = 10, output = 1}")
    model.script(Reply("Long.", usage=(30_000, 5)))
    owner = pet.start().client()
    assert owner.ask("word " * 14_000) == "Long."
    assert pet.client(owner=False).ask("hi") == "Hello!"


def test_reload_fails_on_a_bad_secrets_file_and_names_a_misspelt_preset(pet):
    pet.start().home.secrets.write_text("just words\n")
    assert "line 1" in pet.command("reload", check=False).stderr
    pet.home.secrets.unlink()
    pet.configure('[brain]\nchain = ["den"]\n[providers.claud]\nmodel = "x"')
    assert "Did you mean 'claude'?" in pet.command("reload", check=False).stderr
