"""Valence, arousal and energy: a plain state machine with the time passed in."""

import math

from msgspec import Struct

_HOUR = 3600
_VALENCE_HOURS, _AROUSAL_HOURS, _ENERGY_HOURS = 3.0, 0.75, 1.5
"""How long each takes to get most of the way to where the hour and the company pull it."""
_ROUSED_SECONDS = 15 * 60
_WAKING_SECONDS = 30 * 60


class Surroundings(Struct, frozen=True):
    hours_to_night: float
    """0 during the night."""
    hours_since_night: float
    seconds_alone: float
    low_battery: bool = False

    @property
    def night(self) -> bool:
        return self.hours_to_night == 0


class Mood(Struct):
    valence: float = 0.3
    """From -1, miserable, to 1."""
    arousal: float = 0.4
    energy: float = 0.8
    at: float = 0.0

    def drift(self, now: float, around: Surroundings) -> None:
        hours = min(max(now - self.at, 0) / _HOUR, 24) if self.at else 0
        self.at = now
        neglect = min(max(around.seconds_alone / _HOUR - 6, 0) / 60, 1)
        lively_morning = not around.night and around.hours_since_night < 4
        energy = 0.1 if around.night else min(0.9, 0.15 * around.hours_to_night)
        arousal = (
            0.05
            if around.night
            else 0.5
            if lively_morning
            else 0.3 - 0.2 * (around.seconds_alone > 3 * _HOUR)
        )
        self.valence = _towards(self.valence, 0.3 - neglect, hours / _VALENCE_HOURS)
        self.arousal = _towards(self.arousal, arousal, hours / _AROUSAL_HOURS)
        self.energy = _towards(
            self.energy, min(energy, 0.2) if around.low_battery else energy, hours / _ENERGY_HOURS
        )

    def nudge(self, valence: float = 0, arousal: float = 0, energy: float = 0) -> None:
        self.valence = min(max(self.valence + valence, -1), 1)
        self.arousal = min(max(self.arousal + arousal, 0), 1)
        self.energy = min(max(self.energy + energy, 0), 1)

    def distance(self, other: "Mood") -> float:
        return math.dist(
            (self.valence, self.arousal, self.energy), (other.valence, other.arousal, other.energy)
        )

    def expression(self, around: Surroundings) -> str:
        """The face at rest."""
        roused = around.seconds_alone < _ROUSED_SECONDS
        rules = {
            "asleep": around.night and not roused,
            "sleepy": around.night,
            "waking": around.hours_since_night * _HOUR < _WAKING_SECONDS and not roused,
            "tired": around.low_battery or (self.energy < 0.4 and around.hours_to_night < 3),
            "sad": self.valence < -0.5,
            "lonely": self.valence < -0.1,
            "excited": self.valence > 0.5 and self.arousal > 0.75,
            "happy": self.valence > 0.5,
            "curious": self.arousal > 0.45,
            "bored": self.arousal < 0.18,
        }
        return next((name for name, holds in rules.items() if holds), "content")


RESTING = (
    "asleep",
    "sleepy",
    "waking",
    "tired",
    "sad",
    "lonely",
    "excited",
    "happy",
    "curious",
    "bored",
    "content",
)


def _towards(value: float, target: float, spans: float) -> float:
    return target + (value - target) * math.exp(-spans)
