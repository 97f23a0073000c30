"""Chat on Telegram."""

from dataclasses import dataclass
from typing import Annotated

from shelldon_contracts import Manifest, Meta, Transport, TransportSettings, hookimpl

TOKEN = "TELEGRAM_BOT_TOKEN"
_ADVANCED = {"advanced": True}


@dataclass(kw_only=True)
class Settings(TransportSettings):
    base_url: Annotated[
        str, Meta(pattern="^https?://", description="a Bot API server", extra_json_schema=_ADVANCED)
    ] = "https://api.telegram.org"
    proxy: Annotated[str, Meta(description="as http://host:port", extra_json_schema=_ADVANCED)] = ""
    poll_seconds: Annotated[
        int, Meta(ge=1, le=300, description="the length of a long poll", extra_json_schema=_ADVANCED)
    ] = 50


@hookimpl
def shelldon_manifest() -> Manifest:
    return Manifest(
        name="telegram",
        description="Chat on Telegram, with a token from @BotFather",
        settings=Settings,
        secrets=[TOKEN],
        libraries=["telegram"],
    )


@hookimpl
def shelldon_transport() -> type[Transport]:
    from .transport import Telegram

    return Telegram
