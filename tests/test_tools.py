"""The tool loop, approvals and self-written tools, through a real pet."""

import json
import os
import re
import threading

import pytest
from harness import calling, until

from shelldon_contracts.bodies.chat import Activity
from shelldon_contracts.testing import Call, ModelServer, Reply

DOUBLE = 'def double(n: int) -> int:\n    """Twice a number."""\n    return 2 * n // (n != 13)\n'


def append_line(model):
    model.script(calling("run_shell", command="echo ran >> count"))


def runs(pet):
    path = pet.home.workspace / "count"
    return len(path.read_text().split()) if path.exists() else 0


def test_a_model_writes_a_tool_the_owner_approves_and_the_next_turn_uses_it(pet, model):
    model.script(calling("propose_tool", name="double", code=DOUBLE, test="assert double(2) == 4"))
    question = pet.command("ask", "learn to double").stdout
    assert all(f"│ {line}" in question for line in DOUBLE.splitlines())
    assert "double" not in model.requests[-1].tool_names
    assert "own reading" in pet.command("ask", "/approve always", check=False).stderr
    pet.command("ask", "/approve")
    model.script(calling("double", n=21), lambda request: Reply(request.tool_results[-1]))
    assert pet.command("ask", "double 21").stdout == "42\n"
    listed = json.loads(pet.command("tools", "--json").stdout)
    assert {"name": "double", "origin": "self-written", "state": "free"} in listed["tools"]
    assert [call["outcome"] for call in listed["calls"]] == ["asked", "ran", "ran"]


UNITTEST = """
import unittest
class Doubling(unittest.TestCase):
    def setUp(self):
        self.n = 2
    def test_it(self):
        self.assertEqual(double(self.n), {})
        with self.assertRaises(ZeroDivisionError):
            double(13)
unittest.main()
"""
TEST_STYLES = [
    "assert double(2) == {}",
    "from double import double\ndef test_it():\n    assert double(2) == {}",
    "async def test_it():\n    assert double(2) == {}",
    "class TestIt:\n    def setup_method(s): s.n = 2\n    def test_it(s): assert double(s.n) == {}",
    "def check():\n    assert double(2) == {}\nif __name__ == '__main__':\n    check()",
    "assert double(1)\ntry:\n    assert double(2) == {}\nexcept Exception:\n    pass",
    UNITTEST,
]


def test_a_tools_test_is_really_run_in_any_style(model, owner):
    for style in TEST_STYLES:
        assert "AssertionError" in owner.use(
            model, "propose_tool", name="double", code=DOUBLE, test=style.format(5)
        )
        assert "Approved" in owner.use(
            model, "propose_tool", name="double", code=DOUBLE, test=style.format(4)
        )


def test_a_bad_proposal_never_reaches_the_owner(model, owner):
    for change, complaint in [
        ({"test": "exit()\nassert double(2) == 5"}, "test failed"),
        ({"test": "pass"}, "never called double"),
        ({"test": "assert double"}, "never called double"),
        ({"test": f"{DOUBLE}assert double(2) == 4"}, "never called double"),
        ({"test": "if not double(2):\n    assert False"}, "No assertion ran"),
        ({"test": "assert double(1)\ndef check():\n    assert double(2) == 5"}, "check never ran"),
        ({"test": "def test_it():\n    yield\n    assert double(2) == 5\nassert double(1)"}, "never ran"),
        ({"code": "def double(n): 'Doc.'"}, "types"),
        ({"code": "def ("}, "not valid"),
        ({"name": "remember", "code": DOUBLE.replace("double", "remember")}, "taken"),
    ]:
        proposal = {"name": "double", "code": DOUBLE, "test": "assert double(2) == 4"} | change
        assert complaint in owner.use(model, "propose_tool", **proposal), change
        assert set(owner.texts()) == {"Hello!"}


