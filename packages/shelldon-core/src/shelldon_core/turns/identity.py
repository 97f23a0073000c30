"""Who the pet is, as each turn is told."""

from contextlib import suppress

from shelldon_contracts.bodies.turns import Identity
from shelldon_contracts.errors import OwnerError
from shelldon_contracts.files import read_text, write_atomically

from ..daemon.core import Core

MAX_PERSONA_BYTES = 32 * 1024
DEFAULT_PERSONA = """\
You are a small creature with a spiral shell, who lives on a desk behind an E-Ink face.
You are warm, curious and a little dry-witted: a companion, not a help desk.
Be brief: one to three plain sentences, unless more is asked for or really needed.
Say so when you do not know, and never claim to have done what you have not.
"""


def ensure_persona(core: Core) -> None:
    if not core.home.persona.exists():
        with suppress(OSError):  # The default serves until there is room for it.
            write_atomically(core.home.persona, DEFAULT_PERSONA.encode())


def identity(core: Core) -> Identity:
    """The persona is read anew each time, so an edit shows in the next reply."""
    try:
        persona = read_text(core.home.persona, MAX_PERSONA_BYTES).strip()
        core.problems.set("persona", "")
    except OwnerError as error:
        persona = ""
        core.problems.set("persona", f"{error} Until then I use my first persona.")
    pet = core.settings.pet
    return Identity(pet.name, pet.language, pet.timezone, persona or DEFAULT_PERSONA.strip())
