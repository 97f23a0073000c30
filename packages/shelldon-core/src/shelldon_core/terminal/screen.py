"""The interactive chat. Finished messages scroll away; the face, the draft and the input are redrawn."""

import asyncio
import shutil
from contextlib import suppress

from prompt_toolkit import PromptSession, print_formatted_text
from prompt_toolkit.application import in_terminal
from prompt_toolkit.application.current import set_app
from prompt_toolkit.completion import WordCompleter
from prompt_toolkit.formatted_text import FormattedText
from prompt_toolkit.utils import get_cwidth

from shelldon_contracts.bodies.chat import Activity, Draft, Face, OutboundMessage, Outcome, Receipt
from shelldon_contracts.bodies.link import Welcome
from shelldon_contracts.bus.envelope import AnyBody
from shelldon_contracts.errors import OwnerError
from shelldon_contracts.home import Home
from shelldon_contracts.text import printable

from ..control import query
from .link import PetStopped, TerminalLink
from .progress import activity_line
from .threads import in_daemon_thread

_PET, _YOU, _ASIDE, _TROUBLE = "bold ansigreen", "bold ansicyan", "ansibrightblack", "ansiyellow"
_RECALLED_INPUTS = 100


class ChatScreen:
    def __init__(self, home: Home) -> None:
        self._home = home
        self._link = TerminalLink(home, adopts=True, watches_face=True)
        self._commands = WordCompleter([], sentence=True)
        self._session: PromptSession[str] = PromptSession(
            self._live_area,
            erase_when_done=True,
            completer=self._commands,
            complete_while_typing=False,
            reserve_space_for_menu=0,
        )
        self._name = ""
        self._face = ""
        self._aside = ""
        self._attempt, self._draft = "", ""
        self._unanswered: set[str] = set()
        self._ready = asyncio.Event()

    async def run(self) -> None:
        async with self._link.leaving():
            listener, typist = asyncio.create_task(self._listen()), asyncio.create_task(self._read_input())
            await asyncio.wait([listener, typist], return_when=asyncio.FIRST_COMPLETED)
            typist.cancel()
            with suppress(asyncio.CancelledError):
                await typist
            if listener.done():
                listener.result()

    async def _read_input(self) -> None:
        await self._ready.wait()
        while True:
            try:
                text = await self._session.prompt_async()
            except KeyboardInterrupt:
                if self._unanswered:
                    text = "/stop"
                elif self._session.default_buffer.text:
                    continue
                else:
                    return
            except EOFError:
                return
            if text.strip() in ("/quit", "/exit"):
                return
            if text.strip() == "/stop":
                self._unanswered.clear()
            if text.strip():
                self._unanswered.add(self._link.say(text))
                await self._print(_YOU, "you", text)

    async def _listen(self) -> None:
        async for event in self._link.events():
            await self._take(event)
            self._session.app.invalidate()

    async def _take(self, event: AnyBody | PetStopped) -> None:
        match event:
            case Welcome():
                self._name = printable(event.pet_name)
                self._commands.words = [f"/{command.name}" for command in event.commands] + ["/quit"]
                self._draft = self._aside = ""
                if not self._ready.is_set():
                    await self._show_opening()
                    self._ready.set()
            case Face():
                self._face = printable(event.text)
            case Draft():
                kept = self._draft if event.attempt == self._attempt else ""
                self._attempt, self._draft, self._aside = event.attempt, kept + printable(event.text), ""
            case Activity():
                self._aside = activity_line(event) or "…"
            case OutboundMessage():
                if event.outcome is not Outcome.HELD:
                    self._unanswered.difference_update(event.replies_to)
                # A command's reply can come in the midst of a turn, whose draft must stay.
                if (
                    not self._unanswered
                    or event.outcome is Outcome.HELD
                    or event.text.startswith(self._draft.strip())
                ):
                    self._draft = self._aside = ""
                await self._print(
                    _PET if event.outcome is Outcome.ANSWERED else _TROUBLE, self._name, event.text
                )
                self._link.confirm(event)
            case Receipt() if event.error:
                self._unanswered.discard(event.message_id)
                await self._print(_TROUBLE, self._name, f"{event.error} Press Up to send it again.")
            case PetStopped():
                self._face, self._draft = "", ""
                self._aside = "The pet has been stopped. Your next message wakes it."

    async def _show_opening(self) -> None:
        remarks = []
        with suppress(OwnerError):  # Core is restarting; the chat works without these.
            remarks = await in_daemon_thread(query, self._home, "recent", limit=_RECALLED_INPUTS)
        for remark in remarks:
            if not remark["by_pet"]:
                self._session.history.append_string(remark["text"])
        for remark in remarks[-2:]:
            await self._print(_ASIDE, self._name if remark["by_pet"] else "you", remark["text"], _ASIDE)
        print_formatted_text(
            FormattedText([(_ASIDE, "/help lists commands. Ctrl-C stops a reply, Ctrl-D leaves.")])
        )

    async def _print(self, style: str, speaker: str, text: str, text_style: str = "") -> None:
        line = FormattedText([(style, f"{speaker}> "), (text_style, printable(text))])
        with set_app(self._session.app):
            async with in_terminal():
                self._session.app.print_text(FormattedText([*line, ("", "\n")]))

    def _live_area(self) -> FormattedText:
        columns, rows = shutil.get_terminal_size()
        speech = _wrap(f"{self._face} {self._draft or self._aside}".expandtabs(), columns - 1)
        text = "\n".join(speech[-max(rows - 4, 1) :])
        face = self._face if text.startswith(self._face) else ""
        rest = text.removeprefix(face)
        return FormattedText([(_PET, face), ("" if self._draft else _ASIDE, f"{rest}\n"), (_YOU, "you> ")])


def _wrap(text: str, columns: int) -> list[str]:
    """Lines cut by their width on screen, since prompt_toolkit wraps only a prompt's last line."""
    lines, width = [""], 0
    for character in text[-20_000:]:
        step = get_cwidth(character)
        if character == "\n" or width + step > columns:
            lines.append("")
            width = 0
        if character != "\n":
            lines[-1] += character
            width += step
    return lines
