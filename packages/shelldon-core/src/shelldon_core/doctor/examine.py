"""Running every check. One that cannot run is a finding too, and the others go on."""

from collections.abc import Callable, Iterable
from functools import partial
from typing import Any

import importlib_metadata

from shelldon_contracts.errors import OwnerError
from shelldon_contracts.findings import Finding
from shelldon_contracts.home import Home
from shelldon_contracts.runtime.logs import redact

from .hardware import Hardware
from .machine import Machine
from .set_up import SetUp

Check = Callable[[], Iterable[Finding]]
_UNCHECKED = "it could not be checked"


def examine(home: Home) -> list[Finding]:
    machine, set_up = Machine(home), SetUp(home)
    try:
        home.create()
    except OwnerError as error:
        return [Finding("home", "it cannot be made", str(error))]
    pet = _run({"pet": set_up.pet})
    registered = dict(_registered("shelldon.diagnoses"))
    if set_up.core_is_silent:
        registered.pop("plugins", None)  # It would wait for core for ever.
    # These come early: what they fork must not inherit the keys that ours read.
    others = _run({name: partial(_call, point, home) for name, point in registered.items()})
    ours = pet + _run(
        {
            "config": set_up.config,
            "secrets": set_up.secrets,
            **{
                name: partial(_call_on_chain, point, home, set_up)
                for name, point in _registered("shelldon.chain_diagnoses")
            },
            "plugins": set_up.plugins,
            "faces": set_up.faces,
            "hardware": lambda: Hardware().check(set_up.claims),
            "clock": machine.clock,
            "disk": machine.disk,
            "memory": machine.memory,
        }
    )
    # A bad config stops many checks, and is told once.
    told = {each.fix for each in ours + others if each.found != _UNCHECKED}
    news = [each for each in ours + others if each.found != _UNCHECKED or each.fix not in told]
    return [Finding(*map(redact, (each.subject, each.found, each.fix))) for each in news]


def _registered(group: str) -> list[tuple[str, importlib_metadata.EntryPoint]]:
    return sorted((point.name, point) for point in importlib_metadata.entry_points(group=group))


def _call(point: importlib_metadata.EntryPoint, *arguments: object) -> Any:
    return point.load()(*arguments)


def _call_on_chain(point: importlib_metadata.EntryPoint, home: Home, set_up: SetUp) -> Any:
    return _call(point, home, set_up.settings.chain) if set_up.settings else ()


def _run(checks: dict[str, Check]) -> list[Finding]:
    findings: list[Finding] = []
    for subject, check in checks.items():
        try:
            findings.extend(check())
        except OwnerError as error:
            findings.append(Finding(subject, _UNCHECKED, str(error)))
        except Exception as error:  # noqa: BLE001 - the doctor is called when things are broken
            found = f"the check failed with {type(error).__name__}: {error}"
            findings.append(Finding(subject, found, "Mend the other failures first, then run this again."))
    return findings
