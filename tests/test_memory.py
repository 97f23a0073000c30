"""Remembering, recalling, forgetting and dreaming, through real processes."""

import json
import re
from threading import Event

import pytest
from harness import calling, until
from simulation import DAY

from shelldon_contracts import OutboundMessage, Outcome
from shelldon_contracts.testing import Call, Reply


def note_id(request, words):
    return int(re.search(rf"#(\d+) [^\n]*{words}", request.text)[1])


def delivered(pet):
    until(lambda: pet.query("status")["unsent_replies"] == 0)


def test_a_fact_outlives_500_messages_a_dream_and_a_restart(pet, model, owner):
    model.script(calling("remember", text="Her sister Inês lives in Tromsø"), "Noted.")
    owner.ask("My sister Inês moved to Tromsø")
    assert "Tromsø" in pet.memory("facts.md")
    owner.ask("By the way, the spare key is under the blue flowerpot")
    for number in range(250):
        owner.ask(f"filler number {number}")
    assert "nothing changed" in owner.ask("/dream")
    pet.restart()
    for question, expected in (
        ("Where does ines live?", "lives in Tromsø"),
        ("Where is the spare key?", "blue flowerpot"),
    ):
        owner.ask(question)
        recalled = model.requests[-1].last_user_text
        assert expected in recalled and re.search(r"memory:\n.*\d{4}-\d\d-\d\d", recalled)
        assert len(model.requests[-1].raw) < 12_000
    owner.ask("Hey, good morning! How are you?")
    assert "memory" not in model.requests[-1].last_user_text

    pet.client(owner=False).ask("Where does Inês live?")
    assert "Tromsø" not in model.requests[-1].text and not model.requests[-1].tool_names


def test_the_model_hears_the_truth_and_nothing_is_kept_from_a_turn_that_fails(pet, model, owner):
    gate = Event()
    calls = [
        Call("remember", {"text": "Has a cat"}),
        Call("remember", {"text": "has a CAT!"}),
        Call("remember", {"text": "x", "colour": "red"}),
        Call("forget", {"id": 99}),
        Call("promote", {"id": 1}),
    ]
    model.script(Reply(calls=calls), Reply("Noted.", gate=gate))
    owner.store("I have a cat")
    model.wait_for_requests(2)
    expected = [
        "Remembered",
        "knew that already",
        "unknown field `colour`",
        "no note #99",
        "not allowed in this turn",
    ]
    assert all(
        words in result for words, result in zip(expected, model.requests[1].tool_results, strict=True)
    )
    assert pet.memory("facts.md") == ""
    owner.ask("/stop")
    gate.set()
    assert owner.ask("/recall cat") == "Nothing comes to mind."


def test_the_owners_edits_during_a_turn_are_kept(pet, model, owner):
    gate = Event()
    (pet.home.memory / "about.md").write_text("Works as a vet.\nLives alone.\n")
    (pet.home.memory / "instructions.md").write_text("Never use emoji.")
    calls = [
        Call("rewrite_about", {"text": "Works as a surgeon.\nLives alone."}),
        Call("remember", {"text": "Cycles"}),
    ]
    model.script(Reply(calls=calls), Reply("Updated.", gate=gate))
    asked = owner.store("I am a surgeon now")
    model.wait_for_requests(2)
    assert "Never use emoji." in model.requests[0].system and "vet" in model.requests[0].system
    (pet.home.memory / "about.md").write_text("Works as a vet.\nAllergic to nuts.\n")
    (pet.home.memory / "facts.md").write_bytes(
        "# Mine\r\n* Hates olives\r\n\r\n## Bo\r\nplays chess".encode("utf-16")
    )
    gate.set()
    owner.reply(asked)
    assert pet.memory("about.md") == "Works as a surgeon.\nAllergic to nuts.\n"
    assert re.fullmatch(
        r"# Mine\n\* Hates olives\n- Cycles \(.*\)\n\n## Bo\nplays chess\n", pet.memory("facts.md")
    )
    assert "Bo: plays chess" in owner.ask("/recall bo")

    assert "remembered: Cycles" in owner.ask("/undo")
    assert "rewrote about.md" in owner.ask("/undo")
    assert "Hates olives" in pet.memory("facts.md") and "Cycles" not in pet.memory("facts.md")
    assert pet.memory("about.md") == "Works as a vet.\nAllergic to nuts.\n"
    assert owner.ask("/changes").count("(undone)") == 2


