"""Tool loops in both formats. The server refuses whatever a real provider would."""

import json

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from shelldon_broker.models.fitting import shrinking
from shelldon_contracts import Job
from shelldon_contracts.bodies.brain import ModelMessage, ToolCall, ToolSpec
from shelldon_contracts.testing import Call, Reply

TOOLS = (ToolSpec("look", "Look at a thing.", {"type": "object", "properties": {"at": {"type": "string"}}}),)
TWO_CALLS = [Call("look", {"at": "the sea 🌊"}), Call("look", {"at": "the sky"})]


def answered(completion, result="seen"):
    """The messages that a worker adds after running a completion's calls."""
    said = ModelMessage(
        "assistant", completion.text, tool_calls=completion.tool_calls, opaque=completion.opaque
    )
    return [said, *(ModelMessage("tool", result, call_id=call.id) for call in completion.tool_calls)]


@pytest.mark.parametrize(
    ("api", "style"),
    [
        ("anthropic", "indexed"),
        *(("openai", style) for style in ("indexed", "no-index", "same-index", "no-id")),
    ],
)
def test_parallel_calls_are_assembled_and_go_back_with_their_results(core, serve, api, style):
    server, den = serve(api)
    core.use(den)
    server.script(Reply("Looking.", TWO_CALLS, call_style=style, finish="stop"))
    completion = core.ask(tools=TOOLS)
    assert [(call.name, json.loads(call.arguments)) for call in completion.tool_calls] == [
        (call.name, call.arguments) for call in TWO_CALLS
    ]
    assert len({call.id for call in completion.tool_calls}) == 2
    assert core.ask("hi", *answered(completion), tools=TOOLS).text == "Hello!"
    assert (server.requests[1].tool_names, server.requests[1].tool_results) == (["look"], ["seen", "seen"])


def test_odd_calls_are_handed_over_as_written_and_replayed_safely(core, serve, api):
    server, den = serve(api)
    core.use(den)
    calls = [Call("look", "", "functions.look:0"), Call("a.b", '{"at": ', "x" * 80), Call("look", "[1]")]
    server.script(Reply(calls=calls))
    completion = core.ask(tools=TOOLS)
    assert [call.arguments for call in completion.tool_calls] == ["{}", '{"at":', "[1]"]
    assert core.ask("hi", *answered(completion, result=""), tools=TOOLS).text == "Hello!"


@pytest.mark.parametrize(
    ("api", "model", "field", "echoed"),
    [
        ("anthropic", "claude", "reasoning", b'"signature"'),
        ("openai", "deepseek", "reasoning_content", b'"reasoning_content":"musing"'),
        ("openai", "routed", "reasoning_details", b'"text":"musing"'),
        ("openai", "gemini-3", "reasoning", b'"thought_signature"'),
    ],
)
def test_thinking_goes_back_to_its_origin_alone(core, serve, api, model, field, echoed):
    server, den = serve(api, model=model)
    fallbacks = [serve("anthropic", "two"), serve("openai", "three"), serve(name="four", model="gemini-3")]
    core.use(den, *(provider for _, provider in fallbacks))
    server.default = Reply(calls=TWO_CALLS[:1], thinking="musing", thinking_field=field)
    messages = [ModelMessage("user", "hi", context="noon")]
    for _ in range(3):
        messages += answered(core.ask(*messages, tools=TOOLS))
    assert server.requests[2].raw.count(echoed) == 2 and b"skip_thought" not in server.requests[2].raw
    for fallback, provider in fallbacks:
        server.default = Reply(status=503)
        assert core.ask(*messages, tools=TOOLS).provider == provider.name
        assert b"musing" not in fallback.requests[0].raw and fallback.requests[0].tool_results == ["seen"] * 3
        server = fallback


def test_shrinking_mid_loop_cuts_the_result_and_drops_thinking_that_no_longer_fits_its_prompt(
    core, serve, api
):
    server, den = serve(api)
    core.use(den)
    server.script(Reply(calls=TWO_CALLS[:1], thinking="musing"))
    messages = ["old", ModelMessage("assistant", "older"), ModelMessage("user", "hi", context="noon")]
    messages += answered(core.ask(*messages, tools=TOOLS), result="r" * 20_000)
    server.context_limit = 6000
    assert core.ask(*messages, tools=TOOLS).text == "Hello!"
    assert server.requests[1].messages[0] == ("user", "hi")
    assert 1000 < len(server.requests[1].tool_results[0]) < 6000


def test_a_turn_cut_off_in_a_call_is_marked(core, serve, api):
    server, den = serve(api)
    core.use(den)
    server.script(Reply(calls=[Call("look", '{"at": "the s')], finish="length"))
    assert core.ask(tools=TOOLS).truncated


def test_a_call_that_groq_finds_invalid_is_sampled_again(core, serve):
    (server, groq), (_, other) = serve(name="groq"), serve()
    core.use(groq, other)
    error = {"code": "tool_use_failed", "message": "Failed to call a function."}
    server.script(Reply(status=400, error=error), Reply(cut="error", error=error), Reply(calls=TWO_CALLS))
    assert len(core.ask(tools=TOOLS).tool_calls) == 2


texts = st.sampled_from(["", " \n", "word", "long " * 200])
ids = st.sampled_from(["", "a", "b", "call_1", "call_2", "bad:id"])
calls = st.builds(ToolCall, ids, st.sampled_from(["look", ""]), st.sampled_from(["", "{}", "{", "3"]))
any_messages = st.lists(
    st.builds(ModelMessage, st.just("user"), texts, context=texts)
    | st.builds(ModelMessage, st.just("assistant"), texts, tool_calls=st.lists(calls, max_size=3).map(tuple))
    | st.builds(ModelMessage, st.just("tool"), texts, call_id=ids, is_error=st.booleans()),
    min_size=1,
    max_size=8,
)


def test_any_history_however_far_it_is_shrunk_makes_a_valid_request(core, serve, api):
    core.use(serve(api)[1])

    @settings(derandomize=True, max_examples=60, deadline=None, suppress_health_check=list(HealthCheck))
    @given(any_messages)
    def check(messages):
        job = Job("", tuple(messages))
        for form in (job, *(smaller for smaller, _ in shrinking(job))):
            assert core.ask(*form.messages, tools=TOOLS).text == "Hello!"

    check()
