"""Importing python-telegram-bot without what a pet never uses, which is a third of its memory."""

import sys

from shelldon_contracts import drop_docstrings

_OPTIONAL = ("httpx._main", "cryptography")
"""They are loaded wherever they happen to be installed."""


def import_slimly() -> None:
    absent = [name for name in _OPTIONAL if name not in sys.modules]
    sys.modules.update(dict.fromkeys(absent))  # type: ignore[arg-type]
    try:
        import telegram  # noqa: F401
    finally:
        for name in absent:
            del sys.modules[name]
    drop_docstrings("telegram", "httpx")