def test_a_change_that_was_committed_reaches_its_file_after_a_crash(pet, owner):
    (pet.home.memory / f".facts.md.{pet.pids('core')[0]}.new").mkdir()
    assert "Remembered" in owner.ask("/remember The boiler is in the loft")
    assert pet.memory("facts.md") == "" and "writing memory/facts.md" in pet.query("status")["problems"]
    pet.kill("core")
    until(lambda: "boiler" in pet.memory("facts.md"))


def test_a_rewrite_cut_off_by_the_token_limit_is_refused(pet, model, owner):
    old = "".join(f"Line {number} about the owner, written with care.\n" for number in range(250))
    (pet.home.memory / "about.md").write_text(old)
    model.script(Reply(calls=[Call("rewrite_about", {"text": old[:6000]})], finish="length"), "I could not.")
    owner.ask("tidy my profile")
    assert pet.memory("about.md") == old


def test_tea_for_a_month_and_then_coffee_leaves_one_fact(pet, model, simulate):
    sim = simulate(config="[life]\ndaily_turns = 0").with_brain()
    owner, sizes = pet.client(), []
    for _ in range(30):
        model.script(calling("remember", text="Likes tea"), "Noted.")
        owner.ask("I like tea")
        sizes.append(len(model.requests[-2].raw))
        sim.jump_to(sim.clock.time + DAY)
    assert max(sizes[15:]) < max(sizes[:15]) + 700  # Recall has that much room, and no more.
    model.script(
        lambda request: calling("remember", text="Likes coffee", replaces=[note_id(request, "tea")]), "Ok."
    )
    owner.ask("No more tea: coffee now")
    assert pet.memory("facts.md") == "- Likes coffee (2027-03-31)\n"
    owner.ask("What do I drink?")
    assert "Likes coffee" in model.requests[-1].last_user_text


@pytest.mark.parametrize("how", ["command", "model", "vault"])
def test_forgetting_or_vaulting_leaves_no_trace_on_disk(pet, model, owner, how):
    model.script(calling("remember", text="Is seeing a lawyer called Quizzlethorpe"), "Good luck with that.")
    owner.ask("Between us: I have hired Quizzlethorpe")
    model.script("Quizzlethorpe.")
    owner.ask("Which lawyer am I seeing, what is he called?")
    for number in range(20):
        owner.ask(f"innocent message {number}")
    digests = [
        Call("rewrite_summary", {"text": "Legal woes with Mr Quizzlethorpe."}),
        Call("log_episode", {"text": "Hired Quizzlethorpe"}),
    ]
    model.script(calling("rewrite_summary", text="An older word on Quizzlethorpe."), "Zzz.")
    owner.ask("/dream")
    model.script(Reply(calls=digests), "I dreamt of Quizzlethorpe.")
    owner.ask("/dream")
    with (pet.home.memory / "summary.md").open("a") as summary:
        summary.write("My own line.\n")
    assert {"memory/facts.md", "memory/summary.md", "memory/diary.md"} <= pet.files_holding("uizzlethorp")

    if how == "model":
        model.script(
            lambda request: calling("forget", id=note_id(request, "lawyer")), "Who is Quizzlethorpe?"
        )
        owner.ask("Forget my lawyer Quizzlethorpe")
    else:
        assert (
            "for good" in owner.ask("/forget seeing lawyer") if how == "command" else owner.ask("/vault #1")
        )
    delivered(pet)
    assert pet.files_holding("uizzlethorp") == ({"vault/notes.md"} if how == "vault" else set())
    assert pet.memory("summary.md") == "My own line.\n"
    assert len(pet.history()) == 40
    assert "innocent message 3" in owner.ask("/recall innocent 3")
    if how == "vault":
        owner.ask("/undo")
        assert "Quizzlethorpe" in pet.memory("facts.md") and "vault/notes.md" not in pet.files_holding(
            "uizzlethorp"
        )


