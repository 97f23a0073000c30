"""The broker's two entry points. Each imports what it needs, so that `--help` needs nothing."""

import sys
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from shelldon_contracts.runtime.process import Launch

_HELP = """\
Usage: shelldon-broker

Run the pet's broker alone, beside shelldon-core. It holds the keys and calls the models.
It takes no options: SHELLDON_HOME names the pet's folder. `shelldon run` starts the whole pet."""


def serve(launch: "Launch") -> None:
    """As an actor of the supervisor, which may have to wait for the last one to go."""
    from shelldon_contracts.runtime.locks import RoleLock
    from shelldon_contracts.runtime.process import run_actor

    from .wiring import assemble

    RoleLock(launch.home, "broker").acquire(wait=True)
    run_actor(launch, lambda: assemble(launch.home).run())


def main() -> None:
    """The `shelldon-broker` command."""
    if sys.argv[1:] in (["--help"], ["-h"]):
        print(_HELP)
    elif sys.argv[1:]:
        sys.exit(_HELP)
    else:
        from shelldon_contracts.errors import OwnerError
        from shelldon_contracts.runtime.environment import exec_clean
        from shelldon_contracts.runtime.versions import refuse_misfits

        try:
            refuse_misfits("shelldon-broker")
        except OwnerError as error:
            sys.exit(str(error))
        exec_clean("shelldon_broker.standalone", ())
