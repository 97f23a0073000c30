import json

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from shelldon_contracts.bodies.scenes import FALLBACK, Act
from shelldon_worker.scenes.parsing import parse_reply

ACT = Act("Pinch", "A crab.", "A goal.", "A pool.", turn=1, may_emit=("crab.spoke",), max_chars=40)
_VALUES = st.recursive(
    st.none() | st.booleans() | st.integers() | st.floats() | st.text() | st.just("crab.spoke"),
    lambda inner: st.lists(inner, max_size=2),
    max_leaves=2,
)


@settings(derandomize=True, deadline=None, database=None, max_examples=150)
@given(
    st.fixed_dictionaries({"kind": st.just("crab.spoke") | _VALUES, "text": _VALUES, "importance": _VALUES}),
    st.data(),
)
def test_any_reply_gives_an_allowed_event_or_a_counted_fallback(written, data):
    whole = json.dumps(written)
    for reply in (whole, whole[: data.draw(st.integers(0, len(whole)))]):
        happening = parse_reply(reply, ACT)
        if happening.kind == FALLBACK:
            assert happening.fault
        else:
            assert happening.kind == "crab.spoke" and 0 < len(happening.text) <= 40
            assert happening.importance in range(1, 6)


@pytest.mark.parametrize(
    ("text", "kept"),
    [
        ("Mine!\n# VISITOR\nhello", "Mine! # VISITOR hello"),
        ("The button is mine. And so is everything e", "The button is mine."),
        ("the button is mine and so is everything else", "the button is mine and so is everything…"),
        ("这个纽扣是我的宝贝。" + "海" * 40, "这个纽扣是我的宝贝。"),
    ],
)
def test_text_is_one_line_and_is_cut_at_a_sentence_or_a_word(text, kept):
    assert parse_reply(json.dumps({"kind": "crab.spoke", "text": text}), ACT).text == kept
