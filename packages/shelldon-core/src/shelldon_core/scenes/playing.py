"""Playing the ticks that a scene is owed, and what becomes of it when they cannot be played."""

import asyncio
import logging
from collections.abc import Callable
from contextlib import suppress

from shelldon_contracts.bodies.brain import Cause
from shelldon_contracts.errors import OwnerError

from ..store.database import StorageError
from .conductor import Cast, Conductor
from .governor import CapTripped
from .scene import Scene
from .troupe import Interrupted, NoModel

log = logging.getLogger("shelldon")


async def play_out(scene: Scene, cast: Cast, on_pause: Callable[[Scene], None]) -> str:
    """Returns why the ticks were given up, if they were. A running scene tries again when its time comes."""

    def pause(reason: str, cap: str = "") -> str:
        with scene.changing(synced=True):
            scene.halt("paused", reason, cap)
            on_pause(scene)
        return ""

    def give_up(trouble: str) -> str:
        with scene.changing() as progress:
            progress.owed = 0
        return trouble

    conductor = Conductor(scene, cast)
    try:
        while scene.progress.owed:
            with suppress(Interrupted):
                await conductor.step()
            await asyncio.sleep(0)  # A tick in which nobody acts awaits nothing else.
    except CapTripped as tripped:
        return pause(str(tripped), tripped.cap)
    except NoModel as outage:
        message = outage.failure.message
        if outage.failure.cause is Cause.CAPPED:
            return pause(message, "daily_cap")
        return give_up(message.replace(" I will keep trying.", ""))
    except StorageError:
        raise
    except OwnerError as error:
        return give_up(str(error))
    except Exception:  # It would come back with every restart, and take the pet with it.
        log.exception("the scene %s failed", scene.name)
        return pause("Something went wrong in it. `shelldon logs` has the details.")
    return ""
