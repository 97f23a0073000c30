"""Receiving and sending."""

from collections.abc import Sequence
from contextlib import suppress

from shelldon_contracts import (
    MAX_ATTACHMENT_BYTES,
    Attachment,
    Capabilities,
    CommandInfo,
    Inbox,
    Outgoing,
    Pet,
    RoomClosed,
    Transport,
)

from . import TOKEN, Settings
from .markdown import render
from .updates import KINDS, Json, read_update

_MAX_ENTITIES = 100


class Telegram(Transport):
    capabilities = Capabilities(
        max_length=4096, length_unit="utf-16", streaming=True, buttons=True, attachments=True
    )

    def __init__(self, pet: Pet) -> None:
        from . import bot

        super().__init__(pet)
        self._poll_seconds = pet.settings(Settings).poll_seconds
        self._bot = bot.make_bot(pet.secret(TOKEN), pet.settings(Settings))
        self._plain_errors = bot.plain_errors
        self._offset = 0

    async def receive(self, inbox: Inbox) -> None:
        """Asking from a higher offset is what acknowledges, so Telegram itself keeps the cursor."""
        with self._plain_errors():
            name = (await self._bot.get_me()).username or ""
            await self._bot.delete_webhook()
            wait = 0  # The first poll returns at once, to show that all is well.
            while True:
                asked = {"offset": self._offset, "timeout": wait, "allowed_updates": KINDS}
                updates = await self._bot.do_api_request(
                    "getUpdates", asked, read_timeout=self._poll_seconds * 1.2 + 2
                )
                inbox.connected()
                wait, self._offset = self._poll_seconds, self._offset * bool(updates)
                for update in updates:
                    if message := read_update(update, name, self._download):
                        await inbox.put(message)
                    if press := update.get("callback_query"):
                        await self._end_press(press)
                    self._offset = update["update_id"] + 1

    async def send(self, message: Outgoing) -> None:
        from telegram import InlineKeyboardButton, InlineKeyboardMarkup, LinkPreviewOptions, MessageEntity
        from telegram.error import BadRequest

        buttons = [InlineKeyboardButton(each.label, callback_data=each.command) for each in message.choices]
        text, entities = (message.text, []) if message.verbatim else render(message.text)
        styled = [MessageEntity(**entity._asdict()) for entity in entities]
        forms = [(text, styled), (message.text, []), ("(Telegram would not take what I wrote here.)", [])]
        for words, marks in forms[len(entities) > _MAX_ENTITIES :]:
            with suppress(BadRequest), self._plain_errors():
                await self._bot.send_message(
                    text=words,
                    **_place(message.room),
                    entities=marks or None,
                    # Telegram would fetch any address that a model wrote, with whatever it put in it.
                    link_preview_options=LinkPreviewOptions(is_disabled=True),
                    reply_markup=InlineKeyboardMarkup([buttons]) if buttons and words == text else None,
                )
                return
        raise RoomClosed

    async def draft(self, room: str, text: str) -> None:
        if room.startswith("-"):  # Groups have no drafts.
            return await self.typing(room)
        with self._plain_errors():
            await self._bot.send_message_draft(int(room), 1, render(text)[0])
        return None

    async def typing(self, room: str) -> None:
        with self._plain_errors():
            await self._bot.send_chat_action(action="typing", **_place(room))

    async def show_commands(self, commands: Sequence[CommandInfo]) -> None:
        with self._plain_errors():
            await self._bot.set_my_commands(
                [(each.name, each.summary) for each in commands[:100] if "-" not in each.name]
            )

    async def _end_press(self, press: Json) -> None:
        from telegram.error import TelegramError

        with suppress(TelegramError, KeyError):  # It may be too old for that.
            await self._bot.answer_callback_query(press["id"])
            await self._bot.edit_message_reply_markup(
                press["message"]["chat"]["id"], press["message"]["message_id"]
            )

    async def _download(self, file: Json) -> list[Attachment]:

        data, size = b"", file.get("file_size", 0)
        if "file_id" in file and size <= MAX_ATTACHMENT_BYTES:
            data = bytes(await (await self._bot.get_file(file["file_id"])).download_as_bytearray())
        return [Attachment(file.get("file_name", ""), file.get("mime_type", ""), data, size)]


def _place(room: str) -> Json:
    chat, _, topic = room.partition("/")
    return {"chat_id": chat, "message_thread_id": int(topic) if topic else None}
