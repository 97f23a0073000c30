"""The scripted server must satisfy the real SDKs, and refuse what real providers refuse."""

import http.client
import json
from contextlib import closing
from urllib.parse import urlsplit

import pytest

from shelldon_contracts.testing import Call, ModelServer, Reply

USER = {"role": "user", "content": "hi"}
REPLY = Reply("Let me see.", [Call("look", {"at": "sea"})], thinking="hmm", usage=(7, 3))


@pytest.fixture
def server():
    with ModelServer() as server:
        yield server


def post(server, api, messages, **fields):
    path = "/v1/messages" if api == "anthropic" else "/v1/chat/completions"
    body = {"model": "m", "stream": True, "max_tokens": 9, "messages": messages} | fields
    with closing(http.client.HTTPConnection(urlsplit(server.base_url(api)).netloc)) as connection:
        connection.request("POST", path, json.dumps(body), {"anthropic-version": "2023-06-01"})
        response = connection.getresponse()
        return response.status, response.read().decode()


def test_the_openai_sdk_assembles_a_reply(server):
    openai = pytest.importorskip("openai")
    server.script(REPLY)
    direct = openai.DefaultHttpxClient(trust_env=False)
    with (
        openai.OpenAI(api_key="k", base_url=server.base_url("openai"), http_client=direct) as client,
        client.chat.completions.stream(
            model="m", messages=[USER], stream_options={"include_usage": True}
        ) as s,
    ):
        final = s.get_final_completion()
    message = final.choices[0].message
    assert (message.content, message.tool_calls[0].function.arguments) == ("Let me see.", '{"at": "sea"}')
    assert final.usage.total_tokens == 10


def test_the_anthropic_sdk_assembles_a_reply_whose_thinking_is_bound_to_its_prompt(server):
    anthropic = pytest.importorskip("anthropic")
    server.script(REPLY)
    direct = anthropic.DefaultHttpxClient(trust_env=False)
    with (
        anthropic.Anthropic(api_key="k", base_url=server.base_url("anthropic"), http_client=direct) as client,
        client.messages.stream(model="m", max_tokens=9, messages=[USER]) as stream,
    ):
        final = stream.get_final_message()
    thought, text, call = final.content
    assert (thought.thinking, text.text, call.input) == ("hmm", "Let me see.", {"at": "sea"})
    assert (final.usage.input_tokens, final.stop_reason) == (7, "tool_use")

    loop = [USER, said(*(block.to_dict() for block in final.content)), result(call.id)]
    assert post(server, "anthropic", loop)[0] == 200
    assert server.requests[1].messages == [("user", "hi"), ("assistant", "Let me see."), ("tool", "ok")]
    assert post(server, "anthropic", loop, system="changed")[0] == 400
    assert "altered" in server.rejected.pop()


def said(*blocks):
    return {"role": "assistant", "content": list(blocks)}


def use(call_id):
    return said({"type": "tool_use", "id": call_id, "name": "look", "input": {}})


def result(call_id):
    return {"role": "user", "content": [{"type": "tool_result", "tool_use_id": call_id, "content": "ok"}]}


def called(arguments="{}", **fields):
    call = {"id": "a", "type": "function", "function": {"name": "look", "arguments": arguments}}
    return {"role": "assistant", "content": None, "tool_calls": [call], **fields}


TOOL = {"role": "tool", "tool_call_id": "a", "content": "ok"}
MARKED = {"type": "text", "text": "x", "cache_control": {"type": "ephemeral"}}


@pytest.mark.parametrize(
    ("api", "messages", "fields", "reason"),
    [
        ("anthropic", [{"role": "user", "content": " "}], {}, "whitespace"),
        ("anthropic", [USER], {"max_tokens": None}, "max_tokens"),
        ("anthropic", [said(MARKED), USER], {}, "first message"),
        ("anthropic", [USER], {"system": [MARKED] * 5}, "cache marks"),
        ("anthropic", [result("a")], {}, "no call"),
        ("anthropic", [USER, use("a"), USER], {}, "one result"),
        ("anthropic", [USER, use("a:b"), result("a:b")], {}, "call id"),
        (
            "anthropic",
            [USER, said({"type": "thinking", "thinking": "", "signature": "s"}), USER],
            {},
            "foreign",
        ),
        ("openai", [USER, USER], {}, "alternate"),
        ("openai", [USER, TOOL], {}, "no call"),
        ("openai", [USER, called(), USER], {}, "one result"),
        ("openai", [USER, called(""), TOOL], {}, "JSON object"),
        ("openai", [USER, called(), TOOL, called(), TOOL], {}, "unique"),
        ("openai", [USER, called(reasoning_content="hmm"), TOOL], {}, "foreign"),
        ("openai", [USER, called(), TOOL], {"model": "gemini-3"}, "thought_signature"),
        ("openai", None, {}, "malformed"),
    ],
)
def test_a_bad_request_is_refused(server, api, messages, fields, reason):
    status, body = post(server, api, messages, **fields)
    assert status == 400 and reason in body
    assert reason in server.rejected.pop() and server.requests == []


def test_a_rejection_fails_the_block():
    with pytest.raises(AssertionError, match="key is wrong"), ModelServer(key="right") as server:
        post(server, "openai", [USER])


def test_the_script_runs_in_order_and_then_the_default_answers(server):
    server.script(Reply(status=503), lambda request: Reply(request.last_user_text.upper(), pieces=1))
    server.default = Reply("again", pieces=1)
    (status, _), (_, second), (_, third) = (post(server, "openai", [USER]) for _ in range(3))
    assert status == 503 and '"HI"' in second and '"again"' in third
