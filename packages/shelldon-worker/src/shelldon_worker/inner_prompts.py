"""The requests of the turns that the pet starts itself. Nobody reads their text: they act by tools alone."""

import sqlite3
from collections import Counter
from collections.abc import Iterable, Sequence
from datetime import datetime

from shelldon_contracts.bodies.brain import Job, ModelMessage
from shelldon_contracts.bodies.turns import Purpose, Turn
from shelldon_contracts.memory.notes import FACTS, LEARNINGS, Note, notes_in
from shelldon_contracts.memory.recall import related_notes
from shelldon_contracts.memory.talk import talk_for
from shelldon_contracts.memory.words import content_terms
from shelldon_contracts.text import shorten

from .op_tools import tool_specs
from .prompt import context_block, local_now, system_prompt

_TASKS = {
    Purpose.DREAM: """\
You are asleep and tidying your memory. Nobody is listening. Make all the calls that are needed, together:
1. Each unconfirmed learning: promote it if it will still matter in a month, or else prune it.
2. remember any lasting fact in the talk that you lack. Where facts overlap or are out of date, remember one
   current fact that replaces them. Passwords, codes, and money or health details are sensitive.
   sources: the numbers of the messages that told you.
3. log_episode for anything that you two would later look back on.
4. rewrite_summary, so that it says what is going on in your owner's life now.
5. rewrite_about, only if your picture of them has changed. Keep what they wrote there.
Then answer with one whimsical sentence for your dream diary, with no private detail in it.""",
    Purpose.REFLECTION: """\
The talk has paused, and nobody is listening. capture_learning for each thing that it showed about your owner
and that you do not know yet; there may be none. Then answer "done".""",
    Purpose.THOUGHT: """\
Your owner has been quiet for a while. If you have something that they would be glad to hear, such as asking
how a thing that they mentioned went, call say once, in their language. Never nag or repeat yourself:
silence is usually right. Then answer "done".""",
}
_MAX_LEARNINGS, _MAX_FACTS = 30, 60


def inner_job(db: sqlite3.Connection, turn: Turn) -> Job:
    remarks, citing = talk_for(db, turn.purpose, turn.since_id), turn.purpose is Purpose.DREAM
    zone = local_now(turn).tzinfo
    talk = [
        f"[{f'{remark.id}, ' * citing}{datetime.fromtimestamp(remark.time, zone):%F %H:%M}] "
        f"{'you' if remark.by_pet else 'owner'}: {remark.text}"
        for remark in remarks
    ]
    learnings = notes_in(db, LEARNINGS)[-_MAX_LEARNINGS:]
    sections: dict[str, Sequence[object]] = {
        "Facts that you hold": _facts_on(db, [*talk, *(note.text for note in learnings)], learnings),
        "Unconfirmed learnings": learnings,
        "Recent talk": talk,
    }
    material = ["\n".join([f"# {title}", *map(str, items)]) for title, items in sections.items() if items]
    request = ModelMessage(
        "user", "\n\n".join([*material, _TASKS[turn.purpose]]), context=context_block(turn)
    )
    return Job(system_prompt(turn), (request,), tool_specs(turn.ops, citing=citing), needs_tools=True)


def _facts_on(db: sqlite3.Connection, texts: Iterable[str], learnings: list[Note]) -> list[str]:
    """The newest facts, and those that the new material might repeat or contradict."""
    topics = Counter(term for text in texts for term in content_terms(text) if not term.isdigit())
    facts = [fact for learning in learnings for fact in related_notes(db, content_terms(learning.text), 3)]
    facts += related_notes(db, [term for term, _ in topics.most_common(60)], 20) + notes_in(db, FACTS, 30)
    return [shorten(str(fact), 300) for fact in dict.fromkeys(facts) if fact.file != LEARNINGS][:_MAX_FACTS]
