"""Points for chats, tools and days alive, and a title for each level."""

import asyncio
from dataclasses import dataclass
from datetime import date
from math import isqrt

from shelldon_contracts import (
    Bar,
    Behavior,
    Command,
    EventKind,
    Manifest,
    MessageAnswered,
    Pet,
    Region,
    Signal,
    ToolUsed,
    hookimpl,
)

TITLES = (
    "Hatchling", "Pebble Pusher", "Puddle Scout", "Kelp Climber", "Tide Watcher",
    "Reef Rambler", "Pearl Keeper", "Deep Thinker", "Old Salt", "Legend of the Shore",
)  # fmt: skip
CHAT_POINTS, TOOL_POINTS, DAY_POINTS = 2, 3, 10
_LEVEL_STEP = 25
_MOST_DAYS_AT_ONCE = 7
"""A clock that is set years ahead must not make a legend of a hatchling."""


@dataclass
class Progress:
    chats: int = 0
    tools: int = 0
    days: int = 0
    last_day: date | None = None

    @property
    def points(self) -> int:
        return self.chats * CHAT_POINTS + self.tools * TOOL_POINTS + self.days * DAY_POINTS

    @property
    def level(self) -> int:
        return isqrt(self.points // _LEVEL_STEP) + 1

    @property
    def title(self) -> str:
        return TITLES[min(self.level, len(TITLES)) - 1]


def points_for(level: int) -> int:
    return _LEVEL_STEP * (level - 1) ** 2


@hookimpl
def shelldon_manifest() -> Manifest:
    return Manifest(
        name="xp",
        description="Points, levels and titles",
        regions=[Region.STATUS_BAR],
        subscribes=[EventKind.MESSAGE_ANSWERED, EventKind.TOOL_USED],
        emits=["xp.level-up"],
    )


@hookimpl
def shelldon_behavior() -> list[Behavior]:
    return [count_days, count_deeds]


@hookimpl
def shelldon_commands() -> list[Command]:
    return [xp]


async def count_days(pet: Pet) -> None:
    while True:
        progress, now = pet.load(Progress), pet.now()
        passed = (now.date() - (progress.last_day or now.date())).days
        if passed >= 0 or passed < -_MOST_DAYS_AT_ONCE:
            progress.days += min(max(passed, 0), _MOST_DAYS_AT_ONCE)
            progress.last_day = now.date()
        await _keep(pet, progress)
        await asyncio.sleep(3600)


async def count_deeds(pet: Pet) -> None:
    async for event in pet.events():
        progress = pet.load(Progress)
        progress.chats += isinstance(event.data, MessageAnswered) and event.data.by_owner
        progress.tools += isinstance(event.data, ToolUsed)
        await _keep(pet, progress, by_deed=True)


async def xp(pet: Pet, text: str) -> str:
    """my level and points"""
    progress = pet.load(Progress)
    return (
        f"Level {progress.level}, {progress.title}: {progress.points} points, and "
        f"{points_for(progress.level + 1) - progress.points} to the next level.\n"
        f"Chats: {progress.chats}. Tools used: {progress.tools}. Days alive: {progress.days}."
    )


async def _keep(pet: Pet, progress: Progress, *, by_deed: bool = False) -> None:
    level, before = progress.level, pet.load(Progress).level
    await pet.save(progress)
    floor, ceiling = points_for(level), points_for(level + 1)
    await pet.draw(
        Region.STATUS_BAR, Bar((progress.points - floor) / (ceiling - floor), f"Lv {level} {progress.title}")
    )
    if level > before:
        await pet.nudge(valence=0.3, arousal=0.3, face="proud")
        await pet.emit(Signal("xp.level-up", {"level": level, "title": progress.title}))
        if by_deed:  # A new day comes at night, when the owner is asleep.
            await pet.tell(f"Level {level}! You may call me {progress.title}.", stale_after=600)
