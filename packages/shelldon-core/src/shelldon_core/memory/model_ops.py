"""The memory ops that a model may propose."""

from shelldon_contracts.bodies import ops
from shelldon_contracts.errors import OwnerError
from shelldon_contracts.memory.notes import LEARNINGS
from shelldon_contracts.memory.recall import recall, related_notes
from shelldon_contracts.memory.words import content_terms

from ..daemon.core import Core
from ..turns.ops import Occasion
from .erasure import scrub
from .files import ABOUT, EPISODES, SUMMARY
from .keeper import Keeper

_SEARCH_BYTES = 4000


def install(core: Core) -> None:
    def remember(op: ops.Remember, occasion: Occasion) -> str:
        near = related_notes(core.db.connection, content_terms(op.text), 3) if occasion.rehearsal else []
        others = "\n".join(str(note) for note in near if note.id not in op.replaces)
        done = Keeper(core, occasion).remember(
            op.text, person=op.person, replaces=op.replaces, sensitive=op.sensitive
        )
        return f"{done}\nIf it outdates one of these, call again with replaces:\n{others}" if others else done

    def forget(op: ops.Forget, occasion: Occasion) -> str:
        keeper = Keeper(core, occasion)
        return keeper.forget([keeper.note(op.id)])

    def promote(op: ops.Promote, occasion: Occasion) -> str:
        keeper = Keeper(core, occasion)
        if (learning := keeper.note(op.id)).file != LEARNINGS and not op.sensitive:
            raise OwnerError(f"#{op.id} is a fact already.")
        return keeper.remember(learning.text, replaces=[op.id], sensitive=op.sensitive)

    def rewrite_summary(op: ops.RewriteSummary, occasion: Occasion) -> str:
        keeper = Keeper(core, occasion)
        keeper.mark_as_digest(op.text, 0, core.db.value("SELECT max(id) FROM messages") or 0)
        return keeper.rewrite(SUMMARY, occasion.knowledge.summary, op.text)

    def search(op: ops.SearchMemory, _: Occasion) -> str:
        return (
            recall(core.db.connection, op.query, core.local_now(), _SEARCH_BYTES, any_word=True)
            or "Nothing found."
        )

    core.ops.add(ops.Remember, remember)
    core.ops.add(ops.Forget, forget)
    core.ops.add(ops.Promote, promote)
    core.ops.add(ops.RewriteSummary, rewrite_summary)
    core.ops.add(ops.SearchMemory, search)
    core.ops.add(ops.Prune, lambda op, occasion: Keeper(core, occasion).prune(op.id))
    core.ops.add(ops.LogEpisode, lambda op, occasion: Keeper(core, occasion).remember(op.text, file=EPISODES))
    core.ops.add(
        ops.CaptureLearning, lambda op, occasion: Keeper(core, occasion).remember(op.text, file=LEARNINGS)
    )
    core.ops.add(
        ops.RewriteAbout,
        lambda op, occasion: Keeper(core, occasion).rewrite(ABOUT, occasion.knowledge.about, op.text),
    )
    core.notebook.on_emptied = core.outbox.tell_owner
    core.notebook.write_journal()
    scrub(core)
