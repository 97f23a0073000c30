"""Taking `<think>`-style reasoning out of text that arrives in pieces."""

import re

_NAMES = ("think", "thinking", "thought")
_TAGS = [f"<{slash}{name}>" for slash in ("", "/") for name in _NAMES]
_TAG = re.compile("|".join(_TAGS), re.IGNORECASE | re.ASCII)
_LONGEST_TAG = max(map(len, _TAGS))


class ReasoningFilter:
    """`text` is what may be shown so far. A tag in code, or amid a sentence, is being talked about."""

    def __init__(self) -> None:
        self.text = ""
        self.saw_tag = False
        self.began_inside = False
        """The first tag was a closing one, so what `text` held until then was reasoning."""
        self._awaited = ""
        self._undecided = ""

    def feed(self, piece: str) -> None:
        rest, self._undecided = self._undecided + piece, ""
        while tag := _TAG.search(rest):
            self._keep(rest[: tag.start()])
            self._on_tag(tag[0])
            rest = rest[tag.end() :]
        start = rest.rfind("<", -_LONGEST_TAG)
        if start >= 0 and any(whole.startswith(rest[start:].lower()) for whole in _TAGS):
            rest, self._undecided = rest[:start], rest[start:]
        self._keep(rest)

    def finish(self) -> str:
        self._keep(self._undecided)
        self._undecided = ""
        return self.text.rstrip()

    def _keep(self, text: str) -> None:
        if not self._awaited:
            self.text += text if self.text else text.lstrip()

    def _on_tag(self, tag: str) -> None:
        if self._awaited:
            if tag.lower() == self._awaited:
                self._awaited = ""
        elif self._quotes_next_tag():
            self.text += tag
        else:
            if not tag.startswith("</"):
                self._awaited = f"</{tag[1:].lower()}"
            elif not self.saw_tag:
                self.text, self.began_inside = "", True
            self.saw_tag = True

    def _quotes_next_tag(self) -> bool:
        if self.text.count("```") % 2:
            return True
        line = self.text.rpartition("\n")[2]
        return bool(line.strip()) and line[-1] in " `'\"(*" and not line.endswith("```")
