"""A scene in which a model plays the keeper, and code plays the sea: /scene start lighthouse"""

import random

from shelldon_contracts import (
    Agent,
    CodedScenario,
    Feeling,
    Happening,
    Manifest,
    Pet,
    Stage,
    hookimpl,
)

WEATHER = (
    "Fog rolls in.",
    "The wind backs north.",
    "A swell breaks over the landing.",
    "The stars come out.",
)
SHIPS_TO_SAVE = 3


@hookimpl
def shelldon_manifest() -> Manifest:
    return Manifest(name="lighthouse", description="A scene: a keeper brings three ships home")


@hookimpl
def shelldon_scenarios() -> list[CodedScenario]:
    keeper = Agent(
        name="Keeper",
        identity="You tend the light alone, and keep a terse log. When a ship is near, you light the lamp.",
        may_emit=["lamp.lit", "log.written"],
        subscribes_to=["sea.changed", "ship.sighted", "visitor.spoke"],
        model_profile="fast",
    )
    return [
        CodedScenario(
            name="lighthouse",
            description="A keeper brings three ships home.",
            goal="Bring every ship safely past the rocks.",
            opening="Dusk at the lighthouse on the Teeth.",
            agents=[keeper],
            coded=[sea, ship],
            coded_emits=["sea.changed", "ship.sighted", "ship.saved", "night.ended"],
            schedule=schedule,
            ends_on=["night.ended"],
            tell_owner=["night.ended"],
            mood={"ship.saved": Feeling(valence=0.1)},
        )
    ]


def schedule(stage: Stage) -> list[str]:
    return ["sea"] if stage.turn % 3 == 1 else ["ship"]


async def sea(pet: Pet, stage: Stage) -> Happening:
    # Seeded by the turn, so that an act which is played again after a crash comes out the same.
    return Happening("sea.changed", random.Random(stage.turn).choice(WEATHER), importance=2)


async def ship(pet: Pet, stage: Stage) -> Happening | None:
    saved = stage.counts.get("ship.saved", 0)
    if saved == SHIPS_TO_SAVE:
        return Happening("night.ended", f"Dawn. All ships are in, and {pet.name} can sleep.", importance=5)
    if stage.counts.get("ship.sighted", 0) == saved:
        return Happening("ship.sighted", "A ship is making for the rocks.", importance=4)
    signs = [event.kind for event in stage.recent if event.kind in ("ship.sighted", "lamp.lit")]
    if signs[-1:] == ["lamp.lit"]:
        return Happening("ship.saved", "The ship sees the light, and turns for harbour.", importance=4)
    return None
