"""A PiSugar battery and its button, through the vendor's pisugar-server."""

import asyncio
from dataclasses import dataclass
from functools import partial
from typing import Annotated

from shelldon_contracts import (
    Bar,
    BatteryChanged,
    Behavior,
    EventKind,
    Finding,
    Manifest,
    Meta,
    Pet,
    Region,
    hookimpl,
)

from ..devices import Actions, Gesture, Unavailable, keep_trying
from .client import Client, connect, parse_address

_JITTER_PERCENT = 5
_RECHARGED_PERCENT = 10
"""This far above the warning's level, the battery may warn again."""


@dataclass(kw_only=True)
class Settings(Actions):
    address: Annotated[str, Meta(description="A socket's path, or HOST:PORT; empty for the usual ones")] = ""
    poll_seconds: Annotated[float, Meta(ge=0.1, le=3600)] = 30
    warn_at_percent: Annotated[int, Meta(ge=0, le=80, description="0 for no warning")] = 15

    def __post_init__(self) -> None:
        if self.address:
            parse_address(self.address)


@dataclass
class Memory:
    warned: bool = False


@hookimpl
def shelldon_manifest() -> Manifest:
    return Manifest(
        name="pisugar",
        description="A PiSugar battery and its button",
        settings=Settings,
        regions=[Region.BATTERY],
        shared_buses=["i2c1"],
        emits=[EventKind.BATTERY_CHANGED, EventKind.BUTTON_PRESSED],
    )


@hookimpl
def shelldon_behavior() -> Behavior:
    return run


@hookimpl
def shelldon_diagnose(settings: Settings) -> list[Finding]:
    async def ignore(_: Gesture) -> None:
        pass

    async def read() -> BatteryChanged:
        async with connect(settings.address, ignore) as client:
            return await client.battery()

    try:
        return [Finding("PiSugar", _describe(asyncio.run(read())))]
    except Unavailable as trouble:
        return [trouble.finding("PiSugar")]


async def run(pet: Pet) -> None:
    await keep_trying(pet, partial(_use_server, pet, pet.settings(Settings)))


async def _use_server(pet: Pet, settings: Settings) -> None:
    async def on_gesture(gesture: Gesture) -> None:
        await pet.emit(settings.press("pisugar", gesture))

    async with connect(settings.address, on_gesture) as client:
        try:
            await _poll(pet, settings, client)
        except Unavailable:
            await pet.draw(Region.BATTERY, None)
            await pet.set_context("")
            raise


async def _poll(pet: Pet, settings: Settings, client: Client) -> None:
    shown: BatteryChanged | None = None
    while True:
        battery = await client.battery()
        if shown is None or _is_news(shown, battery):
            shown = battery
            await pet.emit(battery)
            label = f"{battery.percent:.0f}%{'+' if battery.plugged_in else ''}"
            await pet.draw(Region.BATTERY, Bar(battery.percent / 100, label))
            await pet.set_context(f"Your battery: {_describe(battery)}.")
            await _warn_once(pet, settings.warn_at_percent, battery)
        await pet.set_trouble("")
        await client.listen(settings.poll_seconds)


def _is_news(shown: BatteryChanged, battery: BatteryChanged) -> bool:
    """The level comes from the voltage, which wavers. Following each waver would wear the panel."""
    progress = (battery.percent - shown.percent) * (1 if battery.plugged_in else -1)
    return battery.plugged_in != shown.plugged_in or progress > 0 or progress <= -_JITTER_PERCENT


async def _warn_once(pet: Pet, level: int, battery: BatteryChanged) -> None:
    warned = pet.load(Memory).warned
    if warned and battery.percent >= level + _RECHARGED_PERCENT:
        await pet.save(Memory(warned=False))
    elif level and not warned and not battery.plugged_in and battery.percent <= level:
        await pet.tell(f"My battery is down to {battery.percent:.0f}%. Please plug me in.", stale_after=1800)
        await pet.nudge(face="worried")
        await pet.save(Memory(warned=True))


def _describe(battery: BatteryChanged) -> str:
    return f"{battery.percent:.0f}%, {'plugged in' if battery.plugged_in else 'unplugged'}"
