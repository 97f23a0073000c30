"""Browsing and editing memory. An edit names only the lines that it changes, so it loses no other edit."""

from typing import Annotated, Any, Literal

from msgspec import Meta

from shelldon_contracts.bodies.ops import MAX_FACT_CHARS
from shelldon_contracts.errors import OwnerError
from shelldon_contracts.memory.notes import notes_by_id
from shelldon_contracts.memory.ranking import any_of, matches
from shelldon_contracts.memory.words import content_terms, terms, word_forms
from shelldon_contracts.text import shorten

from ..daemon.core import Core
from ..memory.changes import find_changes
from ..memory.files import DIARY, MAX_DOCUMENT_BYTES
from ..memory.index import index_new_messages
from ..memory.keeper import Keeper
from ..memory.lines import Edit, bullet, document_lines, note_lines, read_note
from ..memory.rewriting import COMMENT
from ..memory.secrets import looks_sensitive
from ..turns.ops import Occasion
from .discreetly import HIDDEN

_AUTHOR = "you"
_CHANGES, _MESSAGES, _MESSAGE_CHARS, _WORDS = 100, 20, 600, 16
_Id = Annotated[int, Meta(ge=0, le=2**62)]
_Limit = Annotated[int, Meta(ge=1, le=1000)]
_Document = Literal["persona.md", "instructions.md", "about.md", "summary.md"]
_Text = Annotated[str, Meta(max_length=2 * MAX_DOCUMENT_BYTES)]


class Memory:
    def __init__(self, core: Core) -> None:
        self._core = core
        self._db = core.db

    def _keeper(self) -> Keeper:
        return Keeper(self._core, Occasion(_AUTHOR))

    def search(self, words: _Text = "", limit: _Limit = 50) -> dict[str, Any]:
        """The newest notes and messages with all of the words. With no words, the newest notes."""
        self._core.notebook.catch_up()
        db, messages = self._db.connection, []
        if wanted := (content_terms(words) or terms(words))[:_WORDS]:
            index_new_messages(self._db)
            query = " AND ".join(any_of(word_forms(word)) for word in wanted)
            ids = matches(db, "note_index", query)
            messages = [
                {"by_pet": bool(by_pet), "text": shorten(text, _MESSAGE_CHARS), "time": time}
                for each in matches(db, "message_index", query, _MESSAGES)
                for by_pet, text, time in db.execute(
                    "SELECT by_pet, text, time FROM messages WHERE id = ? AND scope = ''", (each,)
                )
            ]
            total = len(ids)
        else:
            ids = [row[0] for row in db.execute("SELECT id FROM notes ORDER BY id DESC LIMIT ?", (limit,))]
            total = self._db.value("SELECT count(*) FROM notes")
        notes = [
            {
                "id": note.id,
                "file": note.file,
                "section": note.section,
                "text": read_note("", note.line)[0],
                "date": note.date,
            }
            for note in notes_by_id(db, ids[:limit])
        ]
        return {"notes": notes, "total": total, "messages": messages}

    def reword(self, note_id: _Id, text: _Text) -> str:
        """A note that has changed meanwhile has another number."""
        core = self._core
        core.notebook.catch_up()
        if not (found := notes_by_id(self._db.connection, [note_id])):
            raise OwnerError("That note has been changed or removed meanwhile. Look for it again.")
        if not terms(text) or len(text) > 2 * MAX_FACT_CHARS or HIDDEN in text:
            raise OwnerError(f"A note needs some words, in up to {2 * MAX_FACT_CHARS} characters.")
        note = found[0]
        start, _, date = bullet(text, note.date or f"{core.local_now():%F}").rpartition(" ")
        line = " ".join([start, *(each for each in COMMENT.findall(note.line) if each.endswith("-->")), date])
        with self._db.transaction():
            if looks_sensitive(text):
                return self._keeper().remember(text, replaces=[note.id])
            if line != note.line:
                core.notebook.inherit_origins(note.line, line)
                summary = f"reworded: {read_note('', line)[0]}, in place of: {shorten(note.text, 200)}"
                self._keeper().change(summary, [Edit(note.file, (note.line,), (line,), note.section)])
        return "Saved."

    def document(self, name: _Document) -> str:
        return self._core.notebook.document(name)

    def rewrite(self, name: _Document, seen: _Text, text: _Text) -> str:
        """Comments, hidden lines and whatever has been added since `seen` stay."""
        now = self.document(name)
        old, new = document_lines(seen), document_lines(text)
        if any(looks_sensitive(line) for line in set(new) - set(old)):
            raise OwnerError("That holds a secret, and every prompt has this file. Keep it with /vault.")
        path = self._core.home.memory / name
        growth = len(text.encode()) - len(seen.encode())
        if growth + max(path.stat().st_size if path.exists() else 0, len(now)) >= MAX_DOCUMENT_BYTES:
            raise OwnerError(f"{name} may have {MAX_DOCUMENT_BYTES // 1024} KB. Make it shorter.")
        if old != new:
            with self._db.transaction():
                self._keeper().change(f"rewrote {name}", [Edit(name, old, new, section=None)])
        return self.document(name)

    def diary(self) -> list[dict[str, str]]:
        lines = note_lines(self._core.notebook.document(DIARY), DIARY)
        return [dict(zip(("text", "date"), read_note(*line), strict=True)) for line in lines][::-1]

    def changes(self) -> list[dict[str, Any]]:
        self._core.notebook.catch_up()
        return [
            {
                "id": change.id,
                "time": change.time,
                "author": change.author,
                "summary": shorten(change.summary, _MESSAGE_CHARS),
                "undone": bool(change.undone),
                "undoable": bool(change.edits) and not (change.undone or change.vault_mark),
            }
            for change in find_changes(self._db, limit=_CHANGES)
        ]

    def undo(self, change_id: _Id) -> str:
        self._core.notebook.catch_up()
        if any(change.vault_mark for change in find_changes(self._db, "id = ?", change_id)):
            raise OwnerError(f"That would open the vault. Run: shelldon memory undo {change_id}")
        with self._db.transaction():
            return self._keeper().undo(change_id)


def install(core: Core) -> None:
    memory = Memory(core)
    for name in ("search", "reword", "document", "rewrite", "diary", "changes", "undo"):
        core.queries.add(f"dashboard-{name}", getattr(memory, name))
