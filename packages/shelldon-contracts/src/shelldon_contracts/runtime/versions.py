"""Refusing distributions that do not work together. Every release keeps this module, as each may meet any."""

import re
from importlib import metadata

from ..errors import OwnerError

_CONTRACTS = "shelldon-contracts"


def refuse_misfits(*distributions: str) -> None:
    """Each must allow the contracts that are installed. One that is absent is another check's business."""
    misfits = []
    for name in distributions:
        try:
            ours, theirs = metadata.version(_CONTRACTS), metadata.metadata(name)
        except metadata.PackageNotFoundError:
            continue
        needs = (need for need in theirs.get_all("Requires-Dist", ()) if need.startswith(_CONTRACTS))
        wanted = next(needs, "").removeprefix(_CONTRACTS).strip()
        # Our own ranges have these two bounds and no others, which spares each start a parser's import.
        for sign, bound in re.findall(r"(>=|<) *([\d.]+)", wanted):
            if (_numbers(ours) < _numbers(bound)) != (sign == "<"):
                misfits.append(
                    f"{name} {theirs['Version']} needs {_CONTRACTS} {wanted}, and this is {ours}. "
                    f"Upgrade {name if sign == '<' else _CONTRACTS}."
                )
    if misfits:
        raise OwnerError("\n".join([*misfits, "`shelldon upgrade` brings every part to one release."]))


def _numbers(version: str) -> list[int]:
    return [int(number) for number in [*re.findall(r"\d+", version), 0, 0][:3]]
