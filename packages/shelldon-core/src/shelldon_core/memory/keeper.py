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
from .files import PEOPLE
from .lines import Edit, bullet, read_note, split_lines
from .notebook import removal
from .vault import Vault, looks_sensitive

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
    ) -> str:
        text = read_note("", bullet(f"{person}: {text}" if person.strip() else text, self._today))[0]
        if not terms(text):
            raise OwnerError("There are no words in that to remember.")
        if len(text) > 2 * MAX_FACT_CHARS:
            raise OwnerError(
                f"A note may have {2 * MAX_FACT_CHARS} characters. Put longer text in a file in memory/."
            )
        old = [self.note(note_id) for note_id in dict.fromkeys(replaces)]
        if sensitive or looks_sensitive(text):
            return self._lock_away(text, old)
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
        if self._occasion.messages:
            self._record_origin(line, self._occasion.messages, is_digest=False)
        elif self._occasion.digest_of and file not in (FACTS, PEOPLE, LEARNINGS):
            self._record_origin(line, self._occasion.digest_of, is_digest=True)
        for note in old:
            self._core.notebook.inherit_origins(note.line, line)
        if not old and not additions:
            return "I knew that already."
        verb = "noted" if file == LEARNINGS else "remembered"
        replaced = [note.text for note in old if note.text != text]
        instead = f", in place of: {shorten('; '.join(replaced), 200)}" if replaced else ""
        self._change(f"{verb}: {text}{instead}", [*map(removal, old), *additions])
        return f"{verb.capitalize()}: {text}"

    def prune(self, note_id: int) -> str:
        note = self.note(note_id)
        self._change(f"dropped: {shorten(note.text, 200)}", [removal(note)])
        return "Dropped."

    def rewrite(self, file: str, seen: str, text: str) -> str:
        """Replace what the model saw. Lines that the owner has added since stay."""
        if len(seen) > 1000 and len(text) < len(seen) / 3:
            raise OwnerError("That would drop most of the text. Give all of it, with your changes.")
        if len(text.encode()) > max(2000, len(seen.encode()) + 200):
            raise OwnerError("That is too long. Keep it brief, and put details in facts.")
        if looks_sensitive(text) and not looks_sensitive(seen):
            raise OwnerError("That holds a secret. Leave it out, and remember it as sensitive instead.")
        old, new = (
            tuple(
                line.rstrip() for line in split_lines(each.strip().replace("<!--", "<! --").replace("\r", ""))
            )
            for each in (seen, text)
        )
        if old != new:
            self._change(f"rewrote {file}", [Edit(file, old, new, section=None)])
        return "Rewritten."

    def mark_as_digest(self, text: str, first_id: int, last_id: int) -> None:
        """The text draws on all these messages, so it goes when any of them is forgotten."""
        for line in filter(None, map(str.rstrip, split_lines(text.strip()))):
            self._record_origin(line, (first_id, last_id), is_digest=True)

    def forget(
        self, notes: Sequence[Note], *, texts: Sequence[str] = (), message_ids: Sequence[int] = ()
    ) -> str:
        erased = self._erase(notes, texts, message_ids)
        summary = f"forgot {len(notes) + len(texts)} notes and {erased} messages for good"
        log_change(self._db, self._core.now(), self._occasion.author, summary, [])
        return f"Forgotten for good, with {erased} message{'s' * (erased != 1)} about it."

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

    def _lock_away(self, text: str, old: list[Note]) -> str:
        # Written before the commit, so that the text passes through no journal.
        mark = "" if self._occasion.rehearsal else self._vault.keep(text, self._today)
        self._erase(old, [text], ())
        came_from = [Edit(note.file) for note in old if note.file != LEARNINGS][:1]
        log_change(
            self._db, self._core.now(), self._occasion.author, "put a note in the vault", came_from, mark
        )
        return "Kept in the vault, and wiped from the rest of my memory."

    def _unlock(self, change: Change) -> list[Edit]:
        if (entry := self._vault.find(change.vault_mark)) is None:
            raise OwnerError("That note is no longer in the vault.")
        self._db.after_commit(lambda: self._vault.remove(*entry))
        return [Edit(edit.file, new=(bullet(*read_note(*entry)),)) for edit in change.edits]

    def _erase(self, notes: Sequence[Note], texts: Sequence[str], message_ids: Sequence[int]) -> int:
        self._core.notebook.require_readable(map(removal, notes))
        erasure = Erasure(self._core)
        for note in notes:
            erasure.add_note(note)
        for text in texts:
            erasure.add_text(text)
        for message_id in message_ids:
            erasure.add_exchange(message_id)
        if self._occasion.messages:  # The request names the thing too.
            erasure.add_messages(*self._occasion.messages)
        return erasure.run()

    def _change(self, summary: str, edits: list[Edit]) -> None:
        self._core.notebook.require_readable(edits)
        self._core.notebook.apply(edits)
        log_change(self._db, self._core.now(), self._occasion.author, summary, edits)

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

    def _record_origin(self, line: str, ids: tuple[int, int], *, is_digest: bool) -> None:
        self._db.execute("INSERT OR IGNORE INTO origins VALUES (?, ?, ?, ?)", line, *ids, is_digest)
