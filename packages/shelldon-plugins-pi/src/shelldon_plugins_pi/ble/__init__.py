"""Noticing, by Bluetooth LE, when the people whom the owner lists come and go."""

import asyncio
from collections.abc import Mapping
from functools import partial

from shelldon_contracts import (
    Behavior,
    EventKind,
    Finding,
    Manifest,
    NeedsSetup,
    Pet,
    PresenceChanged,
    hookimpl,
)

from ..devices import Unavailable, in_passing_thread, keep_trying
from .presence import Presence
from .recognition import Recognizer
from .scanning import STUCK, load_bleak, scan
from .settings import Settings

PATIENCE_SECONDS = 30.0
_DOCTORS_SCAN_SECONDS = 3.0
_GREETINGS = ("Hello, {}!", "There you are, {}!", "Good to see you, {}!")
_SECONDS_BETWEEN_GREETINGS = 3600
_LONGEST_CONTEXT = 120


@hookimpl
def shelldon_manifest() -> Manifest:
    return Manifest(
        name="ble",
        description="Who is nearby, by Bluetooth LE",
        settings=Settings,
        secrets=Settings.secret_names,
        libraries=["bleak", "Crypto"],
        # bleak gives a process one connection to BlueZ, on which a second scan is refused.
        buses=["ble"],
        emits=[EventKind.PRESENCE_CHANGED],
    )


@hookimpl
def shelldon_behavior() -> Behavior:
    return run


@hookimpl
def shelldon_diagnose(settings: Settings, secrets: Mapping[str, str]) -> list[Finding]:
    try:
        recognizer = Recognizer(settings.people, lambda name: secrets.get(name, ""))
        scanning = scan(settings, recognizer, min(settings.scan_seconds, _DOCTORS_SCAN_SECONDS))
        seen = asyncio.run(asyncio.wait_for(scanning, PATIENCE_SECONDS))
    except NeedsSetup as error:
        return [Finding("Bluetooth", "A phone's key is unusable.", str(error))]
    except TimeoutError:
        return [Unavailable(*STUCK).finding("Bluetooth")]
    except Unavailable as trouble:
        return [trouble.finding("Bluetooth")]
    return [Finding("Bluetooth", f"a short scan found {', '.join(sorted(seen)) or 'nobody who is listed'}")]


async def run(pet: Pet) -> None:
    settings = pet.settings(Settings)
    recognizer = await in_passing_thread(partial(Recognizer, settings.people, pet.secret))
    await in_passing_thread(load_bleak)
    await keep_trying(pet, _Lookout(pet, settings, recognizer).watch)


class _Lookout:
    def __init__(self, pet: Pet, settings: Settings, recognizer: Recognizer) -> None:
        self._pet, self._settings, self._recognizer = pet, settings, recognizer
        self._presence = Presence(settings.people, settings.misses_until_away, pet.load(set[str]))
        self._greeted: dict[str, float] = {}

    async def watch(self) -> None:
        pet, settings = self._pet, self._settings
        while True:
            changes, arrivals = self._presence.scanned(await self._scan())
            for who, present in changes.items():
                pet.log.info("%s is %s", who, "nearby" if present else "away")
                await pet.emit(PresenceChanged(who, present))
            await self._greet(arrivals)
            if changes:
                await pet.save(sorted(self._presence.last_known_here))
            await self._set_context(self._presence.nearby())
            await pet.set_trouble("")
            await asyncio.sleep(settings.rest_seconds)

    async def _scan(self) -> set[str]:
        """A scan that hangs is left to finish: if cancelled, it would leave BlueZ refusing all later ones."""
        seconds = self._settings.scan_seconds
        scanning = asyncio.create_task(scan(self._settings, self._recognizer, seconds))
        await asyncio.wait([scanning], timeout=seconds + PATIENCE_SECONDS)
        if not scanning.done() or scanning.exception():
            await self._set_context([])
        if not scanning.done():
            await self._pet.set_trouble(" ".join(STUCK))
        return await scanning

    async def _greet(self, arrivals: list[str]) -> None:
        """A tag at the edge of the range comes and goes all day, and is not greeted each time."""
        pet, now = self._pet, asyncio.get_running_loop().time()
        due = [who for who in arrivals if self._greeted.get(who, now) <= now]
        self._greeted |= dict.fromkeys(due, now + _SECONDS_BETWEEN_GREETINGS)
        if due and self._settings.greet:
            await pet.nudge(face="excited")
            greeting = _GREETINGS[pet.now().toordinal() % len(_GREETINGS)]
            await pet.tell(greeting.format(" and ".join(due)), stale_after=300, casual=True)

    async def _set_context(self, nearby: list[str]) -> None:
        line = f"Near you now: {', '.join(nearby)}." if nearby else ""
        await self._pet.set_context(line[:_LONGEST_CONTEXT])
