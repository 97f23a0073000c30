"""The names that `shelldon_contracts` exports."""

from msgspec import Meta

from .bodies.brain import Completion, Job
from .bodies.chat import (
    MAX_ATTACHMENT_BYTES,
    Activity,
    Attachment,
    Choice,
    Delivered,
    Draft,
    Face,
    InboundMessage,
    OutboundMessage,
    Outcome,
    Person,
    Receipt,
)
from .bodies.display import Bar, Picture, Region, StateSnapshot
from .bodies.events import (
    BatteryChanged,
    ButtonAction,
    ButtonPressed,
    DreamEnded,
    Event,
    EventKind,
    MessageAnswered,
    MoodChanged,
    PresenceChanged,
    ReminderFired,
    SceneHappened,
    SensorReading,
    Signal,
    ToolUsed,
)
from .bodies.link import CommandInfo, Hello, Welcome
from .bodies.scenes import Happening, SceneEvent
from .bodies.turns import Result
from .bus.client import Bus
from .bus.envelope import SCHEMA_VERSION, Actor, Envelope, MsgKind
from .bus.framing import ProtocolError
from .bus.routing import ROUTING_TABLE
from .docstrings import drop_docstrings
from .errors import OwnerError
from .findings import Finding
from .home import Home
from .plugin.allowance import Allowance
from .plugin.hooks import Behavior, Command, hookimpl
from .plugin.manifest import Manifest, NeedsSetup
from .plugin.panel import Care, Panel
from .plugin.pet import Pet
from .plugin.scenarios import Agent, AgentMemory, AgentSchedule, Caps, CodedScenario, Feeling, Scenario, Stage
from .plugin.setup import Setup
from .plugin.tools import Tool
from .plugin.validation import gpio_number
from .transport.api import (
    Capabilities,
    Inbox,
    Incoming,
    Outgoing,
    RoomClosed,
    ServiceTrouble,
    Transport,
    TransportSettings,
)

__all__ = [
    "MAX_ATTACHMENT_BYTES",
    "ROUTING_TABLE",
    "SCHEMA_VERSION",
    "Activity",
    "Actor",
    "Agent",
    "AgentMemory",
    "AgentSchedule",
    "Allowance",
    "Attachment",
    "Bar",
    "BatteryChanged",
    "Behavior",
    "Bus",
    "ButtonAction",
    "ButtonPressed",
    "Capabilities",
    "Caps",
    "Care",
    "Choice",
    "CodedScenario",
    "Command",
    "CommandInfo",
    "Completion",
    "Delivered",
    "Draft",
    "DreamEnded",
    "Envelope",
    "Event",
    "EventKind",
    "Face",
    "Feeling",
    "Finding",
    "Happening",
    "Hello",
    "Home",
    "InboundMessage",
    "Inbox",
    "Incoming",
    "Job",
    "Manifest",
    "MessageAnswered",
    "Meta",
    "MoodChanged",
    "MsgKind",
    "NeedsSetup",
    "OutboundMessage",
    "Outcome",
    "Outgoing",
    "OwnerError",
    "Panel",
    "Person",
    "Pet",
    "Picture",
    "PresenceChanged",
    "ProtocolError",
    "Receipt",
    "Region",
    "ReminderFired",
    "Result",
    "RoomClosed",
    "Scenario",
    "SceneEvent",
    "SceneHappened",
    "SensorReading",
    "ServiceTrouble",
    "Setup",
    "Signal",
    "Stage",
    "StateSnapshot",
    "Tool",
    "ToolUsed",
    "Transport",
    "TransportSettings",
    "Welcome",
    "drop_docstrings",
    "gpio_number",
    "hookimpl",
]
