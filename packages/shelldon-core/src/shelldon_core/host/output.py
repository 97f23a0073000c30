"""What plugins print or log goes to the pet's log, under their names and at a bounded rate."""

import io
import logging
import os
import sys
import time
from collections import defaultdict

from shelldon_contracts.plugin.allowance import Allowance

from .threads import current_plugin

log = logging.getLogger("shelldon")

_LINES_AT_ONCE, _LINES_A_SECOND, _LONGEST_LINE = 200, 5, 4000


class _Printed(io.TextIOBase):
    def __init__(self) -> None:
        self._unended: dict[str, str] = {}

    def write(self, text: str) -> int:
        plugin = current_plugin()
        lines, _, rest = (self._unended.get(plugin, "") + text).rpartition("\n")
        self._unended[plugin] = rest[:_LONGEST_LINE]
        if lines:
            log.info("%s", lines)
        return len(text)

    def fileno(self) -> int:
        return 2


def capture_output() -> None:
    allowances: dict[str, Allowance] = defaultdict(lambda: Allowance(_LINES_AT_ONCE, _LINES_A_SECOND))

    def label(record: logging.LogRecord) -> bool:
        if plugin := current_plugin():
            record.msg, record.args = f"plugin {plugin}: {record.getMessage()}", ()
        return allowances[plugin].take(time.monotonic())

    logging.getLogger().handlers[0].addFilter(label)
    sys.stdout = sys.stderr = _Printed()
    os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
