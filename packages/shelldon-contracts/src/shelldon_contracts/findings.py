"""What `shelldon doctor` reports."""

from msgspec import Struct


class Finding(Struct, frozen=True):
    """One check. It has failed if there is a `fix`."""

    subject: str
    found: str
    fix: str = ""
