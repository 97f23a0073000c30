"""Giving an environment the plugins that the owner installed. It runs apart, and so on the new code."""

import sys

import importlib_metadata
import msgspec

from shelldon_contracts.errors import OwnerError
from shelldon_contracts.home import Home
from shelldon_contracts.text import printable

from ..survey.finding import GROUP, declared_range, find_plugins, incompatibility
from ..workshop import packages
from ..workshop.installing import install_libraries, recorded_installs


def reinstall_plugins(home: Home) -> None:
    """One by one, so that a plugin that cannot be had costs no other."""
    try:
        installs = recorded_installs(home)
    except (OwnerError, msgspec.DecodeError) as error:
        _say(f"The list of installed plugins in {home.plugins} is damaged ({error}). Install them again.")
        return
    for name, arguments in installs.items():
        if not _is_installed(name):
            _say(f"Installing {name} again.")
            try:
                packages.install(*arguments)
                install_libraries(name)
            except OwnerError as error:
                _say(f"{error} The settings and state of {name} are kept for `shelldon plugins install`.")
    for plugin in find_plugins(home):
        if trouble := incompatibility(declared_range(plugin)):
            _say(f"The plugin {plugin.name} cannot run. {trouble}")


def _is_installed(name: str) -> bool:
    """The name is a plugin's or, for a library that holds none, a distribution's."""
    return bool(
        importlib_metadata.entry_points(group=GROUP, name=name)
        or list(importlib_metadata.distributions(name=name))
    )


def _say(text: str) -> None:
    print(printable(text), file=sys.stderr)


if __name__ == "__main__":
    reinstall_plugins(Home.locate())
