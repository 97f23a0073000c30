"""Keeps the Markdown files and their index in step, in both directions.

An edit is committed to the index and to a journal in one transaction, and written to its file straight
after. So it is atomic with the reply that claims it, and a crash in between is made good at the next start.
"""

from collections.abc import Callable, Iterable
from contextlib import suppress
from functools import partial, reduce
from itertools import groupby

import msgspec

from shelldon_contracts.errors import OwnerError
from shelldon_contracts.files import read_text
from shelldon_contracts.home import Home
from shelldon_contracts.memory.notes import LEARNINGS, Note, notes_in
from shelldon_contracts.memory.words import content_terms

from ..daemon.problems import Problems
from ..store.database import Database, StorageError
from ..store.state import State
from .changes import BY_HAND, log_change
from .files import DOCUMENTS, MAX_DOCUMENT_BYTES, MAX_NOTE_FILES, change_file, leads_into_vault, note_files
from .index import index_text, unindex_text
from .lines import Edit, apply_edit, note_lines, read_note, split_lines, without_comments
from .losses import describe_loss

_MAX_REWORDINGS_TRACED = 400


class Notebook:
    def __init__(self, home: Home, db: Database, problems: Problems, now: Callable[[], float]) -> None:
        self.on_loss: Callable[[str], None] = lambda _: None
        self._home = home
        self._db = db
        self._state = State(db)
        self._problems = problems
        self._now = now
        self._unreadable: dict[str, str] = {}

    def document(self, name: str) -> str:
        """With any edit that is not yet written. Empty, with a problem in `status`, if it cannot be read."""
        path = self._home.memory / name
        try:
            if path.is_symlink() and leads_into_vault(self._home, path):
                raise OwnerError(f"{path} leads into the vault, which no prompt may hold.")
            text = read_text(path, MAX_DOCUMENT_BYTES)
        except OwnerError as error:
            self._note_health(name, str(error))
            return ""
        self._note_health(name, "")
        if rows := self._db.execute("SELECT edit FROM journal WHERE file = ? ORDER BY id", name).fetchall():
            return without_comments(reduce(apply_edit, (_decode(row[0]) for row in rows), text))
        with suppress(StorageError):
            self._watch_document(name, text)
        return without_comments(text)

    def _watch_document(self, name: str, text: str) -> None:
        """A copy is kept, by which a loss shows and can be undone."""
        before, shown = self._state.get(_copy_of(name), str, ""), without_comments(text)
        if shown == before:
            return
        old, new = (tuple(map(str.rstrip, split_lines(each))) for each in (before, shown))
        with self._db.transaction(synced=False):
            self._state.put(_copy_of(name), shown)
            if loss := describe_loss(old, new, text):
                log_change(self._db, self._now(), BY_HAND, f"cut {name} short", [Edit(name, old, new, None)])
                self._warn(name, loss)

    def _warn(self, file: str, loss: str) -> None:
        change_id = self._db.value("SELECT max(id) FROM changes")
        self.on_loss(f"memory/{file} {loss}. If that was not you, /undo {change_id} brings it back.")

    def require_readable(self, edits: Iterable[Edit]) -> None:
        for edit in edits:
            if problem := self._unreadable.get(edit.file):
                raise OwnerError(problem)

    def apply(self, edits: list[Edit]) -> None:
        """In the caller's transaction."""
        for edit in edits:
            if edit.file not in DOCUMENTS:
                self._index(edit)
            if edit.file != LEARNINGS:
                self._db.execute(
                    "INSERT INTO journal VALUES (NULL, ?, ?)", edit.file, msgspec.json.encode(edit)
                )
        self._db.after_commit(self.write_journal)

    def write_journal(self) -> None:
        rows = self._db.execute("SELECT file, edit FROM journal ORDER BY file, id").fetchall()
        for file, group in groupby(rows, key=lambda row: row[0]):
            edits = [_decode(row[1]) for row in group]
            try:
                change_file(self._home.memory / file, partial(reduce, apply_edit, edits))
                with self._db.transaction():
                    self._db.execute("DELETE FROM journal WHERE file = ?", file)
                    if file in DOCUMENTS:
                        self._state.put(_copy_of(file), without_comments(read_text(self._home.memory / file)))
            except (OSError, OwnerError) as error:
                self._problems.set(
                    f"writing memory/{file}", f"{error} The change is kept, and will be tried again."
                )
            else:
                self._problems.set(f"writing memory/{file}", "")

    def has_unwritten(self) -> bool:
        return self._db.value("SELECT 1 FROM journal") is not None

    def catch_up(self) -> None:
        """Index what the owner has changed by hand."""
        if not self._db.connection.in_transaction:
            self.write_journal()
        known = dict(self._db.execute("SELECT name, stamp FROM note_files"))
        found = note_files(self._home)
        excess = f"more than {MAX_NOTE_FILES} Markdown files; the rest are not read. Merge some."
        self._problems.set("memory/", excess if len(found) > MAX_NOTE_FILES else "")
        found = dict(sorted(found.items(), key=lambda item: ("/" in item[0], item[0]))[:MAX_NOTE_FILES])
        for file in found.keys() | known.keys():
            changed = found.get(file) != known.get(file)
            if changed and not self._db.value("SELECT 1 FROM journal WHERE file = ?", file):
                with suppress(StorageError):  # The index lags until there is room.
                    self._reindex(file, found.get(file), is_new=file not in known)

    def _reindex(self, file: str, stamp: str | None, *, is_new: bool) -> None:
        try:
            text = read_text(self._home.memory / file) if stamp else ""
        except OwnerError as error:
            self._note_health(file, str(error))
            return
        self._note_health(file, "")
        written = dict.fromkeys(note_lines(text, file))
        indexed = {(note.section, note.line): note for note in reversed(notes_in(self._db.connection, file))}
        removed = [key for key in indexed if key not in written]
        added = [key for key in written if key not in indexed]
        sections: dict[str, tuple[list[str], list[str]]] = {}
        for side, keys in enumerate((removed, added)):
            for section, line in keys:
                sections.setdefault(section, ([], []))[side].append(line)
        edits = [Edit(file, tuple(old), tuple(new), section) for section, (old, new) in sections.items()]
        with self._db.transaction(synced=False):
            for edit in edits:
                self._index(edit)
            self._trace_rewordings([line for _, line in removed], [line for _, line in added])
            if edits and not is_new:
                summary = f"edited {file}: {len(added)} lines added, {len(removed)} removed"
                log_change(self._db, self._now(), BY_HAND, summary, edits)
                if loss := describe_loss([key[1] for key in indexed], [key[1] for key in written], text):
                    self._warn(file, loss)
            self._db.execute("DELETE FROM note_files WHERE name = ?", file)
            if stamp:
                self._db.execute("INSERT INTO note_files VALUES (?, ?)", file, stamp)

    def _index(self, edit: Edit) -> None:
        # The plus keeps SQLite from choosing the index by file, which would scan it for each line.
        section, where = edit.section or "", "WHERE line = ? AND +file = ? AND section = ?"
        for line in edit.old:
            gone = self._db.execute(f"DELETE FROM notes {where} RETURNING id, text", line, edit.file, section)
            for note_id, text in gone.fetchall():
                unindex_text(self._db, "note_index", note_id, text)
        for line in edit.new:
            if not self._db.value(f"SELECT 1 FROM notes {where}", line, edit.file, section):
                text, date = read_note(section, line)
                note_id = self._db.value(
                    "INSERT INTO notes VALUES (NULL, ?, ?, ?, ?, ?) RETURNING id",
                    edit.file,
                    section,
                    line,
                    text,
                    date,
                )
                index_text(self._db, "note_index", note_id, text)

    def _trace_rewordings(self, removed: list[str], added: list[str]) -> None:
        """A fact that the owner rewords still came from the same messages."""
        if len(removed) * len(added) <= _MAX_REWORDINGS_TRACED:
            for old in removed:
                words = set(content_terms(read_note("", old)[0]))
                for new in added:
                    if 2 * len(words.intersection(content_terms(new))) > len(words):
                        self.inherit_origins(old, new)

    def inherit_origins(self, old_line: str, new_line: str) -> None:
        self._db.execute(
            "INSERT OR IGNORE INTO origins SELECT ?, first_id, last_id, is_digest FROM origins WHERE "
            "line = ?",
            *(new_line, old_line),
        )

    def _note_health(self, file: str, problem: str) -> None:
        self._unreadable[file] = problem
        self._problems.set(f"memory/{file}", problem)


def _copy_of(document: str) -> str:
    return f"copy of {document}"


def _decode(stored: bytes) -> Edit:
    return msgspec.json.decode(stored, type=Edit)


def removal(note: Note) -> Edit:
    return Edit(note.file, (note.line,), (), note.section)
