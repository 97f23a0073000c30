"""Any query, with each line of its answer that gives a secret away left out."""

import re
from typing import Any

import msgspec

from shelldon_contracts.bodies.link import Query
from shelldon_contracts.errors import OwnerError
from shelldon_contracts.runtime.logs import redact

from ..daemon.core import Core
from ..memory.discretion import Discretion

HIDDEN = "(hidden: it may hold a secret)"
_LOGIN_IN_ADDRESS = re.compile(r"(?<=://)[^/\s]{1,500}@")


def screened(data: Any, discretion: Discretion) -> Any:
    if isinstance(data, dict):
        return {key: screened(value, discretion) for key, value in data.items()}
    if isinstance(data, list | tuple):
        return [screened(each, discretion) for each in data]
    if not isinstance(data, str):
        return data
    text = _LOGIN_IN_ADDRESS.sub("[secret]@", redact(data))
    if not discretion.objects_to(text):
        return text
    lines = text.split("\n")
    faulty = {line for line in lines if discretion.objects_to(line)}
    if discretion.objects_to("\n".join(line for line in lines if line not in faulty)):  # It spans lines.
        return HIDDEN
    return "\n".join(HIDDEN if line in faulty else line for line in lines)


def install(core: Core) -> None:
    async def discreetly(name: str, arguments: dict[str, Any]) -> Any:
        try:
            answer = msgspec.to_builtins(await core.queries.run(Query(name, arguments)))
        except OwnerError as error:
            raise OwnerError(screened(str(error), Discretion(core.home))) from None
        return screened(answer, Discretion(core.home))

    core.queries.add("dashboard-discreetly", discreetly)
