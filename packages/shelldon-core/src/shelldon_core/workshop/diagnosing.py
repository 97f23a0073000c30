"""Plugins, for `shelldon doctor`."""

from collections.abc import Iterator

from shelldon_contracts.errors import OwnerError
from shelldon_contracts.findings import Finding
from shelldon_contracts.home import Home
from shelldon_contracts.runtime.secrets import fetch_secrets

from ..plugins.facts import Condition
from ..survey.visit import Visit, visit
from .shelf import listing

_DIAGNOSABLE = (Condition.READY, Condition.RUNNING, Condition.NEEDS_SETUP, "troubled")


def diagnose(home: Home) -> Iterator[Finding]:
    try:
        plugins = listing(home)
    except OwnerError:
        return  # The config's own check says why.
    for plugin in plugins:
        name, state = plugin["name"], plugin["state"]
        if state == Condition.OFF:
            continue
        if state in (Condition.READY, Condition.RUNNING) and not plugin["troubled"]:
            yield Finding(f"plugin {name}", state)
        elif state == "troubled":
            yield Finding(f"plugin {name}", plugin["error"], "It recovers by itself once that is mended.")
        else:
            fix = f"Mend that, then run: shelldon plugins enable {name}"
            yield Finding(f"plugin {name}", f"{state}: {plugin['error']}", fix)
        if plugin["has_diagnosis"] and state in _DIAGNOSABLE:
            try:
                secrets = fetch_secrets(home, plugin["secrets"])
                yield from visit(
                    Visit("diagnose", plugin["module"], plugin["settings"], secrets), list[Finding]
                )
            except OwnerError as error:
                if state != Condition.NEEDS_SETUP:  # Else it tripped on the missing setting or library.
                    yield Finding(f"plugin {name}", str(error), "Tell the plugin's author.")
