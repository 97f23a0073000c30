"""What a reader would see of a web page."""

from contextlib import suppress
from html.parser import HTMLParser

_UNSEEN = {"script", "style", "noscript", "template", "svg", "nav", "footer"}
_INLINE = {"a", "b", "i", "u", "em", "strong", "span", "code", "small", "sub", "sup", "abbr", "mark", "time"}


class _Reader(HTMLParser):
    def __init__(self) -> None:
        super().__init__()
        self.parts: list[str] = []
        self._unseen = 0

    def handle_starttag(self, tag: str, attrs: object) -> None:
        self._unseen += tag in _UNSEEN
        if tag not in _INLINE:
            self.parts.append(" | " if tag in ("td", "th") else "\n")

    def handle_endtag(self, tag: str) -> None:
        self._unseen = max(self._unseen - (tag in _UNSEEN), 0)
        if tag not in _INLINE and tag not in ("td", "th"):
            self.parts.append("\n")

    def handle_data(self, data: str) -> None:
        if not self._unseen:
            self.parts.append(data.replace("\n", " "))


def readable_text(html: str) -> str:
    reader = _Reader()
    with suppress(AssertionError):  # How the parser gives up on a bad declaration.
        reader.feed(f"{html}<p>")
    return "\n".join(filter(None, (" ".join(line.split()) for line in "".join(reader.parts).split("\n"))))
