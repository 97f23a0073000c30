"""Where a stream is cut makes no difference."""

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from shelldon_broker.models.reasoning import ReasoningFilter
from shelldon_broker.models.wire.events import EventSplitter

seeded = settings(derandomize=True, deadline=None)
cuts = st.lists(st.integers(0, 70))


def cut_up(whole, places):
    places = sorted([0, *places, len(whole)])
    return [whole[start:end] for start, end in zip(places, [*places[1:], None], strict=True)]


def visible(pieces):
    reasoning = ReasoningFilter()
    for piece in pieces:
        reasoning.feed(piece)
    return reasoning.finish()


@pytest.mark.parametrize(
    ("text", "shown"),
    [
        ("<THINKING>a</think>b</thinking> Hi", "Hi"),
        ("a</think>Hi</think>!", "Hi!"),
        ("Hi\n<think>unclosed</thi", "Hi"),
        ("It puts <think> first and </think> last.", "It puts <think> first and </think> last."),
        ("```\n<think>\na\n</think>\n```\nSee?", "```\n<think>\na\n</think>\n```\nSee?"),
        ("1 < 2 <th", "1 < 2 <th"),
        ("Use `<think>` and `</think>`.", "Use `<think>` and `</think>`."),
    ],
)
def test_what_is_shown(text, shown):
    assert visible([text]) == shown


@seeded
@given(st.lists(st.sampled_from(["<think>", "</think>", "<thought>", "<", "<thi", "`", " ", "a"])), cuts)
def test_reasoning_is_found_across_pieces(parts, places):
    assert visible(cut_up("".join(parts), places)) == visible(["".join(parts)])


@seeded
@given(cuts, st.sampled_from(["\n", "\r\n"]))
def test_events_are_found_across_reads(places, line_end):
    stream = ": hi\n\nevent: a\ndata: é\n\ndata:1\ndata:2\n\n\ndata: last".replace("\n", line_end).encode()
    splitter = EventSplitter()
    events = [event for data in cut_up(stream, places) for event in splitter.feed(data)]
    assert events + splitter.finish() == ["é".encode(), b"1\n2", b"last"]
