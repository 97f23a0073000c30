"""Buttons and an LED on the Pi's header."""

import asyncio
from collections import deque
from contextlib import ExitStack, suppress
from functools import partial
from typing import Any

from shelldon_contracts import Behavior, EventKind, Finding, Manifest, MessageAnswered, Pet, hookimpl

from ..devices import Unavailable, in_passing_thread, keep_trying
from .board import find_board, open_button, open_led
from .gestures import Gestures
from .settings import Button, Settings

_FLASHES = {EventKind.BUTTON_PRESSED: 1, EventKind.MESSAGE_ANSWERED: 2, EventKind.REMINDER_FIRED: 5}
_FLASH_SECONDS = 0.15
_EDGES_KEPT = 256


@hookimpl
def shelldon_manifest() -> Manifest:
    return Manifest(
        name="gpio",
        description="Buttons and an LED",
        settings=Settings,
        libraries=["gpiozero"],
        pins=lambda settings: list(settings.pins()),
        subscribes=list(_FLASHES),
        emits=[EventKind.BUTTON_PRESSED],
    )


@hookimpl
def shelldon_behavior() -> Behavior:
    return run


@hookimpl
def shelldon_diagnose(settings: Settings) -> list[Finding]:
    """It opens no pin, since a running pet holds them."""
    try:
        find_board()
    except Unavailable as trouble:
        return [trouble.finding("GPIO")]
    return [Finding("GPIO", ", ".join(f"{use} on GPIO{pin}" for pin, use in settings.pins().items()))]


async def run(pet: Pet) -> None:
    await keep_trying(pet, partial(_use_pins, pet, pet.settings(Settings)))


async def _use_pins(pet: Pet, settings: Settings) -> None:
    await in_passing_thread(find_board)
    with ExitStack() as opened:
        switches = {name: opened.enter_context(open_button(each)) for name, each in settings.buttons.items()}
        led = None if settings.led is None else opened.enter_context(open_led(settings.led))
        async with asyncio.TaskGroup() as tasks:
            for name, switch in switches.items():
                tasks.create_task(_follow(pet, name, settings.buttons[name], switch))
            if led is not None:
                tasks.create_task(_flash(pet, led))
            await pet.set_trouble("")


async def _follow(pet: Pet, name: str, button: Button, switch: Any) -> None:
    loop, stirred = asyncio.get_running_loop(), asyncio.Event()
    gestures = Gestures(button.hold_seconds, button.double_tap_seconds)
    edges: deque[tuple[bool, float]] = deque(maxlen=_EDGES_KEPT)

    @pet.threadsafe
    async def stir() -> None:
        stirred.set()

    def on_edge(down: bool) -> None:
        """Timed in the library's thread, so that a busy host does not turn a tap into a hold."""
        edges.append((down, loop.time()))
        stir()

    switch.when_activated, switch.when_deactivated = lambda: on_edge(True), lambda: on_edge(False)
    while True:
        with suppress(TimeoutError):
            async with asyncio.timeout_at(gestures.deadline):
                await stirred.wait()
        stirred.clear()
        now = loop.time()
        while edges:
            gestures.edge(*edges.popleft())
        for gesture in gestures.take(now):
            await pet.emit(button.press(name, gesture))


async def _flash(pet: Pet, led: Any) -> None:
    """The newest event takes over, so that a burst of them leaves no queue of flashes."""
    loop, timers = asyncio.get_running_loop(), list[asyncio.TimerHandle]()

    def flash(times: int) -> None:
        while timers:
            timers.pop().cancel()
        timers.extend(loop.call_later(n * _FLASH_SECONDS, (led.on, led.off)[n % 2]) for n in range(2 * times))

    try:
        async for event in pet.events():
            if not isinstance(event.data, MessageAnswered) or event.data.by_owner:
                flash(_FLASHES[event.kind])
    finally:
        flash(0)
