"""Forgetting for good: a fact, the messages that it came from, and all that repeats it."""

import math
import re
from collections.abc import Iterable
from contextlib import suppress

from shelldon_contracts.memory.history import remarks_around
from shelldon_contracts.memory.notes import LEARNINGS, Note, notes_by_id
from shelldon_contracts.memory.ranking import any_of, matches
from shelldon_contracts.memory.words import content_terms, is_chatter, terms

from ..daemon.core import Core
from ..store.database import StorageError
from .changes import find_changes
from .files import ABOUT, DIARY, EPISODES, SUMMARY
from .index import index_new_messages, unindex_text
from .lines import Edit, read_note, split_lines
from .notebook import removal

_MAX_ECHOES = 50
"""A fact that more messages seem to repeat is too general for its words to be evidence."""
_CANDIDATES = 2000
_SCRUB_DUE = "scrub-due"


def _stems(words: Iterable[str]) -> set[str]:
    return {word[:5] if len(word) > 5 else word.removesuffix("s") for word in words if word.isalpha()}


class Trace:
    """Tells whether a text repeats a fact: by a code that the fact holds, or by nearly all of its words."""

    def __init__(self, fact: str) -> None:
        self.words = [term for term in content_terms(fact) if not is_chatter(term.removesuffix("s"))]
        self._codes = {
            word
            for word in self.words
            if len(word) > 3 and re.search(r"\d", word) and not re.fullmatch(r"(19|20)\d\d", word)
        }
        self._marks = _stems(self.words) | {word for word in self.words if not word.isalpha()}

    def is_in(self, text: str, *, alone_suffices: bool = True) -> bool:
        found = terms(text)
        if self._codes.intersection(found):
            return True
        if len(self._marks) < (1 if alone_suffices else 2):
            return False
        return len(self._marks & (_stems(found) | set(found))) >= math.ceil(0.8 * len(self._marks))