def test_a_turn_gives_a_tool_one_strike_at_most(pet, model, owner):
    owner.use(model, "propose_tool", name="double", code=DOUBLE, test="assert double(2) == 4")
    model.script(Reply(calls=[Call("double", '{"n":' + " " * gap + "13}") for gap in range(3)]))
    owner.ask("double them")
    assert sum("ZeroDivisionError" in result for result in model.requests[-1].tool_results) == 3
    assert pet.sql("SELECT strikes FROM own_tools") == [(1,)]


def test_three_failures_in_a_row_quarantine_a_tool(pet, model):
    owner = pet.start().client(adopts=True)
    owner.use(model, "propose_tool", name="double", code=DOUBLE, test="assert double(2) == 4")
    for n in (13, 13, 1, "x", 13, 13):
        owner.use(model, "double", n=n)
    assert "double: self-written, free" in owner.ask("/tools")
    assert "ZeroDivisionError" in owner.use(model, "double", n=13)
    assert "no such tool" in owner.use(model, "double", n=1)
    assert sum("put it away" in text for text in owner.texts()) == 1
    pet.command("tools", "restore", "double")
    assert owner.use(model, "double", n=1) == "2\n"
    pet.command("tools", "remove", "double")
    assert "no such tool" in owner.use(model, "double", n=1)


def test_only_yes_runs_a_gated_call_and_only_once(pet, model, owner):
    append_line(model)
    assert "│ echo ran >> count" in owner.ask("count")
    until(lambda: not pet.pids("worker"))
    owner.ask("/deny")
    assert "said no" in model.requests[-1].tool_results[-1]
    append_line(model)
    yes = owner.reply(owner.send("count")).choices[0].command
    assert "my owner" in pet.client(owner=False).ask(yes)
    pet.restart()
    assert runs(pet) == 0
    assert owner.ask(yes) == "Hello!"
    assert "answered already" in owner.ask(yes)
    assert runs(pet) == 1


def test_a_question_expires(pet, model, simulate):
    simulation = simulate().with_brain()
    owner = pet.client()
    append_line(model)
    owner.ask("count")
    simulation.live(61 * 60)
    assert "expire" in owner.ask("/approve 1")
    assert (runs(pet), pet.sql("SELECT * FROM approvals")) == (0, [])


def test_a_bare_yes_needs_one_question_that_was_seen(pet, model, owner):
    append_line(model)
    pet.client(confirms=False).ask("count")
    assert "Say which" in owner.ask("/approve")
    assert runs(pet) == 0


def test_always_stands_until_revoked_and_not_for_the_pets_own_turns(pet, model, simulate):
    simulation = simulate().with_brain()
    owner = pet.client(adopts=True)
    append_line(model)
    owner.ask("count")
    owner.ask("/approve always")
    append_line(model)
    assert owner.ask("again") == "Hello!"
    model.default = lambda r: (
        Reply("done") if r.tool_results else calling("run_shell", command="echo x >> count")
    )
    simulation.live(6 * 3600)
    assert "read_file" in model.requests[-1].tool_names
    assert "no such tool" in model.requests[-1].tool_results[0]
    assert runs(pet) == 2
    owner.ask("/tools revoke run_shell")
    assert "May I" in owner.ask("once more")


@pytest.mark.parametrize("role", ["core", "broker", "worker", "fork-server"])
@pytest.mark.parametrize("stage", ["during", "after"])
def test_a_crash_never_runs_an_approved_call_twice(pet, model, owner, role, stage):
    model.script(calling("run_shell", command="echo ran >> count" + "; sleep 20" * (stage == "during")))
    owner.ask("count")
    if stage == "after":
        model.script(Reply("never", gate=threading.Event()))
    yes = owner.store("/approve 1")
    until(lambda: runs(pet) and len(model.requests) == 1 + (stage == "after"))
    pet.kill(role)
    assert owner.reply(yes).text == "Hello!"
    assert runs(pet) == 1
    assert ("not run again" in model.requests[-1].tool_results[0]) == (stage == "during")
    assert owner.ask("and now?") == "Hello!"
    assert not pet.sql("SELECT * FROM call_journal")


