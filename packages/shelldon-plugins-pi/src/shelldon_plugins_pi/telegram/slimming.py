"""Importing python-telegram-bot without what a pet never uses, which is a third of its memory."""

import sys
from types import FunctionType

_OPTIONAL = ("httpx._main", "cryptography")
"""They are loaded wherever they happen to be installed."""


def import_slimly() -> None:
    absent = [name for name in _OPTIONAL if name not in sys.modules]
    sys.modules.update(dict.fromkeys(absent))  # type: ignore[arg-type]
    try:
        import telegram
    finally:
        for name in absent:
            del sys.modules[name]
    for kind in (each for each in vars(telegram).values() if isinstance(each, type)):
        _drop_docstrings(kind)


def _drop_docstrings(kind: type) -> None:
    kind.__doc__ = None
    for method in vars(kind).values():
        if isinstance(method, FunctionType) and (words := method.__doc__):
            constants = tuple(None if each is words else each for each in method.__code__.co_consts)
            method.__code__, method.__doc__ = method.__code__.replace(co_consts=constants), None
