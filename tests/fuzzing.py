"""Seeded mutation of real frames, streams and replies. Each target raises if its parser misbehaves."""

import asyncio
import json
import random
from contextlib import asynccontextmanager
from functools import cache
from itertools import pairwise
from types import SimpleNamespace
from typing import get_args

import msgspec
from msgspec import inspect

from shelldon_broker.models.attempt import Attempt, Caller
from shelldon_broker.models.faults import Fault
from shelldon_broker.models.spend import Usage
from shelldon_contracts import Actor, Job, ProtocolError
from shelldon_contracts.bodies.brain import Completion, ModelMessage, Provider, Settle
from shelldon_contracts.bodies.scenes import FALLBACK, Act, Happening
from shelldon_contracts.bus.envelope import AnyBody
from shelldon_contracts.bus.framing import FrameDecoder, encode_frame
from shelldon_contracts.bus.routing import seal
from shelldon_contracts.testing import Call, Reply
from shelldon_contracts.testing.model_request import ModelRequest
from shelldon_contracts.testing.model_streams import stream
from shelldon_worker.scenes.parsing import parse_reply

_ODD = [
    None,
    True,
    0,
    -1,
    7,
    2**63,
    1.5,
    1e308,
    "",
    " ",
    "text",
    "\0",
    "é🐚",
    "a" * 300,
    [],
    [None],
    [[]],
    {},
]
_ODD += [{"type": "text"}, {"type": "tool_use", "name": 5}, [{"type": "text", "text": 5}], {"a": {"b": 1}}]
_ODD_IN_JSON = [*_ODD, 10**30, -(10**30), 10**400, "\ud83d", float("nan"), {"n": 10**30}]
_ACT = Act("Pinch", "A crab.", "A goal.", "A pool.", turn=1, may_emit=("crab.spoke",), max_chars=40)


def _places(value):
    for key, inner in value.items() if isinstance(value, dict) else enumerate(value):
        yield value, key
        if isinstance(inner, dict | list):
            yield from _places(inner)


def _reshape(chance, values, odd):
    """Change, drop or repeat parts of a list of plain values, at any depth."""
    for _ in range(chance.randint(0, 3)):
        if not (places := list(_places(values))):
            return
        (holder, key), dice = chance.choice(places), chance.random()
        if dice < 0.15:
            del holder[key]
        elif dice < 0.3 and isinstance(holder, list):
            holder.insert(chance.randrange(len(holder)), json.loads(json.dumps(holder[key], default=str)))
        else:
            holder[key] = json.loads(json.dumps(chance.choice(odd)))


def _scratch(chance, data):
    data = bytearray(data)
    for _ in range(chance.choice([0, 0, 0, 1, 3])):
        at = chance.randint(0, len(data))
        data[at : at + chance.choice([0, 1, 1, 20, 10**6])] = chance.randbytes(chance.randint(0, 2))
    return bytes(data)


def _cut_up(chance, data):
    edges = sorted(chance.randint(0, len(data)) for _ in range(chance.randint(0, 8)))
    return [data[start:end] for start, end in pairwise([0, *edges, len(data)])]


def _example(chance, kind, depth=0):
    match kind:
        case inspect.Metadata():
            return _example(chance, kind.type, depth)
        case inspect.StructType():
            wanted = (field for field in kind.fields if field.required or depth < 4)
            fields = {field.name: _example(chance, field.type, depth + 1) for field in wanted}
            return kind.cls(**fields)
        case inspect.UnionType():
            return _example(chance, chance.choice(kind.types), depth)
        case inspect.EnumType() | inspect.LiteralType():
            return chance.choice(list(getattr(kind, "cls", None) or kind.values))
        case inspect.VarTupleType() | inspect.ListType():
            return [_example(chance, kind.item_type, depth + 1)]
        case inspect.TupleType():
            return [_example(chance, each, depth + 1) for each in kind.item_types]
    plain = {"Str": "text", "Int": 1, "Float": 0.5, "Bool": True, "Bytes": b"d", "Dict": {}}
    return plain.get(type(kind).__name__.removesuffix("Type"))


def _through_the_bus(body):
    decoder = FrameDecoder(Actor.CORE)
    decoder.feed(encode_frame(seal(Actor.BROKER, body)))
    return decoder.next_envelope().body


@cache
def _bodies():
    return inspect.multi_type_info(get_args(AnyBody))


