"""Clearing a forgotten fact from other notes, documents and reminders, a sentence at a time.

A sentence that says only the fact goes. One that says more goes if the pet wrote it; if the owner did, it
stays, with any secret blanked. All of it is reported.
"""

import re

from shelldon_contracts.memory.notes import LEARNINGS, Note
from shelldon_contracts.memory.ranking import any_of, matches
from shelldon_contracts.text import shorten

from ..daemon.core import Core
from .files import ABOUT, DIARY, EPISODES, INSTRUCTIONS, PERSONA, SUMMARY
from .lines import Edit, reword, sentences, split_lines
from .traces import BLANK, Trace

_LISTED = 8


def sentences_with(core: Core, words: Trace) -> list[str]:
    """Each sentence of a document and each reminder that has all the words, but for the pet's own digests."""
    found = [
        f"{file}: {sentence.strip()}"
        for file in (ABOUT, SUMMARY, DIARY)
        for line in split_lines(core.notebook.document(file))
        if file == ABOUT or not _has_origin(core, line)
        for sentence in sentences(line)
        if words.is_in(sentence)
    ]
    found += [line for find in core.find_mentions for line in find(words)]
    reminders = core.db.execute("SELECT id, text FROM reminders")
    return found + [f"reminder #{number}: {text}" for number, text in reminders if words.is_in(text)]


def _has_origin(core: Core, line: str) -> bool:
    return bool(core.db.value("SELECT 1 FROM origins WHERE line = ?", line.rstrip()))


class Mentions:
    def __init__(
        self, core: Core, traces: list[Trace], words: Trace | None, others: list[Trace], drawn: set[str]
    ) -> None:
        """`others` are facts that are alike and stay. `drawn` are the lines drawn from erased messages."""
        self.changed_lines: set[str] = set()
        self.places: set[str] = set()
        self.giveaways: list[Trace] = []
        self.concerns_the_owner = False
        """Something that the owner may have written went, or the fact is still somewhere."""
        self._core = core
        self._traces = traces
        self._words = words
        self._others = others
        self._drawn = drawn
        self._gone: list[str] = []
        self._left: list[str] = []

    def clear(self, notes: list[Note]) -> None:
        core = self._core
        digests = [note for note in notes if note.file in (LEARNINGS, EPISODES) and note.line in self._drawn]
        self.giveaways = self._words_known_from_nowhere_else({note.id for note in digests})
        for note in notes:
            by_pet = note.file == LEARNINGS or (note.file == EPISODES and _has_origin(core, note.line))
            place = f"{note.file or 'learning'} #{note.id}"
            self._clear_line(place, note.file, note.section, note.line, by_pet=by_pet)
        for file in (ABOUT, SUMMARY, DIARY):
            for line in dict.fromkeys(map(str.rstrip, split_lines(core.notebook.document(file)))):
                self._clear_line(file, file, None, line, by_pet=_has_origin(core, line))
        for number, text in core.db.execute("SELECT id, text FROM reminders").fetchall():
            if not (kept := self._judge(f"reminder #{number}", "", text, by_pet=False)):
                core.db.execute("DELETE FROM reminders WHERE id = ?", number)
            elif kept != text:
                core.db.execute("UPDATE reminders SET text = ? WHERE id = ?", kept, number)
        for outbox_id, text in core.db.execute(
            "SELECT id, text FROM outbox WHERE topic LIKE 'reminder %'"
        ).fetchall():
            if self._words and self._words.is_in(text):
                core.db.execute("DELETE FROM outbox WHERE id = ?", outbox_id)
        for file in (INSTRUCTIONS, PERSONA):
            lines = split_lines(core.notebook.document(file))
            if any(
                trace.is_in(line) or trace.codes_given_by(line) for trace in self._traces for line in lines
            ):
                self._leave(f"{file}, which only you change")

    def report(self) -> str:
        """What went is shown without the fact's own words."""
        parts = {
            "Also erased:": self._gone,
            "Left alone, as these say more. Edit them, or /forget them too:": self._left,
        }
        return "".join(
            f"\n{title}"
            + "".join(f"\n- {item}" for item in items[:_LISTED])
            + f"\n- and {len(items) - _LISTED} more" * (len(items) > _LISTED)
            for title, items in parts.items()
            if items
        )

    def _words_known_from_nowhere_else(self, digest_ids: set[int]) -> list[Trace]:
        """Only the fact or its messages can have put such a name or long word in a digest."""
        db = self._core.db.connection
        return [
            Trace(word)
            for trace in self._traces
            for word in trace.words
            if word.isalpha()
            and (len(word.encode()) > 5 or f" {word.title()}" in trace.fact)
            and not matches(db, "message_index", any_of([word]), 1)
            and digest_ids.issuperset(matches(db, "note_index", any_of([word])))
        ]

    def _clear_line(self, place: str, file: str, section: str | None, line: str, *, by_pet: bool) -> None:
        lead = f"{section}: " if section else ""
        drawn = file in (SUMMARY, DIARY) or (line in self._drawn and file != ABOUT)
        kept = reword(line, lambda sentence: self._judge(place, lead, sentence, by_pet=by_pet, drawn=drawn))
        if kept != line:
            self.changed_lines.add(line)
            self._core.notebook.apply([Edit(file, (line,), (kept,) if kept else (), section)])
            if kept:
                self._core.notebook.inherit_origins(line, kept)

    def _judge(self, place: str, lead: str, sentence: str, *, by_pet: bool, drawn: bool = False) -> str:
        """Returns what stays of the sentence."""
        text, kept = lead + sentence, sentence
        holding = [trace for trace in self._traces if trace.is_in(text) or trace.codes_given_by(text)]
        if by_pet and any(other.is_in(text) for other in self._others):
            holding = [trace for trace in holding if trace.codes_given_by(text)]
        elif by_pet and drawn:
            holding += [word for word in self.giveaways if word.is_in(text)]
            holding += [trace for trace in self._traces if trace.codes_given_by(text, even_alone=True)]
        if (self._words and self._words.is_in(text)) or any(
            by_pet or trace.covers(text) for trace in holding
        ):
            kept = ""
        elif not holding:
            return sentence
        for trace in holding:
            kept = trace.without_codes(kept)
        if kept == sentence:
            self._leave(f"{place}: {shorten(text.strip(), 160)}")
            return sentence
        for trace in self._traces:
            text = trace.masked(text)
        shown = shorten(re.sub(f"{BLANK}(?: {BLANK})+", BLANK, text.strip()), 300)
        self._gone.append(f"{'the secret in ' * bool(kept)}{place}: {shown}")
        self.places.add(place.partition(" #")[0])
        self.concerns_the_owner |= not by_pet or place == ABOUT
        return kept

    def _leave(self, item: str) -> None:
        self._left.append(item)
        self.concerns_the_owner = True