class Erasure:
    """One forgetting, in the caller's transaction."""

    def __init__(self, core: Core) -> None:
        self._core = core
        self._db = core.db
        self._traces: list[Trace] = []
        self._notes: dict[int, Note] = {}
        self._message_ids: set[int] = set()
        index_new_messages(core.db)

    def add_note(self, note: Note) -> None:
        self._notes[note.id] = note
        origins = "SELECT first_id, last_id FROM origins WHERE line = ? AND NOT is_digest"
        for first_id, last_id in self._db.execute(origins, note.line).fetchall():
            self.add_messages(first_id, last_id)
        self.add_text(note.text)

    def add_messages(self, first_id: int, last_id: int) -> None:
        rows = self._db.execute(
            "SELECT id FROM messages WHERE id BETWEEN ? AND ? AND scope = ''", first_id, last_id
        )
        self._message_ids.update(row[0] for row in rows)

    def add_text(self, text: str) -> None:
        self._traces.append(trace := Trace(text))
        db = self._db.connection
        postings = sorted(
            (matches(db, "message_index", any_of([w]), _CANDIDATES) for w in trace.words), key=len
        )
        echoes: set[int] = set()
        for message_id in {
            message_id for found in [found for found in postings if found][:3] for message_id in found
        }:
            exchange = self._exchange(message_id)
            if trace.is_in(" ".join(exchange.values()), alone_suffices=False):
                echoes.update(exchange)
        if len(echoes) <= 2 * _MAX_ECHOES:
            self._message_ids |= echoes

    def add_exchange(self, message_id: int) -> None:
        self._message_ids.update(self._exchange(message_id))

    def _exchange(self, message_id: int) -> dict[int, str]:
        """A message with its reply, or a reply with its message."""
        run = remarks_around(self._db.connection, message_id, 1)
        for first, second in zip(run, run[1:], strict=False):  # noqa: RUF007
            if message_id in (first.id, second.id) and second.by_pet and not first.by_pet:
                return {first.id: first.text, second.id: second.text}
        return {remark.id: remark.text for remark in run if remark.id == message_id}

    def run(self) -> int:
        """Returns how many messages went."""
        db = self._db
        tainted = self._lines_from_erased_messages()
        self._add_repeating_notes(tainted)
        edits = [removal(note) for note in self._notes.values()]
        for file in (ABOUT, SUMMARY, DIARY):
            lines = (line.rstrip() for line in split_lines(self._core.notebook.document(file)))
            if doomed := tuple(line for line in lines if line and (tainted.get(line) or self._repeats(line))):
                edits.append(Edit(file, doomed, section=None))
        self._core.notebook.apply(edits)
        self._clear_log({line for edit in edits for line in edit.old} | set(tainted))
        for table, column in (("call_log", "arguments"), ("approvals", "body")):
            for row_id, text in db.execute(
                f"SELECT id, {column} FROM {table} WHERE {column} != ''"
            ).fetchall():
                if any(trace.is_in(text) for trace in self._traces):
                    db.execute(f"DELETE FROM {table} WHERE id = ?", row_id)
        for message_id in self._message_ids:
            unindex_text(
                db,
                "message_index",
                message_id,
                db.value("DELETE FROM messages WHERE id = ? RETURNING text", message_id),
            )
        db.execute("UPDATE indexed SET count = count - ?", len(self._message_ids))
        self._core.state.put(_SCRUB_DUE, True)
        db.after_commit(lambda: scrub(self._core))
        return len(self._message_ids)

    def _repeats(self, line: str) -> bool:
        return any(trace.is_in(read_note("", line)[0]) for trace in self._traces)

    def _lines_from_erased_messages(self) -> dict[str, bool]:
        """Each with whether it is a digest of many messages, such as the summary."""
        query = "SELECT line, is_digest FROM origins WHERE ? BETWEEN first_id AND last_id"
        return {line: digest for each in self._message_ids for line, digest in self._db.execute(query, each)}

    def _add_repeating_notes(self, tainted: dict[str, bool]) -> None:
        db = self._db.connection
        for trace in self._traces:
            for note in notes_by_id(
                db, matches(db, "note_index", any_of(trace.words)) if trace.words else ()
            ):
                # One shared word condemns a hunch or an episode, but not another fact.
                if trace.is_in(note.text, alone_suffices=note.file in (LEARNINGS, EPISODES)):
                    self._notes[note.id] = note
        for line in (line for line, is_digest in tainted.items() if is_digest):
            ids = [row[0] for row in db.execute("SELECT id FROM notes WHERE line = ?", (line,))]
            self._notes |= {note.id: note for note in notes_by_id(db, ids)}

    def _clear_log(self, lines: set[str]) -> None:
        """Drop each change and origin that holds the text, but for those of notes that live on."""
        lines = {line for line in lines if not self._db.value("SELECT 1 FROM notes WHERE line = ?", line)}
        for change in find_changes(self._db):
            named = [line for edit in change.edits for line in (*edit.old, *edit.new)]
            if not lines.isdisjoint(named) or self._repeats_any(named):
                self._db.execute("DELETE FROM changes WHERE id = ?", change.id)
        stale = self._db.execute(
            "SELECT DISTINCT line FROM origins WHERE line NOT IN (SELECT line FROM notes)"
        )
        for line in lines.union(line for (line,) in stale.fetchall() if self._repeats(line)):
            self._db.execute("DELETE FROM origins WHERE line = ?", line)

    def _repeats_any(self, lines: list[str]) -> bool:
        return self._repeats(" ".join(lines)) and any(map(self._repeats, lines))


def scrub(core: Core) -> None:
    """Deleted text lingers in the indexes until they are merged, and in the write-ahead log until
    it is cut.
    """
    if not core.state.get(_SCRUB_DUE, bool, False) or core.notebook.has_unwritten():
        return
    with suppress(StorageError):  # It stays due.
        with core.db.transaction():
            for index in ("message_index", "note_index"):
                core.db.execute(f"INSERT INTO {index} ({index}) VALUES ('optimize')")
        if core.db.truncate_log():
            core.state.put(_SCRUB_DUE, False)
            core.outbox.truncate_log_after_delivery = True
    core.turns.restart_own_turn()  # It may have read what is now forgotten.