def frames(chance):
    """Any kind of frame gives an envelope that can be passed on or `ProtocolError`, wherever it is cut."""
    sent = [seal(Actor.WORKER, _example(chance, chance.choice(_bodies()))) for _ in range(2)]
    values = msgspec.msgpack.decode(msgspec.msgpack.encode(sent))
    _reshape(chance, values, _ODD)
    data = _scratch(chance, b"".join(len(p).to_bytes(4) + p for p in map(msgspec.msgpack.encode, values)))

    def decode(pieces):
        decoder, found = FrameDecoder(Actor.CORE), []
        try:
            for piece in pieces:
                decoder.feed(piece)
                found += (encode_frame(envelope) for envelope in iter(decoder.next_envelope, None))
        except ProtocolError:
            found.append(None)
        return found

    whole = decode([data])
    assert whole == decode(_cut_up(chance, data))
    return "refused" if None in whole else "taken"


async def _attempt(api, job, pieces):
    @asynccontextmanager
    async def giving(value):
        yield value

    async def read():
        for piece in pieces:
            yield piece

    used, provider = Usage(), Provider(name="den", api=api, base_url="", model="den-1")
    client = SimpleNamespace(post=lambda *_, **__: giving(read()))
    brain = SimpleNamespace(provider=provider, begins_in_thought=False, connected=lambda _: giving(client))
    try:
        return await Attempt(brain, job, Caller(_through_the_bus, lambda *_: giving(used))).run()
    except Fault:
        return None
    finally:
        _through_the_bus(Settle("call", used.input, used.output, used.cost(provider.price)))
        assert 0 <= min(used.input, used.output) <= max(used.input, used.output) < 2**32


def _streams(chance, api):
    calls = [Call("remember", {"text": "é🐚"}, f"call_{n}") for n in range(chance.randint(0, 2))]
    reply = Reply(
        chance.choice(["Hello 🐚", "<think>hm</think>Hi"]),
        calls,
        chance.choice(["", "Let me see."]),
        pieces=2,
        call_style=chance.choice(["indexed", "no-index", "same-index", "no-id"]),
        thinking_field=chance.choice(["reasoning_content", "reasoning", "reasoning_details"]),
    )
    request = ModelRequest(api, {}, b'{"model": "den-1", "stream_options": {"include_usage": true}}')
    lines = b"".join(piece.data for piece in stream(request, reply, str)).splitlines()
    events = [json.loads(line[5:]) for line in lines if line.startswith(b"data: {")]
    _reshape(chance, events, _ODD_IN_JSON)
    data = _scratch(chance, "".join(f"data: {json.dumps(event)}\n\n" for event in events).encode())
    job = Job("Be a pet.", (ModelMessage("user", "hi"),))

    async def assemble():
        whole = await _attempt(api, job, [data])
        assert whole == await _attempt(api, job, _cut_up(chance, data))
        if whole:
            got = _through_the_bus(whole)
            assert isinstance(got, Completion) and (got.text or got.tool_calls)
            said = ModelMessage("assistant", got.text, tool_calls=got.tool_calls, opaque=got.opaque)
            await _attempt(api, Job(job.system, (*job.messages, said)), [])
        return "taken" if whole else "refused"

    return asyncio.run(assemble())


def openai_streams(chance):
    """A `Fault`, or an answer and a cost that fit the bus, and an answer that can go back to the model."""
    return _streams(chance, "openai")


def anthropic_streams(chance):
    return _streams(chance, "anthropic")


def scene_replies(chance):
    """An event that the agent may emit and the ledger can hold, or a fallback that names its fault."""
    values = [
        {"kind": "crab.spoke", "text": chance.choice(["Mine!", "So. " * 20, "海" * 50]), "importance": 3}
    ]
    _reshape(chance, values, _ODD_IN_JSON)
    frame = chance.choice(["{}", "{}", "{}", "```json\n{}\n```", "Sure! {}", "[" * 3000 + "{}"])
    reply = _scratch(chance, frame.format("".join(map(json.dumps, values))).encode()).decode(errors="replace")
    happening = parse_reply(reply, _ACT, truncated=chance.random() < 0.1)
    assert msgspec.json.decode(msgspec.json.encode(happening), type=Happening) == happening
    if happening.kind == FALLBACK:
        assert happening.fault
        return "refused"
    assert happening.kind in _ACT.may_emit and happening.importance in range(1, 6)
    assert 0 < len(happening.text) <= _ACT.max_chars and len(happening.text.splitlines()) == 1
    return "taken"


TARGETS = (frames, openai_streams, anthropic_streams, scene_replies)


def fuzz(target, cases, seed=1):
    """How each case ended."""
    for case in range(cases):
        try:
            yield target(random.Random(f"{seed} {case}"))
        except Exception as error:
            error.add_note(f"{target.__name__}, seed {seed}, case {case}")
            raise