def test_a_secret_goes_to_the_vault_and_into_no_later_prompt(pet, model, owner):
    model.script(calling("remember", text="Wifi password is bluefalcon"), "Safe with me.")
    owner.ask("the wifi password is bluefalcon")
    delivered(pet)
    assert pet.files_holding("bluefalcon") == {"vault/notes.md"}
    (pet.home.memory / "link.md").symlink_to(pet.home.vault / "notes.md")
    model.script(calling("search_memory", query="wifi password"), "No idea.")
    owner.ask("What is my wifi password?")
    assert "bluefalcon" not in model.requests[-1].text + owner.ask("/recall wifi") + owner.ask("/changes")
    owner.ask("/forget bluefalcon")
    delivered(pet)
    assert pet.files_holding("bluefalcon") == set()


def test_forgetting_spares_what_is_merely_alike_and_asks_when_unsure(pet, owner):
    for name in ("Anna", "Bob"):
        owner.ask(f"{name} likes green tea")
        owner.ask(f"/remember {name} likes green tea")
    assert "nothing is erased yet" in owner.ask("/forget green tea")
    owner.ask("/forget anna")
    assert "Bob" in pet.memory("facts.md") and "Anna" not in pet.memory("facts.md")
    assert pet.history() == ["Bob likes green tea", "Hello!"]


def test_facts_that_share_a_time_a_dose_or_a_price_are_strangers(pet, owner):
    pairs = {
        "Gym class starts at 7:30am": "The bins go out at 7:30am",
        "Dentist on the 14th": "Payday is the 14th",
        "Takes 500mg of metformin": "The dog gets 500mg of wormer",
        "Rent is 1200": "The piano cost 1200",
        "Anna swims two miles on Sunday at the lido": "Bob swims two miles on Sunday at the lido",
        "The safe code is 1500": "The bike cost 1500",
    }
    for fact in (*pairs, *pairs.values()):
        owner.ask(fact)
        owner.ask(f"/remember {fact}")
    for number in range(1, 6):
        assert owner.ask(f"/forget #{number}") == "Forgotten for good, with 2 messages about it."
    assert (
        [text for (text,) in pet.sql("SELECT text FROM notes")] == list(pairs.values()) == pet.history()[::2]
    )
    assert owner.ask("/changes").count("forgot 1 note and 2 messages") == 5


def test_forgetting_cuts_only_what_holds_the_fact_and_says_so(pet, model):
    owner, about = pet.start().client(adopts=True), pet.home.memory / "about.md"
    about.write_text("Runs a tea shop.\nIs a vet. Likes tea. <!-- mine -->\nLikes tea with Bo on the pier.\n")
    model.script(calling("remember", text="Likes tea"), "Noted.")
    owner.ask("I like tea")
    owner.ask("We climbed Snowdon")
    digests = [
        Call("rewrite_summary", {"text": "Climbed Snowdon. Likes tea by the gallon.\nIs moving house."}),
        Call("log_episode", {"text": "Climbed Snowdon"}),
    ]
    model.script(Reply(calls=digests), "Hills.")
    owner.ask("/dream")
    model.script(calling("forget", id=1), "Done.")
    owner.send("forget that I like tea")
    told = owner.expect(OutboundMessage, lambda message: "Also erased" in message.text).text
    assert "about.md: …" in told and "summary.md: … by the gallon" in told
    assert "about.md: Likes tea with Bo" in told.partition("Left alone")[2]
    assert about.read_text() == "Runs a tea shop.\nIs a vet. <!-- mine -->\nLikes tea with Bo on the pier.\n"
    assert pet.memory("summary.md") == "Climbed Snowdon.\nIs moving house.\n"
    assert "Snowdon" in pet.memory("episodes.md") and "Hills" in pet.memory("diary.md")


