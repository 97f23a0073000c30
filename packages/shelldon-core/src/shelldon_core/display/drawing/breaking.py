"""Where text may be cut. Unicode's tables hold 2 MB, so they are loaded only once a text needs them."""

import re

_PLAIN_WORDS = re.compile(r"(?:[A-Za-z0-9']++[.,:;!?]*+(?: |\Z))*+")


def graphemes_of(text: str) -> list[str]:
    if text.isascii() and "\r" not in text:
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
