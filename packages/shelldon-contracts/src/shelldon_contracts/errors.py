"""The one error that is meant for people."""


class OwnerError(Exception):
    """Names a cause and the next step. It is shown as it is, with no traceback."""
