"""The names that `shelldon_contracts` exports."""

from .bodies.brain import Completion, Job
from .bodies.chat import (
    Activity,
    Delivered,
    Draft,
    Face,
    InboundMessage,
    OutboundMessage,
    Outcome,
    Person,
    Receipt,
)
from .bodies.link import Hello, Welcome
from .bodies.turns import Result
from .bus.client import Bus
from .bus.envelope import SCHEMA_VERSION, Actor, Envelope, MsgKind
from .bus.framing import ProtocolError
from .bus.routing import ROUTING_TABLE
from .errors import OwnerError
from .home import Home

__all__ = [
    "ROUTING_TABLE",
    "SCHEMA_VERSION",
    "Activity",
    "Actor",
    "Bus",
    "Completion",
    "Delivered",
    "Draft",
    "Envelope",
    "Face",
    "Hello",
    "Home",
    "InboundMessage",
    "Job",
    "MsgKind",
    "OutboundMessage",
    "Outcome",
    "OwnerError",
    "Person",
    "ProtocolError",
    "Receipt",
    "Result",
    "Welcome",
]
