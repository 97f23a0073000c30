"""The mood as it lives in core: moved by events and the hour, and checkpointed when it has changed."""

from contextlib import suppress
from copy import copy
from typing import TYPE_CHECKING, Any

from shelldon_contracts.bodies import events

from ..store.database import StorageError
from .budget import quiet_edges
from .cadence import Every
from .mood import Mood, Surroundings

if TYPE_CHECKING:
    from ..daemon.core import Core

HEARTBEAT_SECONDS = 300
_WORTH_A_CHECKPOINT = 0.2
_LOW_BATTERY_PERCENT = 20
_USUAL_NIGHT = "22:00-08:00"
_MOOD = "mood"
# Valence, arousal and energy.
_NUDGES: dict[type[events.EventData], tuple[float, float, float]] = {
    events.MessageAnswered: (0.06, 0.08, -0.005),
    events.ToolUsed: (0.01, 0.03, -0.005),
    events.ButtonPressed: (0.1, 0.1, 0),
    events.DreamEnded: (0.05, 0, 0.1),
    events.ReminderFired: (0, 0.1, 0),
}


class Reflexes:
    def __init__(self, core: "Core") -> None:
        self.resting = ""
        self._core = core
        self._mood = core.state.get(_MOOD, Mood, Mood())
        self._saved = copy(self._mood)
        self._low_battery = False
        self._born = core.now()
        for kind, amounts in _NUDGES.items():
            core.events.on(kind, lambda _, amounts=amounts: self.nudge(*amounts))  # type: ignore[misc]
        core.events.on(
            events.PresenceChanged, lambda change: self.nudge(0.2 * change.present, 0.3 * change.present)
        )
        core.events.on(events.BatteryChanged, self.on_battery)
        core.scheduler.add_reflex("heartbeat", Every(HEARTBEAT_SECONDS), self._heartbeat)
        core.turn_context.append(lambda _: [f"You feel {self.settle().replace('asleep', 'sleepy')}."])
        core.on_stop.append(lambda: self._checkpoint(0.001))
        core.status_parts["mood"] = self._report

    def nudge(self, valence: float = 0, arousal: float = 0, energy: float = 0) -> None:
        self._mood.drift(self._core.now(), self._surroundings())
        self._mood.nudge(valence, arousal, energy)
        self.settle()

    def settle(self) -> str:
        """Bring the mood up to the present, and return the resting expression."""
        around, mood = self._surroundings(), self._mood
        mood.drift(self._core.now(), around)
        if (expression := mood.expression(around)) != self.resting:
            self.resting = expression
            self._core.events.emit(events.MoodChanged(expression, mood.valence, mood.arousal, mood.energy))
        return expression

    def _surroundings(self) -> Surroundings:
        now = self._core.local_now()
        hour = now.hour + now.minute / 60
        dusk, dawn = (
            e.hour + e.minute / 60 for e in quiet_edges(self._core.settings.life.quiet_hours or _USUAL_NIGHT)
        )
        night = (hour - dusk) % 24 < (dawn - dusk) % 24
        alone = now.timestamp() - (self._core.owner.last_heard or self._born)
        return Surroundings(
            0 if night else (dusk - hour) % 24 or 24, (hour - dawn) % 24, max(alone, 0), self._low_battery
        )

    def on_battery(self, battery: events.BatteryChanged | None) -> None:
        """None for a level that is no longer known."""
        self._low_battery = bool(
            battery and not battery.plugged_in and battery.percent < _LOW_BATTERY_PERCENT
        )
        self.settle()

    def _heartbeat(self) -> None:
        self.settle()
        self._checkpoint(_WORTH_A_CHECKPOINT)

    def _checkpoint(self, least_change: float) -> None:
        if self._mood.distance(self._saved) >= least_change:
            with suppress(StorageError):
                self._core.state.put(_MOOD, self._mood, synced=False)
                self._saved = copy(self._mood)

    def _report(self) -> dict[str, Any]:
        expression, mood = self.settle(), self._mood
        return {
            "expression": expression,
            "valence": mood.valence,
            "arousal": mood.arousal,
            "energy": mood.energy,
        }