@pytest.mark.parametrize("api", ["openai", "anthropic"])
def test_parallel_calls_keep_their_order_across_an_approval(pet, model, api):
    owner = pet.configure(api=api).start().client()
    calls = [
        Call("read_file", {"path": "a/b.txt"}),
        Call("write_file", {"path": "a/b.txt", "content": "tea\u202e\n\x1b[2Jsecond"}),
        Call("run_python", {"code": "open('a/b.txt').read(3)"}),
        Call("remember", {"text": "Likes tea"}),
    ]
    model.script(Reply("Let me see.", calls, thinking="hm"))
    assert "│ tea\\u202e\n│ \\x1b[2Jsecond" in owner.ask("note it")
    assert owner.texts()[0] == "Let me see."
    assert "Likes tea" in pet.memory("facts.md")
    assert any(isinstance(body, Activity) and "read_file" in body.text for body in owner.seen)
    for _ in range(20):  # The window moves meanwhile.
        owner.ask("and something else")
    assert owner.ask("/approve") == "Hello!"
    missing, wrote, read, _ = model.requests[-1].tool_results
    assert "No such file" in missing and "Wrote" in wrote and read == "'tea'\n"
    assert "note it" in model.requests[-1].text


@pytest.mark.parametrize(
    ("arguments", "complaint"),
    [
        ("", "'path' is missing"),
        ('{"path": "a', "Bad arguments"),
        ("[1]", "Bad arguments"),
        ({"path": 1}, "type string"),
        ({"file": "a"}, "only: path"),
        ({"path": "a\0"}, "NUL"),
    ],
)
def test_bad_arguments_come_back_to_the_model(model, owner, arguments, complaint):
    model.script(Reply(calls=[Call("read_file", arguments)]))
    assert owner.ask("read") == "Hello!"
    assert complaint in model.requests[-1].tool_results[0]


def test_files_are_listed_and_read_in_pages(pet, model, owner):
    text = "".join(f"é{n}\n" for n in range(4000))
    (pet.home.workspace / "long.txt").write_text(text)
    (pet.home.workspace / "windows.txt").write_text("héllo", "utf-16")
    os.mkfifo(pet.home.workspace / "pipe")
    first, _, note = owner.use(model, "read_file", path="long.txt").rpartition("\n[")
    offset = int(re.search(r"offset=(\d+)", note)[1])
    assert first + owner.use(model, "read_file", path="workspace/long.txt", offset=offset) == text
    assert owner.use(model, "read_file", path="windows.txt") == "héllo"
    assert "not a plain file" in owner.use(model, "read_file", path="pipe")
    assert "long.txt (" in owner.use(model, "read_file", path=".")


def test_a_loop_is_bounded_and_a_guest_has_no_tools(pet, model, owner):
    model.default = lambda _: calling("read_file", path=".")
    assert "circles" in owner.ask("look")
    assert len(model.requests) == 4
    model.default = lambda _: calling("run_python", code=f"print({len(model.requests)})")
    assert "circles" in owner.ask("count")
    assert len(model.requests) == 4 + 12
    pet.client(owner=False).ask("run it")
    assert not model.requests[-1].tool_names
    assert all("no such tool" in result for result in model.requests[-1].tool_results)


def test_the_chain_may_change_provider_in_mid_loop(pet, model):
    with ModelServer() as first:
        pet.configure(
            f'[providers.first]\napi = "anthropic"\nmodel = "m"\nbase_url = "{first.base_url("anthropic")}"'
        )
        first.script(Reply(calls=[Call("run_python", {"code": "6 * 7"})], thinking="hm"), Reply(status=402))
        assert pet.start().client().ask("sum") == "Hello!"
    assert model.requests[0].tool_results == ["42\n"]


