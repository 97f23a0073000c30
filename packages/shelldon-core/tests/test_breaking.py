import random
from itertools import accumulate

from wcwidth import iter_graphemes, iter_line_breaks

from shelldon_core.display.drawing.breaking import graphemes_of, words_of


def test_text_is_cut_where_unicode_cuts_it_or_after_a_space():
    chance = random.Random(9)
    pieces = [*"aZ07" * 4, *"    ", *"'.,:;!?-—éж☀🐚漢", "\r\n", "\u0301", "\u200d", "\ufe0f", "🏽"]
    for _ in range(5000):
        text = "".join(chance.choices(pieces, k=chance.randint(1, 9)))
        ours, allowed = (
            set(accumulate(map(len, words_of(text)))),
            {each.index for each in iter_line_breaks(text)},
        )
        assert "".join(words_of(text)) == text
        assert all(text[end - 1] == " " for end in ours - allowed), text
        assert not any(text[end - 1] == " " or "漢" in text for end in allowed - ours), text
        assert graphemes_of(text) == list(iter_graphemes(text))
