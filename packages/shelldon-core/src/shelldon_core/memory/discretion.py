"""Telling whether words may be shown where the vault may not."""

from shelldon_contracts.home import Home
from shelldon_contracts.memory.words import terms

from .lines import read_note
from .secrets import codes_in, looks_sensitive
from .vault import Vault


class Discretion:
    """Knows the vault as it was when this was made. Raises `OwnerError` if that cannot be read."""

    def __init__(self, home: Home) -> None:
        notes = [read_note(*entry)[0] for entry in Vault(home).lines()]
        telltales = (each for note in notes for each in (terms(note), *codes_in(note, secret=True)) if each)
        self._telltales = [f" {' '.join(each)} " for each in telltales]

    def objects_to(self, text: str) -> bool:
        """It looks like a secret, or holds a note of the vault's or a code from one."""
        spoken = f" {' '.join(terms(text))} " if self._telltales else ""
        return looks_sensitive(text) or any(each in spoken for each in self._telltales)
