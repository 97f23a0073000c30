"""A tool call, from the worker to where it runs and back."""

from .base import Body
from .brain import ToolCall
from .ops import Op


class ToolRequest(Body, frozen=True, tag="tool-request"):
    call: ToolCall
    op: Op


class ToolResult(Body, frozen=True, tag="tool-result"):
    call_id: str
    text: str
    is_error: bool = False
