"""All that can be wrong with a scenario, at once. It reads what was written, so one fault hides no other."""

import re
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from typing import Any, NamedTuple

from shelldon_contracts.bodies.scenes import FALLBACK, REFLECTED
from shelldon_contracts.plugin.scenarios import Agent, Scenario
from shelldon_contracts.text import suggestion

from ..config.checking import find_problems
from .script import NARRATOR, OPENED, VISITOR, VISITS, Script

MAX_CAST = 32
_PETS_OWN_KINDS = (OPENED, *VISITS, REFLECTED, FALLBACK)

Table = dict[str, Any]


class Offered(NamedTuple):
    profiles: Sequence[str]
    tools: Mapping[str, bool]
    """Whether each needs approval. Empty until the broker has first run."""


def is_scenario_name(name: str) -> bool:
    return bool(re.fullmatch(r"[a-z][a-z0-9_-]{0,31}", name))


def profile_problem(profile: str, known: Sequence[str]) -> str:
    if profile in known:
        return ""
    return (
        f"there is no profile '{profile}'. {suggestion(profile, known)} [profiles] in config.toml adds one."
    )


def scenario_problems(written: Table, offered: Offered, *, from_plugin: bool) -> Iterator[str]:
    listed = written.get("agents", [])
    if not (isinstance(listed, list) and all(isinstance(each, dict) for each in listed)):
        yield "agents: give each its own [[agents]] table."
        listed = []
    yield from find_problems(written | {"agents": []}, Script if from_plugin else Scenario)
    if not is_scenario_name(str(written["name"])):
        yield "name: use up to 32 lower-case letters, digits and dashes, starting with a letter."
    names = [
        *(each["name"] for each in listed if isinstance(each.get("name"), str)),
        *_texts(written, "coded"),
    ]
    yield from _name_problems(names, len(listed) + len(_texts(written, "coded")))
    emitted = [
        *(kind for each in listed for kind in _texts(each, "may_emit")),
        *_texts(written, "coded_emits"),
    ]
    reflects = any(each.get("reflection_threshold") for each in listed)
    kinds = list(dict.fromkeys([*emitted, *(k for k in _PETS_OWN_KINDS if reflects or k != REFLECTED)]))
    yield from _emit_problems(written, "coded_emits", "")
    for key in ("ends_on", "tell_owner", "mood"):
        yield from _unheard_of(written, key, kinds, "")
    for place, agent in enumerate(listed, 1):
        key = f"agents.{agent.get('name', place)}"
        yield from find_problems(agent, Agent, key)
        yield from _unheard_of(agent, "subscribes_to", kinds, f"{key}.")
        yield from _agent_problems(agent, offered, f"{key}.")


def _name_problems(names: list[str], size: int) -> Iterator[str]:
    if not 0 < size <= MAX_CAST:
        yield f"agents: a cast has 1 to {MAX_CAST} agents, each in an [[agents]] table."
    for name, count in Counter(name.casefold() for name in names).items():
        if count > 1:
            yield f"agents: duplicate name: {count} agents are called '{name}'. Rename all but one."
        if not re.fullmatch(r"\w[\w .'’-]{0,31}", name) or name in (NARRATOR, VISITOR):
            yield f"agents: '{name}' cannot be a name. Use up to 32 letters, but not {NARRATOR} or {VISITOR}."


def _agent_problems(agent: Table, offered: Offered, prefix: str) -> Iterator[str]:
    yield from _emit_problems(agent, "may_emit", prefix)
    if agent.get("may_emit") == []:
        yield f'{prefix}may_emit: name at least one kind, such as "agent.spoke".'
    if not agent.get("subscribes_to") and agent.get("schedule") in (None, {}, {"tick_every": 0}):
        yield f"{prefix[:-1]}: it would never act. Give it subscribes_to, or schedule.tick_every."
    profile = agent.get("model_profile")
    if isinstance(profile, str) and (problem := profile_problem(profile, offered.profiles)):
        yield f"{prefix}model_profile: {problem}"
    free = [name for name, gated in offered.tools.items() if not gated]
    for tool in _texts(agent, "tools"):
        if offered.tools and tool not in free:
            why = "needs the owner's approval" if tool in offered.tools else "does not exist"
            yield f"{prefix}tools: '{tool}' {why}. An agent needs a free tool. {suggestion(tool, free)}"


def _emit_problems(table: Table, key: str, prefix: str) -> Iterator[str]:
    for kind in _texts(table, key):
        if kind in _PETS_OWN_KINDS:
            yield f"{prefix}{key}: only the pet itself emits '{kind}'."
        elif not re.fullmatch(r"\w[\w.-]{0,63}", kind):
            yield f"{prefix}{key}: '{kind}' cannot be a kind. Write one such as \"crab.spoke\"."


def _unheard_of(table: Table, key: str, kinds: list[str], prefix: str) -> Iterator[str]:
    for kind in _texts(table, key):
        if kind not in kinds:
            yield f"{prefix}{key}: nobody emits '{kind}'. {suggestion(kind, kinds)}"


def _texts(table: Table, key: str) -> list[str]:
    value = table.get(key)
    return [each for each in value if isinstance(each, str)] if isinstance(value, list | dict) else []
