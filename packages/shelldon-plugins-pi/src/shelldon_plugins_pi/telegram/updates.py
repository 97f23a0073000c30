"""What an update says, in the SDK's terms."""

import re
from collections.abc import Awaitable, Callable, Sequence
from functools import partial
from typing import Any, TypeAlias

from shelldon_contracts import Attachment, Incoming

Json: TypeAlias = dict[str, Any]
KINDS = ("message", "edited_message", "callback_query")
_NOT_TALK = {
    "pinned_message",
    "write_access_allowed",
    "message_auto_delete_timer_changed",
    "chat_background_set",
}
_LONGEST_SIDE = 1600


def read_update(
    update: Json, bot_name: str, download: Callable[[Json], Awaitable[Sequence[Attachment]]]
) -> Incoming | None:
    press = update.get("callback_query")
    message = (press or update).get("message") or update.get("edited_message")
    sender = (press or message or {}).get("from")
    if not message or not sender or _NOT_TALK & message.keys():
        return None
    text = press.get("data", "") if press else message.get("text") or message.get("caption") or ""
    edited = "edited_message" in update
    if edited and not text:  # A live location has moved.
        return None
    mention = re.compile(rf"@{re.escape(bot_name)}\b", re.IGNORECASE)
    replied = {} if press else message.get("reply_to_message", {})
    addressed = bool(press or mention.search(text) or re.match(r"/\w+(\s|$)", text))
    addressed |= replied.get("from", {}).get("username") == bot_name
    file = None if press or edited else _file_in(message, is_all=not text and not _in_words(message))
    text = re.sub(rf"(?i)^(/\w+)?{mention.pattern}", r"\1", text).strip() or text or _in_words(message)
    quoted = message.get("quote", replied).get("text") or replied.get("caption", "")
    if "photo" in replied and not file and not edited and not text.startswith("/"):
        file = _file_in(replied, is_all=False)
    if not press and message.keys() & {"forward_origin", "via_bot"}:  # Somebody else's words.
        text, quoted = "", text
    topic = (
        f"/{message['message_thread_id']}"
        if message.get("is_topic_message") and message["chat"]["id"] < 0
        else ""
    )
    return Incoming(
        sender=sender["id"],
        room=f"{message['chat']['id']}{topic}",
        # Telegram may start its numbers afresh, and each bot has its own.
        id=f"{update['update_id']}.{message.get('date')}",
        text=text,
        sender_name=sender.get("first_name", ""),
        group=message["chat"]["type"] != "private",
        addressed=addressed,
        quoted=quoted,
        edited=edited,
        attachments=partial(download, file) if file else None,
    )


def _in_words(message: Json) -> str:
    if sticker := message.get("sticker"):
        return f"(a sticker) {sticker.get('emoji', '')}"
    if place := message.get("location"):
        return f"(a location: {place['latitude']}, {place['longitude']})"
    return ""


def _file_in(message: Json, *, is_all: bool) -> Json | None:
    """With no `file_id`, it is not worth a download."""
    if sizes := message.get("photo"):
        modest = [size for size in sizes if max(size["width"], size["height"]) <= _LONGEST_SIDE] or sizes[:1]
        return {"file_name": "that picture", **max(modest, key=lambda size: size["width"])}
    if message.keys() & {"video", "video_note", "animation"}:
        return {"file_name": "videos"}
    if sound := message.get("voice") or message.get("audio"):
        return {"file_name": "that recording", "mime_type": "audio/ogg", **sound}
    return message.get("document") or ({"file_name": "that kind of message"} if is_all else None)
