"""Telling a file that was cut short from one that was edited."""

from collections.abc import Sequence

_LINES_WORTH_A_WARNING = 3


def describe_loss(old: Sequence[str], new: Sequence[str], text: str) -> str:
    """From the file's lines before and after, and its text now. Empty if it looks like an ordinary edit."""
    old, new = list(filter(None, old)), list(filter(None, new))
    if old and not new:
        return "has lost all that it held"
    if len(old) - len(new) >= _LINES_WORTH_A_WARNING:
        return f"has lost {len(old) - len(new)} of its {len(old)} lines"
    last = text.rstrip("\0").rpartition("\n")[2].strip()
    if last and any(line.strip().startswith(last) for line in set(old) - set(new)):
        return "now ends in the middle of a line"
    return ""