def test_forget_reaches_about_and_reminders_and_asks_first(pet, owner):
    (pet.home.memory / "about.md").write_text("Is a vet. Once dated Quizzlethorpe.\nKeeps ferrets.\n")
    owner.ask("/remind tomorrow ring Quizzlethorpe")
    owner.ask("/remind tomorrow buy milk")
    asked = owner.ask("/forget quizzlethorpe")
    assert "nothing is erased yet" in asked and "about.md: Once dated" in asked and "reminder #1" in asked
    assert "reminder #1: ring …" in owner.ask("/forget all quizzlethorpe")
    assert "about.md: Keeps …" in owner.ask("/forget ferrets")
    assert pet.memory("about.md") == "Is a vet.\n" and pet.sql("SELECT text FROM reminders") == [
        ("buy milk",)
    ]
    delivered(pet)
    assert pet.files_holding("uizzlethorp") == set()


def test_vaulting_in_other_words_finds_the_secret_and_undo_keeps_it(pet, owner):
    (pet.home.memory / "about.md").write_text("Is a vet, whose wifi takes bluefalcon, and keeps bees.\n")
    for text in ("wifi: bluefalcon", "spare key under the gnome", "the router is slow"):
        owner.ask(text)
    assert "the secret in about.md" in owner.ask(
        "/vault The wifi password for the upstairs router is bluefalcon"
    )
    owner.ask("/vault The spare key to the summer house lies under the chipped gnome by the pond")
    assert "only copy" in owner.ask("/undo")
    assert pet.history() == ["the router is slow", "Hello!"]
    assert pet.memory("about.md") == "Is a vet, whose wifi takes …, and keeps bees.\n"
    delivered(pet)
    assert pet.files_holding("bluefalcon") == pet.files_holding("gnome") == {"vault/notes.md"}


def test_a_dreams_facts_take_their_messages_with_them(pet, model, owner):
    for text in ("I have hired Quizzlethorpe", "我对花生过敏", "nice weather", "they put me on insulin"):
        owner.ask(text)

    def dream(request):
        cited = int(re.search(r"\[(\d+), [^\n]*花生", request.text)[1])
        return Reply(
            calls=[
                Call("remember", {"text": "Is seeing a lawyer called Quizzlethorpe"}),
                Call("remember", {"text": "Allergic to peanuts", "sources": [cited]}),
                Call("remember", {"text": "Has diabetes, treated by insulin", "sensitive": True}),
            ]
        )

    model.script(dream, "Zzz.")
    owner.ask("/dream")
    owner.ask("/forget lawyer")
    owner.ask("/vault #2")
    assert pet.history() == ["nice weather", "Hello!"]


def test_dreams_go_on_until_all_the_talk_is_read(pet, model, simulate):
    sim = simulate().with_brain()
    owner = pet.client()
    for number in range(20):
        owner.ask(f"topic-{number}. {'Padding. ' * 150}")
    before = len(model.requests)
    assert "more talk" in owner.ask("/dream")
    sim.live(DAY)
    dreams = [request.text for request in model.requests[before:] if "promote" in request.tool_names]
    assert re.findall(r"topic-(\d+)", "".join(dreams)) == [str(number) for number in range(20)]


def test_the_second_of_two_rewrites_in_a_turn_wins(pet, model, owner):
    (pet.home.memory / "about.md").write_text("<!-- mine -->\nIs a vet.\nCycles.\n")
    model.script(
        calling("rewrite_about", text="Is a nurse."),
        calling("rewrite_about", text="Is a surgeon.\nCycles."),
        "Ok.",
    )
    owner.ask("I am a surgeon")
    assert pet.memory("about.md") == "<!-- mine -->\nIs a surgeon.\nCycles.\n"


