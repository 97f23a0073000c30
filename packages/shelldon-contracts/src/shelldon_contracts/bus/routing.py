"""Where each kind goes, and who may send it."""

from collections.abc import Mapping
from types import MappingProxyType

from .envelope import Actor, AnyBody, Envelope, MsgKind, kind_of, new_id

TERMINAL_CHANNEL = "terminal"
FORK_SERVER_CHANNEL = "fork-server"

_CORE, _BROKER, _WORKER, _CHAT = Actor.CORE, Actor.BROKER, Actor.WORKER, Actor.CHAT_TRANSPORT

# kind: (destination, senders)
_ROUTES: dict[MsgKind, tuple[Actor | None, set[Actor]]] = {
    MsgKind.HELLO: (_CORE, set(Actor) - {_CORE}),
    MsgKind.REFUSED: (None, {_CORE}),
    MsgKind.WELCOME: (_CHAT, {_CORE}),
    MsgKind.QUERY: (_CORE, {Actor.CONTROL}),
    MsgKind.ANSWER: (Actor.CONTROL, {_CORE}),
    MsgKind.INBOUND_MESSAGE: (_CORE, {_CHAT}),
    MsgKind.RECEIPT: (_CHAT, {_CORE}),
    MsgKind.OUTBOUND_MESSAGE: (_CHAT, {_CORE}),
    MsgKind.DELIVERED: (_CORE, {_CHAT}),
    MsgKind.DRAFT: (_CHAT, {_CORE}),
    MsgKind.ACTIVITY: (_CHAT, {_CORE}),
    MsgKind.FACE: (_CHAT, {_CORE}),
    MsgKind.TURN: (_WORKER, {_CORE}),
    MsgKind.RESULT: (_CORE, {_WORKER}),
    MsgKind.CLOSE_TURN: (_WORKER, {_CORE}),
    MsgKind.WORKER_ENDED: (_CORE, {_WORKER}),
    MsgKind.BROKER_SETTINGS: (_BROKER, {_CORE}),
    MsgKind.JOB: (_BROKER, {_WORKER}),
    MsgKind.CANCEL_JOB: (_BROKER, {_CORE}),
    MsgKind.DELTA: (_CORE, {_BROKER}),
    MsgKind.PROGRESS: (_CORE, {_BROKER}),
    MsgKind.COMPLETION: (_WORKER, {_BROKER}),
    MsgKind.RESERVE: (_CORE, {_BROKER}),
    MsgKind.GRANT: (_BROKER, {_CORE}),
    MsgKind.SETTLE: (_CORE, {_BROKER}),
    MsgKind.BRAIN_HEALTH: (_CORE, {_BROKER}),
    MsgKind.TOOL_REQUEST: (_CORE, {_WORKER}),
    MsgKind.TOOL_RESULT: (_WORKER, {_CORE, _BROKER}),
    MsgKind.TOOL_ORDER: (_BROKER, {_CORE}),
    MsgKind.RUN_TOOL: (_CORE, {_BROKER}),
    MsgKind.TOOL_SETTINGS: (_BROKER, {_CORE}),
    MsgKind.TOOL_CATALOG: (_CORE, {_BROKER}),
    MsgKind.STATE_SNAPSHOT: (Actor.DISPLAY, {_CORE}),
    MsgKind.DISPLAY_PLAN: (Actor.DISPLAY, {_CORE}),
    MsgKind.FRAME: (_CORE, {Actor.DISPLAY}),
    MsgKind.HOST_PLAN: (Actor.PLUGIN_HOST, {_CORE}),
    MsgKind.PLUGIN_CALL: (Actor.PLUGIN_HOST, {_CORE}),
    MsgKind.PLUGIN_ACTION: (_CORE, {Actor.PLUGIN_HOST}),
    MsgKind.ROOM_OPEN: (_CORE, {_CHAT}),
    MsgKind.EVENT: (None, {_CORE}),
}

ROUTING_TABLE: Mapping[MsgKind, Actor | None] = MappingProxyType({k: r[0] for k, r in _ROUTES.items()})


def may_send(actor: Actor, kind: MsgKind) -> bool:
    return actor in _ROUTES[kind][1]


def seal(src: Actor, body: AnyBody, turn_id: str | None = None) -> Envelope:
    """Put a body in an envelope, addressed by the routing table."""
    kind = kind_of(body)
    return Envelope(new_id(), kind, src, ROUTING_TABLE[kind], body, turn_id=turn_id)
