"""The processor's temperature: a reading, a line of context for the prompt, and a tool."""

from dataclasses import dataclass
from pathlib import Path

from shelldon_contracts import (
    Behavior,
    EventKind,
    Finding,
    Manifest,
    NeedsSetup,
    Pet,
    Region,
    SensorReading,
    Tool,
    hookimpl,
)


@dataclass
class Settings:
    file: str = "/sys/class/thermal/thermal_zone0/temp"
    hot: float = 75


@hookimpl
def shelldon_manifest() -> Manifest:
    return Manifest(
        name="cpu-temperature",
        description="How warm the processor is",
        settings=Settings,
        emits=[EventKind.SENSOR_READING],
        regions=[Region.WIDGET_4],
    )


@hookimpl
def shelldon_behavior() -> Behavior:
    return watch


@hookimpl
def shelldon_tools() -> list[Tool]:
    return [Tool(cpu_temperature, free=True)]


@hookimpl
def shelldon_diagnose(settings: Settings) -> list[Finding]:
    try:
        return [Finding("CPU temperature", f"{read(settings):.0f} °C")]
    except NeedsSetup as error:
        return [Finding("CPU temperature", "no reading", str(error))]


def read(settings: Settings) -> float:
    try:
        return int(Path(settings.file).read_text()) / 1000
    except (OSError, ValueError):
        raise NeedsSetup(f"{settings.file} gives no temperature. Set `file` to one that does.") from None


def cpu_temperature(pet: Pet) -> float:
    """Your processor's exact temperature now, in °C."""
    return read(pet.settings(Settings))


async def watch(pet: Pet) -> None:
    settings, was_hot = pet.settings(Settings), False
    async for _ in pet.every(60):
        celsius = read(settings)
        await pet.emit(SensorReading("cpu", celsius, "°C"))
        await pet.draw(Region.WIDGET_4, f"{celsius:.0f} °C")
        await pet.set_context(f"Your processor is at {celsius:.0f} °C.")
        if celsius >= settings.hot and not was_hot:
            await pet.nudge(valence=-0.2, face="worried")
            await pet.ask_for_turn(f"your processor has reached {celsius:.0f} °C")
        was_hot = celsius >= settings.hot - 5 * was_hot
