from contextlib import suppress
from typing import get_args

import msgspec
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from shelldon_contracts import (
    ROUTING_TABLE,
    SCHEMA_VERSION,
    Actor,
    Draft,
    InboundMessage,
    MsgKind,
    Person,
    ProtocolError,
)
from shelldon_contracts.bus.envelope import AnyBody
from shelldon_contracts.bus.framing import MAX_FRAME_BYTES, FrameDecoder, encode_frame
from shelldon_contracts.bus.routing import seal

seeded = settings(derandomize=True, deadline=None, database=None)
text = st.text(max_size=300)
bodies = st.builds(Draft, text, text, text, text) | st.builds(
    InboundMessage, text, text, text, st.builds(Person, st.booleans(), text), text
)
envelopes = st.builds(seal, st.sampled_from(Actor), bodies, st.none() | text)
SAMPLE = seal(Actor.BROKER, Draft("c", "r", "a", "t"))


def decode_all(*chunks):
    decoder, found = FrameDecoder(Actor.CORE), []
    for chunk in chunks:
        decoder.feed(chunk)
        found += iter(decoder.next_envelope, None)
    return found


def altered(**changes):
    payload = msgspec.msgpack.encode(msgspec.to_builtins(SAMPLE) | changes)
    return len(payload).to_bytes(4) + payload


@seeded
@given(st.lists(envelopes, max_size=5), st.lists(st.integers(0, 3000), max_size=12))
def test_a_stream_cut_anywhere_gives_the_same_envelopes(sent, cuts):
    stream, edges = b"".join(map(encode_frame, sent)), [0, *sorted(cuts), None]
    assert decode_all(*(stream[a:b] for a, b in zip(edges, edges[1:], strict=False))) == sent  # noqa: RUF007


@seeded
@given(envelopes, st.dictionaries(st.integers(0, 200), st.integers(0, 255), min_size=1, max_size=4))
def test_a_damaged_frame_is_a_protocol_error_or_a_valid_envelope(envelope, damage):
    frame = bytearray(encode_frame(envelope))
    for place, value in damage.items():
        frame[place % len(frame)] = value
    with suppress(ProtocolError):
        for decoded in decode_all(frame):
            assert decode_all(encode_frame(decoded)) == [decoded]


def test_an_oversized_frame_is_refused_from_its_length_alone():
    with pytest.raises(ProtocolError, match="over the limit"):
        decode_all((MAX_FRAME_BYTES + 1).to_bytes(4))


def test_deep_nesting_is_refused():
    payload = b"\x82\xa1v\x01\xa4body" + b"\x91" * 500_000 + b"\xc0"
    with pytest.raises(ProtocolError):
        decode_all(len(payload).to_bytes(4) + payload)


def test_a_kind_that_disagrees_with_its_body_is_rejected():
    with pytest.raises(ProtocolError, match="disagrees"):
        decode_all(altered(kind="job"))


def test_the_header_rejects_unknown_fields_and_a_body_skips_them():
    with pytest.raises(ProtocolError, match="priority"):
        decode_all(altered(priority=1))
    assert decode_all(altered(body=msgspec.to_builtins(SAMPLE.body) | {"colour": "red"})) == [SAMPLE]


@pytest.mark.parametrize(("step", "package"), [(1, "shelldon-core"), (-1, "shelldon-broker")])
def test_another_version_is_refused_before_the_body_is_read(step, package):
    theirs = SCHEMA_VERSION + step
    with pytest.raises(
        ProtocolError, match=f"version {theirs} and core speaks {SCHEMA_VERSION}: upgrade {package}"
    ):
        decode_all(altered(v=theirs, kind="unheard-of", body=7))


def test_every_kind_has_one_body_and_a_route():
    assert sorted(body.__struct_config__.tag for body in get_args(AnyBody)) == sorted(MsgKind)
    assert set(ROUTING_TABLE) == set(MsgKind)
