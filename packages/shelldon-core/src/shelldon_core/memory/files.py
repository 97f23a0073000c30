"""The Markdown files in `memory/`, which the owner may be editing at this very moment."""

import os
from collections.abc import Callable
from pathlib import Path

from shelldon_contracts.files import read_text, write_atomically
from shelldon_contracts.home import Home

PERSONA, INSTRUCTIONS = "persona.md", "instructions.md"
ABOUT, SUMMARY, DIARY = "about.md", "summary.md", "diary.md"
PEOPLE, EPISODES = "people.md", "episodes.md"
DOCUMENTS = (PERSONA, INSTRUCTIONS, ABOUT, SUMMARY, DIARY)
"""Read whole. Every other Markdown file is a list of notes."""

MAX_DOCUMENT_BYTES = 32 * 1024
MAX_NOTE_FILES = 500


def stamp(path: Path) -> str:
    """Changes whenever the file does. Empty for a missing file."""
    try:
        facts = path.stat()
    except OSError:
        return ""
    return f"{facts.st_ino} {facts.st_size} {facts.st_mtime_ns} {facts.st_ctime_ns}"


def leads_into_vault(home: Home, path: Path) -> bool:
    return path.resolve().is_relative_to(home.vault.resolve())


def note_files(home: Home) -> dict[str, str]:
    """Each list of notes, by its name within `memory/`, with its stamp."""
    found = {}
    for folder, subfolders, names in os.walk(home.memory):
        subfolders[:] = [name for name in subfolders if not name.startswith(".")]
        for name in names:
            path = Path(folder, name)
            if name.lower().endswith(".md") and name[0] not in ".~" and name.isprintable():
                relative = str(path)[len(str(home.memory)) + 1 :]
                if relative not in DOCUMENTS and not (path.is_symlink() and leads_into_vault(home, path)):
                    found[relative] = stamp(path)
    return found


def change_file(path: Path, change: Callable[[str], str]) -> None:
    """If the owner saves between the read and the write, start again from their version."""
    path.parent.mkdir(parents=True, exist_ok=True)
    while True:
        before, text = stamp(path), read_text(path)
        changed = change(text)
        if changed == text or write_atomically(path, changed.encode(), lambda: stamp(path) == before):  # noqa: B023
            return
