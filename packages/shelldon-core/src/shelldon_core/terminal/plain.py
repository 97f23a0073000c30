"""Talking with no screen to redraw: `ask`, and the chat through a pipe. Only whole replies reach stdout."""

import asyncio
import os
import select
import sys
from collections.abc import AsyncIterator, Sequence
from typing import TextIO

from shelldon_contracts.bodies.chat import MAX_MESSAGE_CHARS, Activity, OutboundMessage, Outcome, Receipt
from shelldon_contracts.errors import OwnerError
from shelldon_contracts.home import Home
from shelldon_contracts.text import printable

from .link import PetStopped, TerminalLink
from .progress import StderrProgress
from .threads import in_daemon_thread

_PIPE_WAIT_SECONDS = 1.0


class _Exchange:
    """Prints what arrives, and lets a caller wait for the fate of one message."""

    def __init__(self, link: TerminalLink) -> None:
        self._link = link
        self._progress = StderrProgress()
        self._awaited = ""
        self._sent: set[str] = set()
        self._fate: asyncio.Future[bool] | None = None

    async def converse(self, texts: AsyncIterator[str]) -> int:
        """Send each text after the last one's reply. The exit status is 1 if any went unanswered."""
        async with self._link.leaving():
            tasks = asyncio.create_task(self._listen()), asyncio.create_task(self._speak(texts))
            try:
                done, _ = await asyncio.wait(tasks, return_when=asyncio.FIRST_COMPLETED)
                return done.pop().result()
            except asyncio.CancelledError:
                await self._take_back()
                raise
            finally:
                self._progress.clear()

    async def _speak(self, texts: AsyncIterator[str]) -> int:
        answered = [await self._send(text) async for text in texts]
        return 0 if all(answered) else 1

    async def _send(self, text: str) -> bool:
        self._fate = asyncio.get_running_loop().create_future()
        self._awaited = self._link.say(text)
        self._sent.add(self._awaited)
        return await self._fate

    async def _take_back(self) -> None:
        """Ctrl-C: the question is no longer wanted."""
        if self._awaited:
            await asyncio.wait([asyncio.create_task(self._send("/stop"))], timeout=1)

    async def _listen(self) -> int:
        async for event in self._link.events():
            match event:
                case OutboundMessage():
                    answered = event.outcome is Outcome.ANSWERED
                    if event.replies_to and self._sent.isdisjoint(event.replies_to):
                        self._print(f"(To an earlier message:) {event.text}", answered=False)
                    else:
                        self._print(event.text, answered=answered)
                    self._link.confirm(event)
                    self._settle(event.replies_to, answered=answered)
                case Activity():
                    self._progress.show(event)
                    self._settle(event.held, answered=False)
                case Receipt() if event.error:
                    self._print(event.error, answered=False)
                    self._settle([event.message_id], answered=False)
                case PetStopped() if self._awaited:
                    self._print(
                        "The pet was stopped. It has your message, and will answer in the chat.",
                        answered=False,
                    )
                    break
        return 1

    def _print(self, text: str, *, answered: bool) -> None:
        self._progress.clear()
        print(printable(text), file=sys.stdout if answered else sys.stderr, flush=True)

    def _settle(self, message_ids: Sequence[str], *, answered: bool) -> None:
        if self._fate and not self._fate.done() and self._awaited in message_ids:
            self._awaited = ""
            self._fate.set_result(answered)


def read_question(words: Sequence[str]) -> str:
    text = " ".join(word for word in words if word != "-")
    if not text or "-" in words:
        if os.isatty(0) and not words:
            raise OwnerError('Give the question, as in: shelldon ask "How are you?"')
    elif os.isatty(0) or sys.stdin is None:
        return text
    elif not select.select([0], [], [], _PIPE_WAIT_SECONDS)[0]:
        # Scripts and ssh pass on pipes that never end.
        print(
            "Nothing came on stdin, so it is left out. To wait for it, add - to the command.", file=sys.stderr
        )
        return text
    piped = _open_stdin().read(MAX_MESSAGE_CHARS + 1)
    whole = f"{text}\n\n{piped}" if text else piped
    return whole if len(piped) > MAX_MESSAGE_CHARS else whole.rstrip()


async def ask(home: Home, text: str) -> int:
    async def once() -> AsyncIterator[str]:
        yield text

    return await _Exchange(TerminalLink(home, adopts=False)).converse(once())


async def chat_through_pipe(home: Home) -> int:
    return await _Exchange(TerminalLink(home, adopts=True)).converse(_stdin_lines())


async def _stdin_lines() -> AsyncIterator[str]:
    stdin = _open_stdin()
    while line := await in_daemon_thread(_read_line, stdin):
        if line.strip():
            yield line.removesuffix("\n")


def _read_line(stdin: TextIO) -> str:
    """Of an oversized line, only enough is kept for core to refuse it."""
    line = rest = stdin.readline(MAX_MESSAGE_CHARS + 1)
    while rest and not rest.endswith("\n"):
        rest = stdin.readline(MAX_MESSAGE_CHARS)
    return line


def _open_stdin() -> TextIO:
    return os.fdopen(0, encoding="utf-8-sig", errors="replace", closefd=False)
