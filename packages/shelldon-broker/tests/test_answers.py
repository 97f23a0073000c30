"""What is sent, and what comes back, when a provider works."""

import json
from threading import Event

import pytest

from shelldon_contracts import Completion
from shelldon_contracts.bodies.brain import Cause, Delta, ModelMessage, Price, Reserve, Settle, ToolSpec
from shelldon_contracts.bodies.chat import MAX_MESSAGE_CHARS
from shelldon_contracts.bodies.turns import CancelJob
from shelldon_contracts.testing import Reply

TOOL = ToolSpec("look", "Look.", {"type": "object"})


def chat(exchanges):
    for number in range(exchanges):
        yield ModelMessage("user", f"question {number} " + "q" * 500)
        yield ModelMessage("assistant", f"answer {number} " + "a" * 500)


def test_a_reply_streams_is_metered_and_reuses_its_connection(core, serve, api):
    server, den = serve(api, price=Price(2, 10), max_tokens=100)
    core.use(den)
    rest = Event()
    server.script(Reply("Héllo 🐚 there", thinking="a secret plan", pause=rest, usage=(30, 20)))
    turn = core.begin()
    assert core.expect(Delta, turn).text == "Héll"
    rest.set()
    assert core.expect(Completion, turn) == Completion("Héllo 🐚 there", provider="den")
    (reserve,), (settle,) = core.all(Reserve), core.all(Settle)
    assert settle == Settle(reserve.call_id, 30, 20, pytest.approx(260e-6))
    assert reserve.cost > 100 * 10e-6
    assert "secret" not in repr(core.seen)

    core.seen.clear()
    assert core.ask(stream=False).text == "Hello!"
    assert not core.all(Delta)
    assert server.connections == 1


def test_many_pieces_make_few_deltas(core, serve):
    server, den = serve()
    core.use(den)
    server.script(Reply("x" * 1000, pieces=1000))
    assert core.ask().text == "x" * 1000
    assert 0 < len(core.all(Delta)) < 200


def test_a_providers_settings_reach_the_wire(core, serve, api):
    server, den = serve(
        api,
        max_tokens=7,
        max_tokens_field="max_completion_tokens",
        extra_body={"temperature": 0},
        headers={"anthropic-version": "2023-06-01"},
    )
    core.use(den)
    core.ask()
    (request,) = server.requests
    assert request.body["max_tokens" if api == "anthropic" else "max_completion_tokens"] == 7
    assert (request.body["temperature"], request.system) == (0, "Be a pet.")
    assert request.headers["anthropic-version"] == "2023-06-01"


def test_cache_marks_close_the_system_prompt_and_the_history(core, serve):
    server, den = serve("anthropic")
    core.use(den)
    core.ask("one", ModelMessage("assistant", "two"), "three", ModelMessage("user", "four", context="noon"))
    body = server.requests[0].body
    blocks = body["system"] + [block for message in body["messages"] for block in message["content"]]
    assert [block["text"] for block in blocks if "cache_control" in block] == ["Be a pet.", "three"]
    assert server.requests[0].last_user_text == "three\n\nnoon\n\nfour"


def test_cached_tokens_are_counted(core, serve):
    server, den = serve("anthropic", price=Price(1e6, 0))
    core.use(den)
    usage = {"input_tokens": 1, "cache_read_input_tokens": 10, "cache_creation_input_tokens": 100}
    events = [
        {"type": "message_start", "message": {"usage": usage | {"output_tokens": 1}}},
        {"type": "content_block_start", "index": 0, "content_block": {"type": "text", "text": "Hi"}},
        {"type": "message_delta", "delta": {"stop_reason": "end_turn"}, "usage": {"output_tokens": 4}},
    ]
    server.script(Reply(body="".join(f"data:{json.dumps(event)}\r\n\r\n" for event in events)))
    assert core.ask().text == "Hi"
    (settle,) = core.all(Settle)
    assert (settle.input_tokens, settle.output_tokens, settle.cost) == (111, 4, 136)


def test_a_server_that_will_not_stream_is_understood(core, serve):
    server, den = serve()
    core.use(den)
    whole = {"choices": [{"message": {"content": "Whole."}, "finish_reason": "stop"}]}
    server.script(Reply(body=json.dumps(whole, indent=1)))
    assert core.ask().text == "Whole."


