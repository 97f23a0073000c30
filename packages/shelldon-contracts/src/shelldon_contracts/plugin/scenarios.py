"""A scenario: a shared goal, an opening scene and a cast. A TOML file has the same fields."""

import inspect
from collections.abc import Awaitable, Callable, Iterable, Sequence
from typing import TYPE_CHECKING, Annotated, Any, Literal

import msgspec
from msgspec import Meta, Struct

from ..bodies.scenes import MAX_HAPPENING_CHARS, Happening, SceneEvent

if TYPE_CHECKING:
    from .pet import Pet

_Prose = Annotated[str, Meta(min_length=1, max_length=2000)]
_Aside = Annotated[str, Meta(max_length=2000)]
_Ticks = Annotated[int, Meta(ge=0, le=10_000)]
_Amount = Annotated[float, Meta(ge=-1, le=1)]


class _Table(Struct, frozen=True, kw_only=True):
    pass


class AgentSchedule(_Table, frozen=True, kw_only=True):
    tick_every: _Ticks = 0
    """It acts on each turn that this divides. With 0, only when an event calls on it."""


class AgentMemory(_Table, frozen=True, kw_only=True):
    mode: Literal["episodic", "salience"] = "episodic"
    size: Annotated[int, Meta(ge=0, le=50)] = 6


class Agent(_Table, frozen=True, kw_only=True):
    """The manifest of an agent that a model plays."""

    name: str
    identity: _Prose
    may_emit: Sequence[str]
    subscribes_to: Sequence[str] = ()
    schedule: AgentSchedule = AgentSchedule()
    model_profile: str = "default"
    memory: AgentMemory = AgentMemory()
    reflection_threshold: _Ticks = 0
    """After this many acts, its next is a reflection. With 0, never."""
    tools: Sequence[str] = ()
    extra: _Aside = ""
    fallback: _Aside = ""
    """The text of its fallback event."""
    max_chars: Annotated[int, Meta(ge=20, le=MAX_HAPPENING_CHARS)] = 240


class Caps(_Table, frozen=True, kw_only=True):
    max_turns: Annotated[int, Meta(ge=1, le=10**9)] = 200
    max_calls_per_turn: Annotated[int, Meta(ge=1, le=100)] = 6
    max_calls: Annotated[int, Meta(ge=1, le=10**9)] = 500
    max_tokens: Annotated[int, Meta(ge=1, le=10**12)] = 500_000
    max_cost_usd: Annotated[float, Meta(gt=0, le=1e6)] = 0.25


class Feeling(_Table, frozen=True, kw_only=True):
    valence: _Amount = 0
    arousal: _Amount = 0
    energy: _Amount = 0


class Scenario(_Table, frozen=True, kw_only=True):
    name: str
    goal: _Prose
    opening: _Prose
    description: _Aside = ""
    agents: Sequence[Agent] = ()
    caps: Caps = Caps()
    ledger: Literal["sqlite", "memory"] = "sqlite"
    snapshot_every: Annotated[int, Meta(ge=1, le=100)] = 20
    opening_ticks: _Ticks = 1
    tick_minutes: Annotated[float, Meta(ge=0, le=10_080)] = 60
    """The time that one tick stands for while nobody steps the scene. With 0, it moves only when asked."""
    max_catch_up: Annotated[int, Meta(ge=1, le=10)] = 2
    asks: _Aside = ""
    """Put to the owner, whose answer the scene waits for and keeps in view."""
    ends_on: Sequence[str] = ()
    tell_owner: Sequence[str] = ()
    mood: dict[str, Feeling] = {}
    """How each kind of event moves the pet."""


class Stage(Struct, frozen=True):
    """What code sees of a scene."""

    turn: int = 1
    recent: Sequence[SceneEvent] = ()
    """The last events, oldest first."""
    counts: dict[str, int] = {}
    """How many events of each kind there have been."""


class CodedScenario(Scenario, frozen=True, kw_only=True):
    """A plugin's scenario with agents written in code. These have no manifest."""

    coded: Sequence[Callable[["Pet", Stage], Awaitable[Happening | None]]]
    """Each is an `async def name(pet, stage)`."""
    schedule: Callable[[Stage], Iterable[str]]
    """Names those of them that act on this turn."""
    coded_emits: Sequence[str]


def as_data(scenario: object) -> dict[str, Any]:
    """All that core learns of it. Raises `TypeError` for what is no scenario."""
    if not isinstance(scenario, Scenario):
        raise TypeError("each must be a Scenario(…) or a CodedScenario(…)")
    data = {name: getattr(scenario, name) for name in Scenario.__struct_fields__}
    if isinstance(scenario, CodedScenario):
        if not callable(scenario.schedule) or not all(map(inspect.iscoroutinefunction, scenario.coded)):
            raise TypeError(
                "`schedule` takes a `def name(stage)`, and `coded` each `async def name(pet, stage)`"
            )
        data |= {"coded": [each.__name__ for each in scenario.coded], "coded_emits": scenario.coded_emits}
    plain: dict[str, Any] = msgspec.json.decode(msgspec.json.encode(data))
    return plain


async def run_code(scenarios: Sequence[Scenario], name: str, pet: "Pet", stage_json: str) -> str:
    """For "SCENARIO/AGENT", that agent's act. For "SCENARIO", its schedule."""
    wanted, _, agent = name.partition("/")
    scenario = next((each for each in scenarios if each.name == wanted), None)
    stage = msgspec.json.decode(stage_json, type=Stage)
    coded = {each.__name__: each for each in getattr(scenario, "coded", ())}
    if not agent:
        names = list(scenario.schedule(stage) or ()) if isinstance(scenario, CodedScenario) else []
        if unknown := [name for name in names if name not in coded]:
            raise ValueError(f"schedule() gave {unknown[0]!r}. It must return a list of: {', '.join(coded)}.")
        return msgspec.json.encode(names).decode()
    happening = await coded[agent](pet, stage) if agent in coded else None
    if not isinstance(happening, Happening | None):
        raise TypeError(f"{agent} must return a Happening or None.")
    if happening:
        happening = msgspec.structs.replace(happening, text=happening.text[:MAX_HAPPENING_CHARS])
    return msgspec.json.encode(happening).decode()