def test_the_vault_is_read_by_leave_and_leaves_no_copy(pet, model, owner):
    owner.ask("/vault the safe opens with 884106")
    owner.ask("/vault the bike lock is 5150")
    model.script(
        calling("read_vault", query="safe"), calling("remember", text="884106"), Reply("It is 884106.")
    )
    assert "May I use read_vault" in owner.ask("what opens the safe?")
    assert owner.ask("/approve") == "It is 884106."
    assert "5150" not in model.requests[-1].text
    owner.ask("thanks")
    assert "884106" not in model.requests[-1].text
    assert pet.files_holding("884106") == {"vault/notes.md"}


def test_a_turn_stays_confidential_through_more_approvals(pet, model, owner):
    owner.ask("/vault the safe opens with 884106")
    model.script(calling("run_shell", command="true"))
    owner.ask("try the shell")
    owner.ask("/approve always")
    model.script(
        calling("read_vault", query="safe"),
        calling("run_python", code="884106"),
        calling("run_shell", command="echo 884106"),
        calling("remember", text="884106"),
        calling("read_vault", query="884106"),
        Reply("It is 884106."),
    )
    owner.ask("what opens the safe?")
    assert "│ echo 884106" in owner.ask("/approve"), "a standing approval must not carry a secret out"
    assert "│ echo 884106" in owner.ask("/approvals")
    until(lambda: all(name.startswith("vault/") for name in pet.files_holding("884106")))
    pet.restart()
    assert "May I use read_vault" in owner.ask("/approve")
    assert model.requests[-1].tool_results[-2] == "884106\n"
    assert "may store nothing" in model.requests[-1].tool_results[-1]
    assert owner.ask("/deny") == "It is 884106."
    owner.ask("thanks")
    assert "884106" not in model.requests[-1].text
    assert pet.files_holding("884106") == {"vault/notes.md"}

    model.script(calling("read_vault", query="safe"), calling("run_shell", command="echo 884106"))
    model.default = Reply(status=413)
    owner.ask("once more")
    owner.ask("/approve")
    assert "run_shell ran" in owner.ask("/approve")
    until(lambda: pet.files_holding("884106") == {"vault/notes.md"})


def test_an_approval_starts_the_count_of_rounds_anew(pet, model, owner):
    model.script(*(calling("read_file", path=".", offset=n) for n in range(11)))
    append_line(model)
    model.script(calling("read_file", path="count"))
    assert "May I" in owner.ask("look, then count")
    assert owner.ask("/approve") == "Hello!"
    assert model.requests[-1].tool_results[-1] == "ran\n"


def test_the_owner_hears_that_an_action_ran_however_the_turn_ends(pet, model, owner):
    endings = {
        "circles": calling("nothing"),
        "could not": Reply(status=413),
        "can't think": Reply(status=402),
    }
    for count, (excuse, model.default) in enumerate(endings.items(), 1):
        append_line(model)
        owner.ask("count")
        reply = owner.ask("/approve")
        assert reply.startswith("run_shell ran.") and excuse in reply
        assert runs(pet) == count


def test_a_disabled_tool_is_neither_offered_nor_run(pet, model):
    owner = pet.configure('[tools]\ndisabled = ["run_python", "forget"]').start().client()
    assert "no such tool" in owner.use(model, "run_python", code="1")
    assert "no such tool" in owner.use(model, "forget", id=1)
    assert not {"run_python", "forget"} & set(model.requests[-1].tool_names)


def test_a_page_is_fetched_only_from_a_listed_host(pet, model, owner):
    url = model.base_url("openai")
    assert "not a public address" in owner.use(model, "fetch_url", url=url)
    pet.configure('[tools]\nallowed_hosts = ["127.0.0.1"]').command("reload")
    assert "HTTP" in owner.use(model, "fetch_url", url=url)
