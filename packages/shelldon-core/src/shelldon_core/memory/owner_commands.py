"""The owner's hand on memory. Each slash command is also a query, for `shelldon memory`."""

import re
from collections.abc import Callable
from typing import Any

from shelldon_contracts.errors import OwnerError
from shelldon_contracts.memory.notes import notes_by_id
from shelldon_contracts.memory.ranking import any_of, matches
from shelldon_contracts.memory.recall import recall
from shelldon_contracts.memory.words import content_terms, terms, word_forms
from shelldon_contracts.text import shorten

from ..daemon.core import Core
from ..turns.ops import Occasion
from .changes import find_changes
from .files import DIARY, SUMMARY
from .index import index_new_messages
from .keeper import Keeper
from .lines import read_note, sentences
from .mentions import sentences_with
from .traces import Trace
from .vault import Vault

_RECALL_BYTES = 1800
_MESSAGES_FORGOTTEN_UNASKED = 10
_LISTED = 10
_MAX_WORDS = 64


class OwnerCommands:
    def __init__(self, core: Core) -> None:
        self._core = core

    @property
    def _keeper(self) -> Keeper:
        return Keeper(self._core, Occasion("you"))

    def remember(self, text: str) -> str:
        return self._keeper.remember(_required(text, "/remember I take my tea black"))

    def vault(self, text: str) -> str:
        text = _required(text, "/vault the safe opens with 1234, or /vault #12 to move a note there")
        if re.fullmatch(r"#\d{1,15}", text):
            note = self._keeper.note(int(text[1:]))
            return self._keeper.remember(note.text, replaces=[note.id], sensitive=True)
        return self._keeper.remember(text, sensitive=True)

    def recall(self, text: str) -> str:
        index_new_messages(self._core.db)
        query = _required(text, "/recall dentist")
        found = recall(self._core.db.connection, query, self._core.local_now(), _RECALL_BYTES, any_word=True)
        return found or "Nothing comes to mind."

    def forget(self, text: str) -> str:
        """By number, or by words. More than one note, or many messages, needs "all" in front."""
        text = _required(text, "/forget dentist, or /forget #12")
        if re.fullmatch(r"#\d{1,15}", text):
            return self._keeper.forget([self._keeper.note(int(text[1:]))])
        everything, text = text.lower().startswith("all "), re.sub(r"(?i)^all ", "", text)
        words = (content_terms(text) or terms(text))[:_MAX_WORDS]
        index_new_messages(self._core.db)
        db, vault = self._core.db.connection, Vault(self._core.home)
        query = " AND ".join(any_of(word_forms(word)) for word in words)
        notes = notes_by_id(db, matches(db, "note_index", query)) if words else []
        messages = matches(db, "message_index", query) if words else []
        locked = [
            entry for entry in vault.lines() if words and set(words) <= set(terms(read_note(*entry)[0]))
        ]
        elsewhere = sentences_with(self._core, Trace(text))
        if (
            not (found := len(notes) + len(locked) + len(elsewhere))
            and not messages
            and not self._in_a_digest(text)
        ):
            raise OwnerError("I know nothing with all of those words. /recall shows what I have.")
        many_messages = len(messages) > _MESSAGES_FORGOTTEN_UNASKED
        if not everything and (found > 1 or (many_messages and not found)):
            raise OwnerError(_ambiguity(text, [*map(str, notes), *elsewhere], len(locked), len(messages)))
        reply = self._keeper.forget(
            notes,
            secrets=[read_note(*entry)[0] for entry in locked],
            words=text,
            message_ids=messages if everything or not many_messages else (),
        )
        for entry in locked:
            vault.remove(*entry)
        if left := len(matches(db, "message_index", query) if words else ()):
            reply += f"\n{left} more messages have those words: /forget all {text} erases them too."
        return reply

    def _in_a_digest(self, words: str) -> bool:
        lines = (line for file in (SUMMARY, DIARY) for line in sentences(self._core.notebook.document(file)))
        return any(map(Trace(words).is_in, lines))

    def undo(self, text: str) -> str:
        if not re.fullmatch(r"(#?\d{1,15})?", text.strip()):
            raise OwnerError("Use /undo for the last change, or /undo 12 for one that /changes lists.")
        return self._keeper.undo(int(text.strip(" #")) if text.strip() else None)

    def changes(self, _: str) -> str:
        return (
            "\n".join(
                f"{change['id']}. {change['time']}, {change['author']}: {shorten(change['summary'], 200)}"
                + " (undone)" * change["undone"]
                for change in self.list_changes(_LISTED)
            )
            or "Nothing has changed yet."
        )

    def list_changes(self, limit: int) -> list[dict[str, Any]]:
        return [
            {
                "id": change.id,
                "time": f"{self._core.local_time(change.time):%F %H:%M}",
                "author": change.author,
                "summary": change.summary,
                "undone": bool(change.undone),
            }
            for change in find_changes(self._core.db, limit=limit)
        ]

    def list_notes(self, after: int) -> Any:
        """One page, so that any number of notes fits the bus."""
        ids = [row[0] for row in self._core.db.execute("SELECT id FROM notes WHERE id > ? LIMIT 500", after)]
        notes = notes_by_id(self._core.db.connection, ids)
        return [{"id": note.id, "file": note.file, "text": note.text, "date": note.date} for note in notes]


def install(core: Core) -> None:
    owner = OwnerCommands(core)

    def up_to_date(action: Callable[[Any], Any], argument: Any) -> Any:
        core.notebook.catch_up()
        with core.db.transaction():
            core.db.after_commit(core.caption.recheck)  # What it shows may be going into the vault.
            return action(argument)

    def register(name: str, summary: str, action: Callable[[str], str]) -> None:
        def query(text: str) -> str:
            return str(up_to_date(action, text))

        core.commands.add(name, summary, lambda _, text: query(text))
        core.queries.add(f"memory-{name}", query)

    def list_notes(after: int) -> Any:
        return up_to_date(owner.list_notes, after)

    def list_changes(limit: int) -> Any:
        return up_to_date(owner.list_changes, limit)

    register("remember", "keep a fact", owner.remember)
    register("recall", "search my memory", owner.recall)
    register("forget", "erase something for good", owner.forget)
    register("vault", "keep a secret where no model sees it", owner.vault)
    register("changes", "list the last changes to my memory", owner.changes)
    register("undo", "undo a change to my memory", owner.undo)
    core.queries.add("list-notes", list_notes)
    core.queries.add("list-changes", list_changes)


def _required(text: str, example: str) -> str:
    if not text.strip():
        raise OwnerError(f"Tell me what, as in: {example}")
    return text.strip()


def _ambiguity(text: str, notes: list[str], locked: int, messages: int) -> str:
    return "\n".join(
        [
            f"That fits {len(notes)} notes or reminders, {locked} in the vault and {messages} messages, "
            "so nothing is erased yet.",
            *(shorten(note, 120) for note in notes[:_LISTED]),
            f"Use more words, or /forget #NUMBER for one note, or /forget all {text}",
        ]
    )
