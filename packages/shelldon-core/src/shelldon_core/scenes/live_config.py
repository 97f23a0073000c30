"""What the owner can change of a scene while it plays."""

from typing import Any

import msgspec
from msgspec.structs import asdict

from shelldon_contracts.errors import OwnerError
from shelldon_contracts.plugin.scenarios import Caps
from shelldon_contracts.text import suggestion

from ..daemon.core import Core
from .director import Director
from .library import profile_names
from .scene import Scene
from .script import Tuning
from .validation import profile_problem


def describe_config(core: Core, scene: Scene) -> dict[str, Any]:
    """As it will be at the next tick."""
    script = scene.tuning.applied_to(scene.written)
    agents: dict[str, dict[str, Any]] = {name: {"enabled": name not in script.off} for name in script.cast}
    for agent in script.agents:
        agents[agent.name] |= {"model_profile": agent.model_profile, "tick_every": agent.schedule.tick_every}
    return {
        "caps": asdict(script.caps),
        "tick_minutes": script.tick_minutes,
        "agents": agents,
        "profiles": profile_names(core),
    }


def change_config(core: Core, director: Director, change: Tuning) -> None:
    """All of it, or none."""
    scene, caps = director.on_stage(), Caps.__struct_fields__
    problems = [f"There is no cap '{cap}'. {suggestion(cap, caps)}" for cap in change.caps if cap not in caps]
    for name, agent in change.agents.items():
        if name not in scene.written.cast:
            problems.append(f"There is no agent '{name}'. {suggestion(name, scene.written.cast)}")
        elif name in scene.written.coded and (agent.model_profile, agent.tick_every) != (None, None):
            problems.append(f"{name} is written in code, so it can only be switched on or off.")
        elif agent.model_profile is not None and (
            problem := profile_problem(agent.model_profile, profile_names(core))
        ):
            problems.append(f"{name}: {problem}")
    tuning = scene.tuning.merged(change)
    try:
        tuning.applied_to(scene.written)
    except msgspec.ValidationError as error:
        problems.append(f"{error}.".replace("$.", ""))
    if problems:
        raise OwnerError("\n".join(problems))
    director.tune(tuning)
