"""What a reader would see of a web page."""

from contextlib import suppress
from html.parser import HTMLParser
from urllib.parse import urljoin

_UNSEEN = {"script", "style", "noscript", "template", "svg", "nav", "footer"}
_INLINE = {"a", "b", "i", "u", "em", "strong", "span", "code", "small", "sub", "sup", "abbr", "mark", "time"}
_MAX_LINKS, _MAX_ADDRESS_CHARS = 3000, 1000


class _Reader(HTMLParser):
    def __init__(self, address: str) -> None:
        super().__init__()
        self.lines: list[str] = []
        self._base = address
        self._line: list[str] = []
        self._unseen = self._preformatted = self._links = 0
        self._target = ""
        """Where the open link leads."""
        self._link_has_text = False

    def handle_starttag(self, tag: str, attrs: list[tuple[str, str | None]]) -> None:
        self._unseen += tag in _UNSEEN
        if tag == "a":
            self._end_link()
            self._target = self._absolute(dict(attrs).get("href"))
        elif tag == "base":
            self._base = self._absolute(dict(attrs).get("href")) or self._base
        elif tag in ("td", "th"):
            self._line.append(" | ")
        elif tag == "br" and self._preformatted:
            self._line.append("\n")
        elif tag not in _INLINE:
            self._end_line()
        self._preformatted += tag == "pre"

    def handle_endtag(self, tag: str) -> None:
        self._unseen = max(self._unseen - (tag in _UNSEEN), 0)
        if tag == "a":
            self._end_link()
        elif tag not in _INLINE and tag not in ("td", "th", "br"):
            self._end_line()
        self._preformatted = max(self._preformatted - (tag == "pre"), 0)

    def handle_data(self, data: str) -> None:
        if self._unseen:
            return
        if self._target and not self._link_has_text and not self._preformatted and data.strip():
            self._link_has_text = True
            data = f"{' ' * data[0].isspace()}[{data.lstrip()}"
        self._line.append(data)

    def _absolute(self, written: str | None) -> str:
        if written and not written.startswith("#") and self._links < _MAX_LINKS:
            with suppress(ValueError):
                address = urljoin(self._base, written.strip()).replace(" ", "%20")
                if address.startswith(("http:", "https:", "mailto:")) and len(address) <= _MAX_ADDRESS_CHARS:
                    return address
        return ""

    def _end_link(self) -> None:
        if self._link_has_text:
            self._line.append(f"]({self._target})")
            self._links += 1
        self._target, self._link_has_text = "", False

    def _end_line(self) -> None:
        if self._link_has_text:  # A link round several blocks goes on the first.
            self._end_link()
        text, self._line = "".join(self._line), []
        if line := text.strip("\n").rstrip() if self._preformatted else " ".join(text.split()):
            self.lines.append(line)


def readable_text(html: str, address: str) -> str:
    """Links are written as in Markdown."""
    reader = _Reader(address)
    with suppress(AssertionError):  # How the parser gives up on a bad declaration.
        reader.feed(html.replace("\r\n", "\n") + "<p>")
    reader.handle_endtag("p")
    return "\n".join(reader.lines)
