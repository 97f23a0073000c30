"""Things that happen to the pet, broadcast to whoever subscribed."""

from collections.abc import Container
from enum import StrEnum
from typing import Annotated, Literal, TypeAlias

from msgspec import Meta

from .base import Body, Record

_Label = Annotated[str, Meta(max_length=200)]
ButtonAction: TypeAlias = Literal["pet", "hush", "approve", "deny"]


class EventKind(StrEnum):
    MESSAGE_ANSWERED = "message-answered"
    TOOL_USED = "tool-used"
    DREAM_ENDED = "dream-ended"
    REMINDER_FIRED = "reminder-fired"
    MOOD_CHANGED = "mood-changed"
    SCENE_HAPPENED = "scene-happened"
    BUTTON_PRESSED = "button-pressed"
    PRESENCE_CHANGED = "presence-changed"
    BATTERY_CHANGED = "battery-changed"
    SENSOR_READING = "sensor-reading"
    SIGNAL = "signal"


class _Data(Record, frozen=True, tag_field="type"):
    """Its tag is the value of its `EventKind`."""


class MessageAnswered(_Data, frozen=True, tag="message-answered"):
    channel: str = "terminal"
    by_owner: bool = True


class ToolUsed(_Data, frozen=True, tag="tool-used"):
    name: str


class DreamEnded(_Data, frozen=True, tag="dream-ended"):
    changes: int


class ReminderFired(_Data, frozen=True, tag="reminder-fired"):
    pass


class MoodChanged(_Data, frozen=True, tag="mood-changed"):
    """The resting expression has changed."""

    expression: str
    valence: float
    arousal: float
    energy: float


class SceneHappened(_Data, frozen=True, tag="scene-happened"):
    """One of a scene's cast has said or done something."""

    scene: str
    agent: str
    kind: str
    text: str


class ButtonPressed(_Data, frozen=True, tag="button-pressed"):
    button: _Label
    gesture: _Label = "tap"
    action: ButtonAction | None = None
    """What the owner mapped it to. A yes or no counts only for a question that the panel shows in full."""


class PresenceChanged(_Data, frozen=True, tag="presence-changed"):
    who: _Label
    present: bool


class BatteryChanged(_Data, frozen=True, tag="battery-changed"):
    percent: Annotated[float, Meta(ge=0, le=100)]
    plugged_in: bool


class SensorReading(_Data, frozen=True, tag="sensor-reading"):
    sensor: _Label
    value: float
    unit: _Label = ""


class Signal(_Data, frozen=True, tag="signal"):
    """From one plugin to others, on a topic that their manifests declare, such as "pomodoro.done"."""

    topic: _Label
    data: Annotated[
        dict[_Label, Annotated[str, Meta(max_length=2000)] | int | float | bool | None], Meta(max_length=32)
    ] = {}


EventData: TypeAlias = (
    MessageAnswered
    | ToolUsed
    | DreamEnded
    | ReminderFired
    | MoodChanged
    | SceneHappened
    | ButtonPressed
    | PresenceChanged
    | BatteryChanged
    | SensorReading
    | Signal
)

PETS_OWN_EVENTS = frozenset(
    {
        EventKind.MESSAGE_ANSWERED,
        EventKind.TOOL_USED,
        EventKind.DREAM_ENDED,
        EventKind.REMINDER_FIRED,
        EventKind.MOOD_CHANGED,
        EventKind.SCENE_HAPPENED,
    }
)
"""Only core emits these."""


class Event(Body, frozen=True, tag="event"):
    data: EventData
    seq: int = 0
    """It rises, so that a host that has crashed can tell what it has had."""

    @property
    def kind(self) -> EventKind:
        return EventKind(str(self.data.__struct_config__.tag))

    @property
    def key(self) -> str:
        """How a manifest names it."""
        return self.data.topic if isinstance(self.data, Signal) else self.kind.value

    def is_for(self, subscriptions: Container[str]) -> bool:
        return self.kind in subscriptions or self.key in subscriptions
