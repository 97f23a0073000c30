"""A tool call, from the worker through the broker to where it runs, and back."""

from typing import Annotated

from msgspec import Meta

from .base import Body, Record
from .brain import Reach, ToolCall, ToolSpec
from .ops import Op

PROPOSE_TOOL = "propose_tool"
READ_VAULT = "read_vault"
BUILT_IN_TOOLS = ("read_file", "write_file", "run_python", "run_shell", "fetch_url", READ_VAULT, PROPOSE_TOOL)
MAX_RESULT_CHARS = 16_000


class ToolRequest(Body, frozen=True, tag="tool-request"):
    call: ToolCall
    op: Op | None = None
    """The call's meaning, if it is one of core's ops."""


class ToolOrder(Body, frozen=True, tag="tool-order"):
    """Core passes a request to the broker, with what only core knows."""

    call: ToolCall
    op: Op | None
    reach: Reach
    approved: bool = False
    """The owner has said yes to this very call."""
    confidential: bool = False
    """The turn has seen something of the vault."""


class RunTool(Body, frozen=True, tag="run-tool"):
    """The broker has authorised a call that runs in core or in a plugin."""

    call: ToolCall
    op: Op | None = None


class ToolResult(Body, frozen=True, tag="tool-result"):
    call_id: str
    text: str
    is_error: bool = False
    question: str = ""
    """The call has not run: the broker wants the owner to be shown this first."""
    broke: bool = False
    """The tool itself failed, rather than the way in which it was called."""


class OwnTool(Record, frozen=True):
    """Written by the model and approved by the owner."""

    name: str
    code: str


class McpServer(Record, frozen=True):
    """An `[mcp.NAME]` table. It names secrets and never holds them."""

    command: str = ""
    args: tuple[str, ...] = ()
    env: dict[str, str] = {}
    secrets: tuple[str, ...] = ()
    url: str = ""
    token: str = ""
    free: tuple[str, ...] = ()
    idle_seconds: Annotated[float, Meta(gt=0, le=86_400)] = 120.0
    timeout_seconds: Annotated[float, Meta(gt=0, le=3600)] = 60.0


class McpListing(Record, frozen=True):
    """What a server offered when it last ran, so that it need not run to be offered."""

    server: McpServer
    tools: tuple[ToolSpec, ...]


class PluginTool(Record, frozen=True):
    plugin: str
    spec: ToolSpec
    gated: bool


class ToolSettings(Body, frozen=True, tag="tool-settings"):
    """To the broker, when it connects and whenever any of this changes."""

    always: tuple[str, ...] = ()
    disabled: tuple[str, ...] = ()
    allowed_hosts: tuple[str, ...] = ()
    own: tuple[OwnTool, ...] = ()
    plugin_tools: tuple[PluginTool, ...] = ()
    mcp: dict[str, McpServer] = {}
    listings: dict[str, McpListing] = {}


class ToolInfo(Record, frozen=True):
    name: str
    origin: str
    gated: bool
    description: str


class ToolCatalog(Body, frozen=True, tag="tool-catalog"):
    """What the broker offers, sent whenever that changes."""

    tools: tuple[ToolInfo, ...] = ()
    listings: dict[str, McpListing] = {}
    problems: dict[str, str] = {}
