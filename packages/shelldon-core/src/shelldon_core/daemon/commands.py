"""Slash commands: handled once, here, the same on every transport and with no model call."""

from collections.abc import Callable

from msgspec import Struct

from shelldon_contracts.bodies.link import CommandInfo
from shelldon_contracts.errors import OwnerError
from shelldon_contracts.text import parse_command

from ..store.inbox import Conversation
from ..turns.errand import Errand


class Deferred:
    """A command's answer comes later, from a plugin. Until then its message waits in the inbox."""


Handler = Callable[[Conversation, str], str | Errand | Deferred]


class _Command(Struct, frozen=True):
    summary: str
    handler: Handler
    for_guests: bool
    verbatim: bool
    on_arrival: Callable[[str], str] | None


class Commands:
    def __init__(self) -> None:
        self.on_deferred: Callable[[], None] = lambda: None
        self.answer_later: dict[str, Callable[[Callable[[str, bool], None]], None]] = {}
        """For core's own deferred commands. Each is given a function that takes its text, and failure."""
        self._commands: dict[str, _Command] = {}
        self.add("help", "list these commands", self._help, for_guests=True)

    def add(
        self,
        name: str,
        summary: str,
        handler: Handler,
        *,
        for_guests: bool = False,
        verbatim: bool = False,
        on_arrival: Callable[[str], str] | None = None,
    ) -> None:
        """The handler runs in the transaction that stores its reply.

        One that returns an errand must change nothing: it is asked again when the message's turn comes.
        What cannot wait for that goes in `on_arrival`, which returns the argument to store.
        """
        self._commands[name] = _Command(summary, handler, for_guests, verbatim, on_arrival)

    def remove(self, name: str) -> None:
        del self._commands[name]

    def arrive(self, conversation: Conversation, text: str) -> str:
        """The text as it is to be stored."""
        name, argument = parse_command(text) or ("", "")
        command = self._commands.get(name)
        if command and command.on_arrival and conversation.private:
            return f"/{name} {command.on_arrival(argument)}"
        return text

    def is_verbatim(self, name: str) -> bool:
        return name in self._commands and self._commands[name].verbatim

    def listing(self, *, private: bool = True) -> tuple[CommandInfo, ...]:
        allowed = {name: c for name, c in self._commands.items() if private or c.for_guests}
        return tuple(CommandInfo(name, command.summary) for name, command in allowed.items())

    def run(self, conversation: Conversation, name: str, argument: str) -> str | Errand | Deferred:
        command = self._commands.get("help" if name == "start" else name)  # Chat apps open with /start.
        if command is None:
            import difflib

            names = [info.name for info in self.listing(private=conversation.private)]
            nearest = difflib.get_close_matches(name, names, n=1)
            advice = f"Did you mean /{nearest[0]}?" if nearest else "/help lists the ones that I know."
            raise OwnerError(f"I don't know /{name}. {advice}")
        if not (conversation.private or command.for_guests):
            raise OwnerError(f"/{name} is for my owner, in private.")
        return command.handler(conversation, argument)

    def _help(self, conversation: Conversation, _: str) -> str:
        lines = [f"/{info.name} - {info.summary}" for info in self.listing(private=conversation.private)]
        return "\n".join(["Just talk to me, or use a command:", *lines])
