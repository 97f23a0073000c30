"""A terminal's own process, with no secret in its environment: `chat`, or `ask TEXT…`."""

import asyncio
import os
import sys

from shelldon_contracts.bus.framing import ProtocolError
from shelldon_contracts.errors import OwnerError
from shelldon_contracts.home import Home
from shelldon_contracts.runtime.process import show_role
from shelldon_contracts.text import printable

from .plain import ask, chat_through_pipe, read_question


def _main(mode: str, *words: str) -> int:
    show_role("terminal")
    home = Home.locate()
    if mode == "ask":
        return asyncio.run(ask(home, read_question(words)))
    if not (os.isatty(0) and sys.stdout.isatty()):
        return asyncio.run(chat_through_pipe(home))
    from .screen import ChatScreen

    asyncio.run(ChatScreen(home).run())
    return 0


if __name__ == "__main__":
    sys.stdout.reconfigure(errors="replace")  # type: ignore[union-attr]
    try:
        sys.exit(_main(*sys.argv[1:]))
    except (OwnerError, ProtocolError) as error:
        sys.exit(printable(str(error)))
    except KeyboardInterrupt:
        sys.exit(130)
    except BrokenPipeError:
        os._exit(141)  # A normal exit would try the flush again.
