"""What `shelldon-broker` becomes once its environment is clean."""

import sys

from shelldon_contracts.errors import OwnerError
from shelldon_contracts.home import Home
from shelldon_contracts.runtime.locks import RoleLock
from shelldon_contracts.runtime.logs import start_logging
from shelldon_contracts.runtime.process import Launch, Pulse, show_role

from .daemon import serve

_UNWATCHED_SECONDS = 86_400  # No supervisor takes this pulse.


def _main() -> None:
    home = Home.locate()
    try:
        home.create()
    except OwnerError as error:
        sys.exit(str(error))
    if not RoleLock(home, "broker").acquire():
        sys.exit(f"A broker is already running on {home.root}. End it with `shelldon stop` first.")
    show_role("broker")
    start_logging(home, "broker")
    serve(Launch(home, Pulse(_UNWATCHED_SECONDS)))


if __name__ == "__main__":
    _main()
