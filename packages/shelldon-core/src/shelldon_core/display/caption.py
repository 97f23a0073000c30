"""The words beside the face. Anyone in the room can read them, so nothing private gets in."""

import asyncio
import re
from collections.abc import Callable, Iterable
from contextlib import suppress
from typing import TYPE_CHECKING

from shelldon_contracts.bodies.display import Region
from shelldon_contracts.bodies.turns import Result
from shelldon_contracts.errors import OwnerError
from shelldon_contracts.text import printable

from ..memory.discretion import Discretion
from ..memory.secrets import looks_sensitive

if TYPE_CHECKING:
    from ..daemon.core import Core

MAX_CAPTION_CHARS = 1500
_MARKUP = re.compile(r"```\w*|`|\*\*|~~|^#{1,6} |^> |!?\[([^\]\n]{1,200})\]\([^)\s]{1,500}\)", re.MULTILINE)


class Caption:
    """A question comes first, then a line while it is fresh, and then an outage."""

    def __init__(self, core: "Core") -> None:
        self.question = ""
        self.outage = ""
        self.on_change: list[Callable[[], None]] = []
        self.on_recheck: list[Callable[[], None]] = []
        self._core = core
        self._line = ""
        self._timer: asyncio.TimerHandle | None = None

    def show(self, text: str) -> None:
        """A line for a while; an empty one clears it. Within a transaction, only if that is committed."""
        self._core.db.after_commit(lambda: self._set_line(text[: 2 * MAX_CAPTION_CHARS]))

    def show_reply(self, result: Result, heard: Iterable[str]) -> None:
        """The answer to a secret may well repeat it."""
        for_vault = any(
            getattr(op, "sensitive", False) or looks_sensitive(getattr(op, "text", ""))
            for op in result.proposed_ops
        )
        private = for_vault or any(map(looks_sensitive, heard))
        self.show("" if private else result.payload)

    def set_question(self, text: str) -> None:
        if text != self.question:
            self.question, self._line = text, self._line if text else ""
            self._update()

    def set_outage(self, text: str) -> None:
        if text != self.outage:
            self._line = self._line if self.outage else ""
            self.outage = text
            self._update()

    def may_show(self, text: str) -> bool:
        try:
            return self._core.settings.display.captions and not Discretion(self._core.home).objects_to(text)
        except OwnerError:
            return False

    def recheck(self) -> None:
        """After the vault or the settings may have changed."""
        if self._line and not self.may_show(self._line):
            self._set_line("")
        for listener in self.on_recheck:
            listener()

    def _set_line(self, text: str) -> None:
        line = " ".join(printable(_MARKUP.sub(r"\1", text)).split())
        self._line = line if line and self.may_show(line) else ""
        if self._timer:
            self._timer.cancel()
        if self._line:
            seconds = self._core.settings.display.caption_seconds
            with suppress(RuntimeError):  # A core that serves one command is put together with no loop.
                self._timer = asyncio.get_running_loop().call_later(seconds, self._set_line, "")
        self._update()

    def _update(self) -> None:
        text = self.question or self._line or self.outage
        self._core.regions.put(Region.CAPTION, text[:MAX_CAPTION_CHARS] or None)
        for listener in self.on_change:
            listener()
