import pytest
from fake_telegram import FakeTelegram, units
from hypothesis import given, settings
from hypothesis import strategies as st

from shelldon_contracts.testing import TransportSuite
from shelldon_plugins_pi import telegram
from shelldon_plugins_pi.telegram.markdown import render


class TestTelegram(TransportSuite):
    plugin = telegram

    @pytest.fixture
    def driver(self):
        with FakeTelegram() as service:
            yield service
        assert not service.refused


@pytest.mark.parametrize(
    ("markdown", "text", "marked"),
    [
        (
            "🐚 **bold *and* more**, `a*b*` ~~no~~",
            "🐚 bold and more, a*b* no",
            ["bold and more", "and", "a*b*", "no"],
        ),
        ("# Title\n[site](https://a.example/x_(y)) _so_", "Title\nsite so", ["Title", "site", "so"]),
        ("see:\n```py\nx = a**b**c\n```\nok", "see:\nx = a**b**c\nok", ["x = a**b**c"]),
        (
            "1. run\r\n    ```sh title=a-very-long-name-of-a-file.sh\r\n# `x`\r\n    ````\r\nok",
            "1. run\r\n# `x`\nok",
            ["# `x`"],
        ),
        ("```\ncut off", "cut off", ["cut off"]),
        ("这是**重点**内容", "这是重点内容", ["重点"]),
    ],
)
def test_markup_becomes_entities(markdown, text, marked):
    plain, entities = render(markdown)
    wide = plain.encode("utf-16-le")
    assert (
        plain,
        [wide[2 * e.offset : 2 * (e.offset + e.length)].decode("utf-16-le") for e in entities],
    ) == (text, marked)


@pytest.mark.parametrize(
    "text",
    [
        "2*3*4 and 2**3**4",
        "a_b_c __init__.py",
        "<div>hi</div> <3",
        r"C:\dir\*.txt *.py, *.md",
        "**open",
        "[x](javascript:y)",
        "* one\n* two",
        "$5 ~5 to ~6",
    ],
)
def test_what_is_not_markup_is_left_alone(text):
    assert render(text) == (text, [])


@settings(derandomize=True, deadline=None)
@given(
    st.lists(
        st.sampled_from(["*", "**", "_", "`", "```\n", "\n", " ", "# ", "~~", "é", "🐚", "[é](https://x)"]),
        max_size=40,
    )
)
def test_any_markup_keeps_its_words_and_gives_entities_that_fit(pieces):
    text, entities = render(markdown := "".join(pieces))
    assert text.count("🐚") + sum((e.language or "").count("🐚") for e in entities) == markdown.count("🐚")
    assert all(0 < entity.length <= units(text) - entity.offset for entity in entities)
