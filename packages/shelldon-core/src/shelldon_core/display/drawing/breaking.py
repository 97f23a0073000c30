"""Where text may be cut."""

import re

_SIMPLE = r"[!-~\xa1-\u02ff\u0370-\u0482\u2010-\u2027\u2600-\u27bf\U0001f300-\U0001f3fa\U0001f400-\U0001faff]"
"""Each of these is a grapheme by itself, in a script with spaces. They need no tables, which take 3 MB."""
_PLAIN_WORDS = re.compile(f"(?:{_SIMPLE}++ ?)*+")


def graphemes_of(text: str) -> list[str]:
    if _PLAIN_WORDS.fullmatch(text) or (text.isascii() and "\r" not in text):
        return list(text)
    from wcwidth import iter_graphemes

    return list(iter_graphemes(text))


def words_of(paragraph: str) -> list[str]:
    """The pieces between which a line may break, each with the spaces after it."""
    if _PLAIN_WORDS.fullmatch(paragraph):
        return re.findall(r"\S+ ?", paragraph)
    from wcwidth import iter_line_breaks

    ends = [opportunity.index for opportunity in iter_line_breaks(paragraph)]
    return [paragraph[start:end] for start, end in zip([0, *ends], ends, strict=False)]
