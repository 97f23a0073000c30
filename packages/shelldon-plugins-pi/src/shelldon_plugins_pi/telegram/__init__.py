"""Chat on Telegram."""

from dataclasses import dataclass, field
from typing import Annotated

from shelldon_contracts import Manifest, Meta, NeedsSetup, Transport, TransportSettings, hookimpl

TOKEN = "TELEGRAM_BOT_TOKEN"
_ADVANCED = {"advanced": True}


@dataclass(kw_only=True)
class Settings(TransportSettings):
    allowed_users: Annotated[
        list[int | str], Meta(description="ids in digits, the owner first, then guests; empty to pair")
    ] = field(default_factory=list)
    base_url: Annotated[
        str, Meta(pattern="^https?://", description="a Bot API server", extra_json_schema=_ADVANCED)
    ] = "https://api.telegram.org"
    proxy: Annotated[str, Meta(description="as http://host:port", extra_json_schema=_ADVANCED)] = ""
    poll_seconds: Annotated[
        int, Meta(ge=1, le=300, description="the length of a long poll", extra_json_schema=_ADVANCED)
    ] = 50

    def __post_init__(self) -> None:
        # A @name or a phone number would match nobody, and the bot would just stay silent.
        for user in self.allowed_users:
            if not str(user).strip().isdecimal():
                raise NeedsSetup(
                    f"plugins.telegram.allowed_users: '{user}' is not a user's id, which is all digits.\n"
                    "Run `shelldon plugins configure telegram`, and answer [] to learn yours by pairing."
                )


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
