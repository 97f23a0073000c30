"""Forgetting for good: a fact, the messages that it came from, and all that repeats it."""

from collections import Counter
from contextlib import suppress
from itertools import chain

from shelldon_contracts.memory.history import exchange_of
from shelldon_contracts.memory.notes import Note, notes_by_id
from shelldon_contracts.memory.ranking import any_of, matches
from shelldon_contracts.memory.words import word_forms

from ..daemon.core import Core
from ..life.leaps import take_firings
from ..store.database import StorageError
from .changes import find_changes
from .files import EPISODES
from .index import index_new_messages, unindex_text
from .lines import read_note
from .mentions import Mentions
from .notebook import removal
from .traces import Trace, telling_words

_MAX_ECHOES = 50
"""A fact that more exchanges seem to repeat is too general for its words to be evidence."""
_NEARLY_ALL = 0.8
_CANDIDATES = 2000
_SCRUB_DUE = "scrub-due"


class Erasure:
    """One forgetting, in the caller's transaction."""

    def __init__(self, core: Core) -> None:
        self.traces: list[Trace] = []
        self.notes: dict[int, Note] = {}
        self.message_ids: set[int] = set()
        self.words: Trace | None = None
        """What the owner named. Each sentence and reminder with all of these words goes."""
        self._core = core
        self._db = core.db
        index_new_messages(core.db)

    def add_note(self, note: Note, *, secret: bool) -> None:
        self.notes[note.id] = note
        origins = "SELECT first_id, last_id FROM origins WHERE line = ? AND NOT is_digest"
        for first_id, last_id in self._db.execute(origins, note.line).fetchall():
            self.add_messages(first_id, last_id)
        self.traces.append(Trace(note.text, secret=secret))

    def add_messages(self, first_id: int, last_id: int) -> None:
        rows = self._db.execute(
            "SELECT id FROM messages WHERE id BETWEEN ? AND ? AND scope = ''", first_id, last_id
        )
        self.message_ids.update(row[0] for row in rows)

    def add_exchange(self, message_id: int) -> None:
        self.message_ids.update(exchange_of(self._db.connection, message_id))

    def run(self) -> Mentions:
        """Returns what else went, and what stays."""
        db = self._db
        near = self._notes_with_its_words()
        others = [
            Trace(note.text) for note in near if note.file and note.file != EPISODES and self._is_alike(note)
        ]
        for trace in self.traces:
            self._add_echoes(trace, others)
        origins = "SELECT line FROM origins WHERE ? BETWEEN first_id AND last_id"
        drawn = {line for each in self.message_ids for (line,) in db.execute(origins, each)}
        for message_id in self.message_ids:
            text = db.value("DELETE FROM messages WHERE id = ? RETURNING text", message_id)
            unindex_text(db, "message_index", message_id, text)
        db.execute("UPDATE indexed SET count = count - ?", len(self.message_ids))

        for listener in self._core.on_forget:
            listener([*self.traces, *filter(None, [self.words])])
        mentions = Mentions(self._core, self.traces, self.words, others, drawn)
        self._core.notebook.apply([removal(note) for note in self.notes.values()])
        mentions.clear(near)
        self.traces += mentions.giveaways  # The logs hold earlier digests.
        self._clear_logs({note.line for note in self.notes.values()} | mentions.changed_lines)
        self._core.state.put(_SCRUB_DUE, True)
        db.after_commit(lambda: scrub(self._core))
        return mentions

    def _notes_with_its_words(self) -> list[Note]:
        db = self._db.connection
        words = {form for trace in self.traces for word in trace.words for form in word_forms(word)}
        ids = matches(db, "note_index", any_of(words)) if words else []
        return notes_by_id(db, (each for each in ids if each not in self.notes))

    def _is_alike(self, note: Note) -> bool:
        """Such as the same thing said of somebody else."""
        shares = any(trace.share_in(note.text) >= _NEARLY_ALL for trace in self.traces)
        return shares and not any(trace.covers(note.text) for trace in self.traces)

    def _add_echoes(self, trace: Trace, others: list[Trace]) -> None:
        db = self._db.connection

        def holders(word: str) -> list[int]:
            return matches(db, "message_index", any_of(word_forms(word)), _CANDIDATES)

        rarest = sorted(filter(None, map(holders, trace.words)), key=len)
        held = Counter(chain(*rarest[: 16 * trace.secret]))
        shared = [message_id for message_id, words in held.items() if words > 1]
        echoes: set[int] = set()
        for message_id in set(shared).union(
            *rarest[:3], *(holders(max(code, key=len)) for code in trace.codes)
        ):
            exchange = exchange_of(db, message_id)
            text, said = " ".join(exchange.values()), exchange[message_id]
            # A secret may have been given in fewer words at first.
            is_shorter = trace.secret and len(telling_words(said)) > 1 and trace.covers(said)
            if trace.codes_given_by(text):
                self.message_ids.update(exchange)
            elif (
                trace.codes_given_by(text, even_alone=True)
                or is_shorter
                or (
                    len(trace.marks) > 1
                    and trace.share_in(text) >= _NEARLY_ALL
                    and not any(other.is_in(text) for other in others)
                )
            ):
                echoes.update(exchange)
        if len(echoes) <= 2 * _MAX_ECHOES:
            self.message_ids |= echoes

    def _repeats(self, text: str) -> bool:
        return any(
            trace.share_in(text) >= _NEARLY_ALL or trace.codes_given_by(text, even_alone=True)
            for trace in self.traces
        )

    def _clear_logs(self, lines: set[str]) -> None:
        """Drop each record that holds the text, but for those of notes that live on."""
        db = self._db

        def is_gone(line: str) -> bool:
            holds = line in lines or self._repeats(read_note("", line)[0])
            return holds and not db.value("SELECT 1 FROM notes WHERE line = ?", line)

        for change in find_changes(db):
            named = [line for edit in change.edits for line in (*edit.old, *edit.new)]
            if (not lines.isdisjoint(named) or self._repeats(" ".join(named))) and any(map(is_gone, named)):
                db.execute("DELETE FROM changes WHERE id = ?", change.id)
        stale = "SELECT DISTINCT line FROM origins WHERE line NOT IN (SELECT line FROM notes)"
        for (line,) in db.execute(stale).fetchall():
            if is_gone(line):
                db.execute("DELETE FROM origins WHERE line = ?", line)
        for table, column in (("call_log", "arguments"), ("approvals", "body")):
            for row_id, text in db.execute(
                f"SELECT id, {column} FROM {table} WHERE {column} != ''"
            ).fetchall():
                if self._repeats(text):
                    db.execute(f"DELETE FROM {table} WHERE id = ?", row_id)
        take_firings(self._core.state, lambda firing: self._repeats(firing.text))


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
