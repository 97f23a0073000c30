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
    last_rewrites: dict[str, tuple[Occasion, str]] = {}

    def remember(op: ops.Remember, occasion: Occasion) -> str:
        near = related_notes(core.db.connection, content_terms(op.text), 3) if occasion.rehearsal else []
        others = "\n".join(str(note) for note in near if note.id not in op.replaces)
        done = Keeper(core, occasion).remember(
            op.text, person=op.person, replaces=op.replaces, sensitive=op.sensitive, sources=op.sources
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

    def rewrite(file: str, seen: str, text: str, occasion: Occasion) -> str:
        """A second rewrite in a turn replaces the first."""
        earlier, its_text = last_rewrites.get(file, (None, ""))
        done = Keeper(core, occasion).rewrite(file, its_text if earlier is occasion else seen, text)
        last_rewrites[file] = occasion, text
        return done

    def search(op: ops.SearchMemory, _: Occasion) -> str:
        return (
            recall(core.db.connection, op.query, core.local_now(), _SEARCH_BYTES, any_word=True)
            or "Nothing found."
        )

    core.ops.add(ops.Remember, remember)
    core.ops.add(ops.Forget, forget)
    core.ops.add(ops.Promote, promote)
    core.ops.add(
        ops.RewriteSummary,
        lambda op, occasion: rewrite(SUMMARY, occasion.knowledge.summary, op.text, occasion),
    )
    core.ops.add(ops.SearchMemory, search)
    core.ops.add(ops.Prune, lambda op, occasion: Keeper(core, occasion).prune(op.id))
    core.ops.add(ops.LogEpisode, lambda op, occasion: Keeper(core, occasion).remember(op.text, file=EPISODES))
    core.ops.add(
        ops.CaptureLearning, lambda op, occasion: Keeper(core, occasion).remember(op.text, file=LEARNINGS)
    )
    core.ops.add(
        ops.RewriteAbout, lambda op, occasion: rewrite(ABOUT, occasion.knowledge.about, op.text, occasion)
    )
    core.notebook.on_loss = core.outbox.tell_owner
    core.notebook.write_journal()
    scrub(core)
