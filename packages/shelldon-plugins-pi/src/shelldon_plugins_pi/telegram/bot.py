"""The library's `Bot`, and its errors in the pet's words. Only the transport's process imports this."""

# ruff: noqa: E402
import re
import ssl
import warnings
from collections.abc import Iterator
from contextlib import contextmanager

from .slimming import import_slimly

import_slimly()

from telegram import Bot
from telegram.error import (
    BadRequest,
    ChatMigrated,
    Conflict,
    Forbidden,
    InvalidToken,
    NetworkError,
    RetryAfter,
)
from telegram.request import HTTPXRequest

from shelldon_contracts import RoomClosed, ServiceTrouble

from . import Settings

# Updates are read as plain data, so that one that the library cannot parse holds up no other.
warnings.filterwarnings("ignore", "Please use 'Bot.getUpdates'")
warnings.filterwarnings("ignore", ".*retry_after")


_GONE = re.compile("blocked by|kicked|deactivated|not a member|can.t (initiate|send)|was deleted")


def make_bot(token: str, settings: Settings) -> Bot:
    base = settings.base_url.rstrip("/").removesuffix("/bot")
    request = HTTPXRequest(
        connection_pool_size=8,
        read_timeout=30,
        connect_timeout=15,
        pool_timeout=30,
        proxy=settings.proxy or None,
        httpx_kwargs={"verify": base.startswith("https:") and ssl.create_default_context()},
    )
    return Bot(token, f"{base}/bot", f"{base}/file/bot", request=request, get_updates_request=request)


@contextmanager
def plain_errors() -> Iterator[None]:
    """No cause is chained, since the library puts the token in its messages."""
    try:
        yield
    except InvalidToken:
        fix = "Get one from @BotFather, and run: shelldon plugins configure telegram"
        raise ServiceTrouble(f"Telegram does not take the token. {fix}", wait=2) from None
    except Conflict:
        raise ServiceTrouble(
            "Another program is using this bot. Stop it, or give each a bot of its own.", wait=2
        ) from None
    except RetryAfter as error:
        wait = error.retry_after if isinstance(error.retry_after, int) else error.retry_after.total_seconds()
        raise ServiceTrouble("Telegram is limiting the bot. I will go on when it allows.", wait) from None
    except (Forbidden, ChatMigrated) as error:
        if isinstance(error, ChatMigrated) or _GONE.search(error.message):
            raise RoomClosed from None
        raise ServiceTrouble(
            "Something forbids the bot's requests. Check any proxy or filter on the way."
        ) from None
    except BadRequest:
        raise
    except NetworkError as error:
        cause = type(error.__cause__).__name__ if error.__cause__ else error.message[:100]
        raise ServiceTrouble(
            f"Telegram cannot be reached ({cause}). Check the network; I will keep trying."
        ) from None
