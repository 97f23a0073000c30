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


async def play_out(
    scene: Scene, cast: Cast, on_pause: Callable[[Scene], None], on_trouble: Callable[[str], None]
) -> None:
    """Trouble gives the ticks up, but does not pause: a running scene tries again when its time comes."""

    def pause(reason: str, cap: str = "") -> None:
        with scene.changing(synced=True):
            scene.halt("paused", reason, cap)
            on_pause(scene)

    def give_up(trouble: str) -> None:
        on_trouble(trouble)
        with scene.changing() as progress:
            progress.owed = 0

    conductor = Conductor(scene, cast)
    try:
        while scene.progress.owed:
            with suppress(Interrupted):
                await conductor.step()
            await asyncio.sleep(0)  # A tick in which nobody acts awaits nothing else.
    except CapTripped as tripped:
        pause(str(tripped), tripped.cap)
    except NoModel as outage:
        message = outage.failure.message
        if outage.failure.cause is Cause.CAPPED:
            pause(message, "daily_cap")
        else:
            give_up(message.replace(" I will keep trying.", ""))
    except StorageError:
        raise
    except OwnerError as error:
        give_up(str(error))
    except Exception:  # It would come back with every restart, and take the pet with it.
        log.exception("the scene %s failed", scene.name)
        pause("Something went wrong in it. `shelldon logs` has the details.")
