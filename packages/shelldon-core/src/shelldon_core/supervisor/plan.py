"""What the launcher hands to the supervisor."""

from msgspec import Struct


class Plan(Struct, frozen=True):
    settings_descriptor: int
    actors: dict[str, str]
    """Role to `module:function`, for each actor but core."""
    transient: bool
    """Started for a terminal, and so ending with the last one."""
    safe_mode: bool = False
