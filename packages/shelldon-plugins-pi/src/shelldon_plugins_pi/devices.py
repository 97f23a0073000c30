"""What the plugins for buttons, batteries and radios have in common."""

import asyncio
from collections.abc import Awaitable, Callable
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from typing import Literal, TypeAlias, TypeVar

from shelldon_contracts import ButtonPressed, Finding, Pet

Value = TypeVar("Value")
Gesture: TypeAlias = Literal["tap", "double-tap", "hold"]
Mapped: TypeAlias = Literal["pet", "hush", "approve", "deny", "none"]

_FIRST_RETRY_SECONDS, _LONGEST_RETRY_SECONDS = 1, 60


class Unavailable(Exception):
    """The hardware cannot be used just now."""

    def __init__(self, cause: str, fix: str) -> None:
        super().__init__(f"{cause} {fix}")
        self.cause, self.fix = cause, fix

    def finding(self, subject: str) -> Finding:
        return Finding(subject, self.cause, self.fix)


@dataclass(kw_only=True)
class Actions:
    tap: Mapped = "pet"
    double_tap: Mapped = "hush"
    hold: Mapped = "none"

    def press(self, button: str, gesture: Gesture) -> ButtonPressed:
        action = {"tap": self.tap, "double-tap": self.double_tap, "hold": self.hold}[gesture]
        return ButtonPressed(button, gesture, None if action == "none" else action)


async def keep_trying(pet: Pet, use_hardware: Callable[[], Awaitable[None]]) -> None:
    """For ever, and less often the longer the hardware stays away. `use_hardware` ends the trouble."""
    loop, pause = asyncio.get_running_loop(), _FIRST_RETRY_SECONDS
    while True:
        began = loop.time()
        try:
            await use_hardware()
        except Unavailable as trouble:
            await pet.set_trouble(str(trouble))
        if loop.time() - began > _LONGEST_RETRY_SECONDS:
            pause = _FIRST_RETRY_SECONDS
        await asyncio.sleep(pause)
        pause = min(pause * 2, _LONGEST_RETRY_SECONDS)


async def in_passing_thread(work: Callable[[], Value]) -> Value:
    """For an import that takes seconds on a Pi. The thread of `asyncio.to_thread` would stay for ever."""
    pool = ThreadPoolExecutor(1)
    try:
        return await asyncio.get_running_loop().run_in_executor(pool, work)
    finally:
        pool.shutdown(wait=False)
