"""Giving an actor the secrets that it names, and never a glimpse of the rest."""

import json
import subprocess
from collections.abc import Iterable

from ..errors import OwnerError
from ..home import Home
from .environment import module_command, stash_descriptor
from .logs import hide_in_logs

_TRIES = 10


def fetch_secrets(home: Home, names: Iterable[str]) -> dict[str, str]:
    """Those of `names` that are set, in `secrets.env` or else the environment. Logs hide them from now on.

    A short-lived helper does the reading, so this blocks for the start of a Python process.
    """
    stash = stash_descriptor()
    command = module_command(f"{__package__}.secrets_helper", str(home.root), *names)
    for _ in range(_TRIES):
        helper = subprocess.run(
            command,
            pass_fds=() if stash is None else (stash,),
            stdin=subprocess.DEVNULL,
            capture_output=True,
            text=True,
            check=False,
        )
        if helper.returncode >= 0:  # Else it was killed, as for want of memory: no fault of the file.
            break
    if helper.returncode:
        raise OwnerError(helper.stderr.strip() or f"{home.secrets} could not be read.")
    secrets: dict[str, str] = json.loads(helper.stdout)
    hide_in_logs(value for name, value in secrets.items() if name.lower() != "no_proxy")
    return secrets