def test_a_dream_promotes_vaults_merges_and_prunes(pet, model, owner):
    hunches = ["Runs on Sundays", "Takes insulin daily", "Sneezed once"]
    for hunch in hunches:
        model.script(calling("capture_learning", text=hunch), "Mm.")
        owner.ask(hunch.lower())
    owner.ask("/remember Owns a bike")
    owner.ask("/remember The bike is red")

    model.default = Reply(status=400)
    assert owner.reply(owner.send("/dream")).outcome is Outcome.FAILED
    model.default, before = calling("prune", id=999), len(model.requests)
    assert "restless" in owner.ask("/dream")
    assert len(model.requests) - before <= 4
    assert pet.sql("SELECT text FROM notes WHERE file = ''") == [(hunch,) for hunch in hunches]

    def tidy(request):
        bike = [note_id(request, "Owns a bike"), note_id(request, "is red")]
        return Reply(
            calls=[
                Call("promote", {"id": note_id(request, "Sundays")}),
                Call("promote", {"id": note_id(request, "insulin"), "sensitive": True}),
                Call("prune", {"id": note_id(request, "Sneezed")}),
                Call("remember", {"text": "Owns a red bike", "replaces": bike}),
            ]
        )

    model.script(tidy, "I dreamt of insulin.")
    assert "dropped: Sneezed once" in owner.ask("/dream")
    notes = json.loads(pet.command("memory", "list", "--json").stdout)
    assert [(note["file"], note["text"]) for note in notes] == [
        ("facts.md", "Runs on Sundays"),
        ("facts.md", "Owns a red bike"),
    ]
    assert "red bike" in owner.ask("/diary")
    delivered(pet)
    assert pet.files_holding("insulin") == {"vault/notes.md"}


def test_a_file_that_is_cut_short_is_reported_and_can_be_brought_back(pet):
    owner = pet.start().client(adopts=True)
    lines = "".join(f"- Fish number {number} swims\n" for number in range(6))
    for name, kept, loss in (
        ("facts.md", 0, "lost all"),
        ("facts.md", 44, "lost 4 of its 6"),
        ("facts.md", len(lines) - 9, "middle of a line"),
        ("instructions.md", 0, "lost all"),
        ("about.md", len(lines) - 9, "middle of a line"),
    ):
        (pet.home.memory / name).write_text(lines)
        owner.ask("hello")
        (pet.home.memory / name).write_text(lines[:kept])
        owner.send("hello")
        warning = owner.expect(OutboundMessage, lambda message: "/undo" in message.text).text
        assert name in warning and loss in warning
        owner.ask(re.search(r"/undo \d+", warning)[0])
        assert pet.memory(name) == lines


@pytest.mark.parametrize("kept", [0, 0.5])
def test_a_truncated_database_is_kept_aside_and_the_owner_is_told(pet, kept):
    pet.command("memory", "remember", "Plays the oboe")
    whole = pet.home.database.read_bytes()
    pet.home.database.write_bytes(damaged := whole[: int(len(whole) * kept)])
    output = pet.command(input="/recall oboe\n").stdout
    assert "database was damaged" in output and "Plays the oboe" in output
    (aside,) = pet.home.root.glob("db-damaged-*/pet.sqlite3")
    assert aside.read_bytes() == damaged


def test_a_truncated_checkpoint_is_kept_aside_and_the_owner_is_told(pet):
    pet.command("ask", "hi")
    pet.sql("UPDATE state SET value = substr(value, 1, 9) WHERE key = 'mood'")
    assert "'mood' was damaged" in pet.command(input="/help\n").stdout
    assert pet.sql("SELECT length(value) FROM state WHERE key LIKE 'mood.damaged%'") == [(9,)]