def test_missing_usage_is_estimated(core, serve, api):
    server, den = serve(api)
    core.use(den)
    server.script(Reply("word " * 60, usage=None))
    core.ask("word " * 600)
    (settle,) = core.all(Settle)
    assert 600 < settle.input_tokens < 1500 and 60 < settle.output_tokens < 150


@pytest.mark.parametrize("wait", ["gate", "pause"])
def test_a_cancelled_job_hangs_up_is_settled_and_gets_no_answer(core, serve, api, wait):
    server, den = serve(api)
    core.use(den)
    server.script(Reply("unwanted", **{wait: Event()}))
    turn = core.begin()
    core.expect(Reserve if wait == "gate" else Delta)
    server.wait_for_requests(1)
    core.send(CancelJob(), turn)
    server.wait_for_disconnects(1)
    assert core.expect(Settle, turn).input_tokens > 0
    core.ask()
    assert [completion.text for completion in core.all(Completion)] == ["Hello!"]


def test_a_job_cancelled_before_its_grant_frees_the_reservation(core, serve):
    server, den = serve()
    core.use(den)
    turn = core.begin()
    core.refusal = lambda _: core.send(CancelJob(), turn)
    assert core.expect(Settle) == Settle(core.all(Reserve)[0].call_id)
    assert server.requests == []


def test_tagged_reasoning_is_never_shown(core, serve, api):
    server, den = serve(api)
    core.use(den)
    server.script(Reply("<think>musing</think>\nHi.<thought>musing on", pieces=40))
    assert core.ask().text == "Hi."
    assert "Hi.".startswith("".join(delta.text for delta in core.all(Delta)))


def test_drafts_are_held_back_once_a_provider_has_shown_closing_only_tags(core, serve):
    server, den = serve()
    core.use(den)
    server.default = Reply("musing</think>Hi.", pieces=8, delay=0.003)
    assert core.ask().text == "Hi."
    core.seen.clear()
    assert core.ask().text == "Hi."
    assert "Hi.".startswith("".join(delta.text for delta in core.all(Delta)))
    server.script(Reply("musing without end", finish="length"))
    assert "max_tokens" in core.ask().failure.message


def test_an_endless_reply_is_cut(core, serve, api):
    server, den = serve(api)
    core.use(den)
    server.script(Reply("x" * MAX_MESSAGE_CHARS * 4, pieces=2, pause=Event()))
    completion = core.ask()
    assert completion.truncated and len(completion.text) == MAX_MESSAGE_CHARS
    server.wait_for_disconnects(1)


def test_an_overflow_drops_the_oldest_history_and_the_size_is_remembered(core, serve, api):
    server, den = serve(api)
    core.use(den)
    server.context_limit = 3000
    messages = (*chat(10), ModelMessage("user", "now", context="noon"))
    assert core.ask(*messages).text == "Hello!"
    sent, overflows = server.requests[0].text, server.overflows
    assert "answer 9" in sent and "noon" in sent and "question 0" not in sent
    assert core.ask(*messages).text == "Hello!"
    assert server.overflows == overflows > 0


def test_a_message_that_can_never_fit_is_rejected_and_nobody_is_rested(core, serve, api):
    server, den = serve(api)
    core.use(den)
    server.context_limit = 3000
    failure = core.ask(*chat(2), "x" * 4000).failure
    assert failure.cause is Cause.REJECTED and "shorter" in failure.message
    assert core.troubles() == [""]
    core.ask(*chat(2), "short")
    assert "question 0" in server.requests[0].text


def test_a_tiny_model_gets_little_and_is_passed_over_for_tool_work(core, serve):
    server, den = serve(tiny=True)
    core.use(den)
    core.ask(*chat(10), ModelMessage("user", "now", context="noon"), brief_system="Brief.", tools=(TOOL,))
    (request,) = server.requests
    assert (request.system, request.tool_names, request.last_user_text) == ("Brief.", [], "now")
    assert len(request.messages) == 5 and len(request.text) < 1300
    assert "can use tools" in core.ask(tools=(TOOL,), needs_tools=True).failure.message
    assert len(server.requests) == 1
