import random
from itertools import accumulate

from wcwidth import iter_graphemes, iter_line_breaks

from shelldon_core.display.drawing.breaking import graphemes_of, words_of


def test_plain_text_is_cut_just_as_unicode_cuts_it():
    chance = random.Random(9)
    pieces = [*"aZ07" * 4, *"    ", *"'.,:;!?", "-", "é", "\r\n"]
    for _ in range(5000):
        text = "".join(chance.choices(pieces, k=chance.randint(1, 9)))
        assert list(accumulate(map(len, words_of(text)))) == [
            each.index for each in iter_line_breaks(text)
        ], text
        assert graphemes_of(text) == list(iter_graphemes(text))
