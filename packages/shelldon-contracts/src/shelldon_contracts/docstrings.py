"""Freeing a library's documentation, which `python -OO` would do only at the price of everybody's asserts."""

import sys
from types import FunctionType


def drop_docstrings(*libraries: str) -> None:
    """Of those of their modules that are loaded. Name only libraries that never read their own."""
    for name, module in list(sys.modules.items()):
        if module and name.partition(".")[0] in libraries:
            module.__doc__ = None
            for member in list(vars(module).values()):
                if type(member) is FunctionType and member.__module__ == name:
                    _strip(member)
                elif issubclass(type(member), type) and vars(member).get("__module__") == name:
                    type.__setattr__(member, "__doc__", None)
                    for method in vars(member).values():
                        _strip(getattr(method, "__func__", None) if type(method) is classmethod else method)


def _strip(function: object) -> None:
    if type(function) is FunctionType and (words := function.__doc__):
        constants = tuple(None if each is words else each for each in function.__code__.co_consts)
        function.__code__, function.__doc__ = function.__code__.replace(co_consts=constants), None
