"""A pomodoro timer: a command, a cadence, state that outlives a restart, and a widget."""

from dataclasses import dataclass
from datetime import datetime, timedelta
from math import ceil
from typing import Annotated

from shelldon_contracts import (
    Bar,
    Behavior,
    Command,
    Manifest,
    Meta,
    OwnerError,
    Pet,
    Region,
    Signal,
    hookimpl,
)


@dataclass
class Settings:
    minutes: Annotated[int, Meta(ge=1, le=600, description="the length of a pomodoro")] = 25


@dataclass
class Timer:
    ends: datetime | None = None
    minutes: int = 0
    done: int = 0


@hookimpl
def shelldon_manifest() -> Manifest:
    return Manifest(
        name="pomodoro",
        description="A focus timer",
        settings=Settings,
        regions=[Region.WIDGET_3],
        emits=["pomodoro.done"],
    )


@hookimpl
def shelldon_commands() -> list[Command]:
    return [pomodoro]


@hookimpl
def shelldon_behavior() -> Behavior:
    return tick


async def pomodoro(pet: Pet, text: str) -> str:
    """start a focus timer, for so many minutes; or stop it"""
    timer = pet.load(Timer)
    if text == "stop":
        timer.ends = None
    elif not text or (text.isdecimal() and 0 < int(text) <= 600):
        timer.minutes = int(text or pet.settings(Settings).minutes)
        timer.ends = pet.now() + timedelta(minutes=timer.minutes)
    else:
        raise OwnerError("Say /pomodoro, /pomodoro 50 or /pomodoro stop.")
    await pet.save(timer)
    await show(pet, timer)
    return f"{timer.minutes} minutes. Go!" if timer.ends else "Stopped."


async def tick(pet: Pet) -> None:
    async for now in pet.every(10):
        timer = pet.load(Timer)
        if timer.ends and now >= timer.ends:
            timer = Timer(done=timer.done + 1)
            await pet.tell(f"Time for a break! That was pomodoro number {timer.done}.")
            await pet.emit(Signal("pomodoro.done", {"count": timer.done}))
            await pet.save(timer)
            await show(pet, timer)
        elif timer.ends:
            await show(pet, timer)


async def show(pet: Pet, timer: Timer) -> None:
    left = (
        min(max(ceil((timer.ends - pet.now()) / timedelta(minutes=1)), 0), timer.minutes) if timer.ends else 0
    )
    await pet.draw(Region.WIDGET_3, Bar(1 - left / timer.minutes, f"{left} min") if left else None)
