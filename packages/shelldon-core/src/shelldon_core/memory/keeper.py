"""Each change that can be made to memory, whether the model asks for it or the owner does."""

from collections.abc import Sequence

from shelldon_contracts.bodies.ops import MAX_FACT_CHARS
from shelldon_contracts.errors import OwnerError
from shelldon_contracts.memory.notes import FACTS, LEARNINGS, Note, notes_by_id
from shelldon_contracts.memory.ranking import all_of, matches
from shelldon_contracts.memory.words import terms
from shelldon_contracts.text import shorten

from ..daemon.core import Core
from ..turns.ops import Occasion
from .changes import BY_HAND, Change, find_changes, log_change
from .erasure import Erasure
from .files import EPISODES, PEOPLE
from .lines import Edit, bullet, document_lines, read_note
from .notebook import removal
from .origins import find_sources, record_origins
from .secrets import looks_sensitive
from .traces import Trace
from .vault import Vault

MAX_NOTES = 50_000
_MAX_LEARNINGS = 200


class Keeper:
    """Works in the caller's transaction. Each method returns what to tell whoever asked."""

    def __init__(self, core: Core, occasion: Occasion) -> None:
        self._core = core
        self._db = core.db
        self._occasion = occasion
        self._vault = Vault(core.home)
        self._today = f"{core.local_now():%F}"

    def note(self, note_id: int) -> Note:
        if found := notes_by_id(self._db.connection, [note_id]):
            return found[0]
        raise OwnerError(f"There is no note #{note_id}.")

    def remember(
        self,
        text: str,
        *,
        file: str = FACTS,
        person: str = "",
        replaces: Sequence[int] = (),
        sensitive: bool = False,
        sources: Sequence[int] = (),
    ) -> str:
        text = read_note("", bullet(f"{person}: {text}" if person.strip() else text, self._today))[0]
        if not terms(text):
            raise OwnerError("There are no words in that to remember.")
        if len(text) > 2 * MAX_FACT_CHARS:
            raise OwnerError(
                f"A note may have {2 * MAX_FACT_CHARS} characters. Put longer text in a file in memory/."
            )
        old = [self.note(note_id) for note_id in dict.fromkeys(replaces)]
        known_words = {word for note in old for word in terms(note.text)}
        news = " ".join(word for word in terms(text) if word not in known_words) if old else text
        came_from = find_sources(self._db, self._occasion, news, sources)
        if sensitive or looks_sensitive(text):
            return self._lock_away(text, old, came_from)
        file = PEOPLE if person.strip() else file
        same = self._same_as(text)
        if known := next((note for note in same if file == LEARNINGS or note.file != LEARNINGS), None):
            old = [note for note in old if note != known]
            line, additions = known.line, []
        else:
            self._require_room(file)
            old += [note for note in same if note not in old]
            line = bullet(text, self._today)
            additions = [Edit(file, new=(line,))]
        record_origins(self._db, line, came_from, is_digest=False)
        if self._occasion.digest_of and file == EPISODES:
            record_origins(self._db, line, [(0, self._occasion.digest_of[1])], is_digest=True)
        for note in old:
            self._core.notebook.inherit_origins(note.line, line)
        if not old and not additions:
            return "I knew that already."
        verb = "noted" if file == LEARNINGS else "remembered"
        replaced = [note.text for note in old if note.text != text]
        instead = f", in place of: {shorten('; '.join(replaced), 200)}" if replaced else ""
        self.change(f"{verb}: {text}{instead}", [*map(removal, old), *additions])
        return f"{verb.capitalize()}: {text}"

    def prune(self, note_id: int) -> str:
        note = self.note(note_id)
        self.change(f"dropped: {shorten(note.text, 200)}", [removal(note)])
        return "Dropped."

    def rewrite(self, file: str, seen: str, text: str) -> str:
        """Replace what the model saw. Lines that the owner has added since stay."""
        if len(seen) > 1000 and len(text) < len(seen) / 3:
            raise OwnerError("That would drop most of the text. Give all of it, with your changes.")
        if len(text.encode()) > max(2000, len(seen.encode()) + 200):
            raise OwnerError("That is too long. Keep it brief, and put details in facts.")
        if looks_sensitive(text) and not looks_sensitive(seen):
            raise OwnerError("That holds a secret. Leave it out, and remember it as sensitive instead.")
        old, new = document_lines(seen), document_lines(text)
        if old != new:
            self.change(f"rewrote {file}", [Edit(file, old, new, section=None)])
        everything = (0, self._db.value("SELECT max(id) FROM messages") or 0)
        for line in filter(None, new):
            if line not in old or self._db.value("SELECT 1 FROM origins WHERE line = ?", line):
                self._db.execute("DELETE FROM origins WHERE line = ? AND is_digest AND NOT first_id", line)
                record_origins(self._db, line, [everything], is_digest=True)
        return "Rewritten."

    def forget(
        self,
        notes: Sequence[Note],
        *,
        secrets: Sequence[str] = (),
        words: str = "",
        message_ids: Sequence[int] = (),
    ) -> str:
        """`secrets` are from the vault. Each sentence and reminder with all the `words` goes too."""
        erasure = self._erasure(notes, secret=False)
        erasure.traces += [Trace(text, secret=True) for text in secrets]
        if words:
            erasure.words = Trace(words)
            erasure.traces = erasure.traces or [erasure.words]
        for message_id in message_ids:
            erasure.add_exchange(message_id)
        also, report = self._erase(erasure)
        messages = _counted(len(erasure.message_ids), "message")
        summary = f"forgot {_counted(len(notes) + len(secrets), 'note')} and {messages} for good{also}"
        log_change(self._db, self._core.now(), self._occasion.author, summary, [])
        return f"Forgotten for good, with {messages} about it.{report}"

    def undo(self, change_id: int | None) -> str:
        """With no id, the last change that the owner did not make by hand."""
        condition = ("NOT undone AND author != ?", BY_HAND) if change_id is None else ("id = ?", change_id)
        change = next(iter(find_changes(self._db, *condition, limit=1)), None)
        if change is None:
            raise OwnerError(
                "There is nothing to undo." if change_id is None else f"There is no change {change_id}."
            )
        if change.undone:
            raise OwnerError(f"Change {change.id} has been undone already.")
        if not change.edits and not change.vault_mark:
            raise OwnerError("What was forgotten cannot come back. /changes lists earlier changes to undo.")
        edits = (
            self._unlock(change) if change.vault_mark else [edit.reversed() for edit in change.edits[::-1]]
        )
        self._core.notebook.require_readable(edits)
        self._core.notebook.apply(edits)
        self._db.execute("UPDATE changes SET undone = 1 WHERE id = ?", change.id)
        return f"Undone: {change.summary}"

    def change(self, summary: str, edits: list[Edit]) -> None:
        self._core.notebook.require_readable(edits)
        self._core.notebook.apply(edits)
        log_change(self._db, self._core.now(), self._occasion.author, summary, edits)

    def _lock_away(self, text: str, old: list[Note], came_from: list[tuple[int, int]]) -> str:
        old = old or self._same_as(text)
        erasure = self._erasure(old, secret=True)
        # Written before the commit, so that the text passes through no journal.
        mark = "" if self._occasion.rehearsal else self._vault.keep(text, self._today)
        erasure.traces.append(Trace(text, secret=True))
        for ids in came_from:
            erasure.add_messages(*ids)
        also, report = self._erase(erasure)
        way_back = [Edit(note.file) for note in old if note.file != LEARNINGS][:1]
        summary = f"put a note in the vault{also}"
        log_change(self._db, self._core.now(), self._occasion.author, summary, way_back, mark)
        return (
            f"Kept in the vault. I erased {_counted(len(erasure.message_ids), 'message')} about it.{report}"
        )

    def _unlock(self, change: Change) -> list[Edit]:
        if (entry := self._vault.find(change.vault_mark)) is None:
            raise OwnerError("That note is no longer in the vault.")
        if not change.edits:
            raise OwnerError(
                "The vault has the only copy of that note, so it stays. /forget with its words erases it, "
                "and /changes lists earlier changes to undo."
            )
        self._db.after_commit(lambda: self._vault.remove(*entry))
        return [Edit(edit.file, new=(bullet(*read_note(*entry)),)) for edit in change.edits]

    def _erasure(self, notes: Sequence[Note], *, secret: bool) -> Erasure:
        self._core.notebook.require_readable(map(removal, notes))
        erasure = Erasure(self._core)
        for note in notes:
            erasure.add_note(note, secret=secret)
        if self._occasion.messages:  # The request names the thing too.
            erasure.add_messages(*self._occasion.messages)
        return erasure

    def _erase(self, erasure: Erasure) -> tuple[str, str]:
        """Returns what else went: in brief for the log, and in full."""
        mentions = erasure.run()
        if self._occasion.messages and mentions.concerns_the_owner:  # The model might not pass it on.
            self._core.outbox.tell_owner(f"About what I have just put out of mind.{mentions.report()}")
        also = f", and cut it from {', '.join(sorted(mentions.places))}" if mentions.places else ""
        return also, mentions.report()

    def _same_as(self, text: str) -> list[Note]:
        words = terms(text)
        candidates = notes_by_id(
            self._db.connection, matches(self._db.connection, "note_index", all_of(words))
        )
        return [note for note in candidates if terms(note.text) == words]

    def _require_room(self, file: str) -> None:
        limit = _MAX_LEARNINGS if file == LEARNINGS else MAX_NOTES
        if self._db.value("SELECT count(*) FROM notes WHERE file = ?", file) >= limit:
            raise OwnerError(f"There are {limit:,} such notes already. Drop some, or /dream.")


def _counted(count: int, noun: str) -> str:
    return f"{count} {noun}{'s' * (count != 1)}"
