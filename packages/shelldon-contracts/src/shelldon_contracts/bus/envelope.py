"""The one message type of the bus."""

import os
from enum import StrEnum
from typing import TypeAlias

from msgspec import Struct

from ..bodies import brain, chat, display, events, link, plugins, tools, turns

SCHEMA_VERSION = 1


class Actor(StrEnum):
    CORE = "core"
    BROKER = "broker"
    WORKER = "worker"
    CHAT_TRANSPORT = "chat-transport"
    DISPLAY = "display"
    PLUGIN_HOST = "plugin-host"
    CONTROL = "control"


class MsgKind(StrEnum):
    HELLO = "hello"
    WELCOME = "welcome"
    REFUSED = "refused"
    QUERY = "query"
    ANSWER = "answer"
    INBOUND_MESSAGE = "inbound-message"
    RECEIPT = "receipt"
    OUTBOUND_MESSAGE = "outbound-message"
    DELIVERED = "delivered"
    DRAFT = "draft"
    ACTIVITY = "activity"
    FACE = "face"
    TURN = "turn"
    RESULT = "result"
    CLOSE_TURN = "close-turn"
    WORKER_ENDED = "worker-ended"
    BROKER_SETTINGS = "broker-settings"
    JOB = "job"
    CANCEL_JOB = "cancel-job"
    DELTA = "delta"
    PROGRESS = "progress"
    COMPLETION = "completion"
    RESERVE = "reserve"
    GRANT = "grant"
    SETTLE = "settle"
    BRAIN_HEALTH = "brain-health"
    TOOL_REQUEST = "tool-request"
    TOOL_RESULT = "tool-result"
    TOOL_ORDER = "tool-order"
    RUN_TOOL = "run-tool"
    TOOL_SETTINGS = "tool-settings"
    TOOL_CATALOG = "tool-catalog"
    STATE_SNAPSHOT = "state-snapshot"
    DISPLAY_PLAN = "display-plan"
    FRAME = "frame"
    HOST_PLAN = "host-plan"
    PLUGIN_CALL = "plugin-call"
    PLUGIN_ACTION = "plugin-action"
    ROOM_OPEN = "room-open"
    EVENT = "event"


AnyBody: TypeAlias = (
    link.Hello
    | link.Welcome
    | link.Refused
    | link.Query
    | link.Answer
    | chat.InboundMessage
    | chat.Receipt
    | chat.OutboundMessage
    | chat.Delivered
    | chat.Draft
    | chat.Activity
    | chat.Face
    | turns.Turn
    | turns.Result
    | turns.CloseTurn
    | turns.WorkerEnded
    | turns.CancelJob
    | brain.BrokerSettings
    | brain.Job
    | brain.Delta
    | brain.Progress
    | brain.Completion
    | brain.Reserve
    | brain.Grant
    | brain.Settle
    | brain.BrainHealth
    | tools.ToolRequest
    | tools.ToolResult
    | tools.ToolOrder
    | tools.RunTool
    | tools.ToolSettings
    | tools.ToolCatalog
    | display.StateSnapshot
    | display.DisplayPlan
    | display.Frame
    | plugins.HostPlan
    | plugins.PluginCall
    | plugins.PluginAction
    | chat.RoomOpen
    | events.Event
)


def kind_of(body: AnyBody) -> MsgKind:
    return MsgKind(str(body.__struct_config__.tag))


def new_id() -> str:
    return os.urandom(8).hex()


class Envelope(Struct, frozen=True, forbid_unknown_fields=True):
    id: str
    kind: MsgKind
    src: Actor
    dst: Actor | None
    """None is a broadcast."""
    body: AnyBody
    v: int = SCHEMA_VERSION
    turn_id: str | None = None

    def __post_init__(self) -> None:
        if self.kind != self.body.__struct_config__.tag:
            raise ValueError(f"kind '{self.kind}' disagrees with its '{kind_of(self.body)}' body")
