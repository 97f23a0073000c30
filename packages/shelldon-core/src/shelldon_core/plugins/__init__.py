"""Core's side of plugins. It knows them only as data: `survey/` and `host/` do the importing."""

SHARED_HOST = "plugin-host"


def channel_of(role: str) -> str:
    """Each host has a socket of its own."""
    return "" if role == SHARED_HOST else role.replace(" ", ".")
