"""The vault: sensitive notes, in a file that no prompt, index or log holds."""

import re
from pathlib import Path

from shelldon_contracts.bus.envelope import new_id
from shelldon_contracts.files import read_text
from shelldon_contracts.home import Home

from .files import change_file
from .lines import Edit, apply_edit, note_lines, read_note

_MARK = re.compile(r"<!-- (\w+) -->")
_NOTES = Path("notes.md")
"""Kept, since pathlib interns names: one that comes and goes each turn makes that table grow by 1 MB."""


class Vault:
    def __init__(self, home: Home) -> None:
        self._path = home.vault / _NOTES

    def lines(self) -> list[tuple[str, str]]:
        return list(note_lines(read_text(self._path), ""))

    def keep(self, text: str, date: str) -> str:
        """Returns a mark by which the line can be found again. Keeping the same text twice adds nothing."""
        for section, line in self.lines():
            if read_note(section, line)[0] == text and (marked := _MARK.search(line)):
                return marked[1]
        mark = new_id()
        self._edit(Edit("", new=(f"- {text} <!-- {mark} --> ({date})",)))
        return mark

    def find(self, mark: str) -> tuple[str, str] | None:
        return next((entry for entry in self.lines() if f"<!-- {mark} -->" in entry[1]), None)

    def remove(self, section: str, line: str) -> None:
        self._edit(Edit("", old=(line,), section=section))

    def _edit(self, edit: Edit) -> None:
        change_file(self._path, lambda text: apply_edit(text, edit))
