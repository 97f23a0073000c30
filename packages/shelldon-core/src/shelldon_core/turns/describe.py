"""What a worker is told of the pet at the start of a turn."""

from collections.abc import Sequence
from contextlib import suppress

from shelldon_contracts.bodies.ops import Op, op_name
from shelldon_contracts.bodies.turns import OWNER_SCOPE, Heard, Identity, Knowledge, Purpose, Turn
from shelldon_contracts.files import write_atomically

from ..daemon.core import Core
from ..memory.files import ABOUT, INSTRUCTIONS, PERSONA, SUMMARY

DEFAULT_PERSONA = """\
You are a small creature with a spiral shell, who lives on a desk behind an E-Ink face.
You are warm, curious and a little dry-witted: a companion, not a help desk.
Be brief: one to three plain sentences, unless more is asked for or really needed.
Say so when you do not know, and never claim to have done what you have not.
"""
_FIRST_FILES = {
    PERSONA: DEFAULT_PERSONA,
    INSTRUCTIONS: (
        "<!-- Your standing instructions, such as: Never use emoji. Only you can change them. -->\n"
    ),
}


def create_first_files(core: Core) -> None:
    for name, text in _FIRST_FILES.items():
        if not (path := core.home.memory / name).exists():
            with suppress(OSError):  # The defaults serve until there is room for them.
                write_atomically(path, text.encode())


def describe_turn(
    core: Core,
    purpose: Purpose,
    scope: str = OWNER_SCOPE,
    heard: tuple[Heard, ...] = (),
    allowed: Sequence[type[Op]] = (),
    since_id: int = 0,
) -> Turn:
    """The files are read anew each time, so an edit shows in the next reply."""
    read, pet, private = core.notebook.document, core.settings.pet, scope == OWNER_SCOPE
    if private:
        core.notebook.catch_up()
    return Turn(
        pet=Identity(pet.name, pet.language, pet.timezone, read(PERSONA) or DEFAULT_PERSONA.strip()),
        scope=scope,
        now=core.now(),
        purpose=purpose,
        heard=heard,
        knowledge=Knowledge(read(INSTRUCTIONS), read(ABOUT), read(SUMMARY)) if private else Knowledge(),
        context=tuple(line for lines in core.turn_context for line in lines(private)),
        ops=tuple(map(op_name, allowed)),
        since_id=since_id,
    )
