"""The table [plugins.web]."""

from dataclasses import dataclass, field
from ipaddress import ip_address
from typing import Annotated

from shelldon_contracts import Meta, NeedsSetup, TransportSettings

_ADVANCED = {"advanced": True}


@dataclass(kw_only=True)
class Settings(TransportSettings):
    # A tuple, so that the schema shows the default, and nobody is asked to pair.
    allowed_users: Annotated[
        tuple[int | str, ...],
        Meta(min_length=1, description="whoever has the link is the first", extra_json_schema=_ADVANCED),
    ] = ("owner",)  # type: ignore[assignment]
    host: Annotated[str, Meta(description="the address to listen on; 0.0.0.0 for the whole network")] = (
        "127.0.0.1"
    )
    port: Annotated[int, Meta(ge=1, le=65535, description="the port to listen on")] = 8470
    names: Annotated[
        list[str], Meta(description="more host names by which it is reached", extra_json_schema=_ADVANCED)
    ] = field(default_factory=list)

    def __post_init__(self) -> None:
        try:
            ip_address(self.address)
        except ValueError:
            raise NeedsSetup(
                'plugins.web.host: expected an address, such as "127.0.0.1" or "0.0.0.0".'
            ) from None

    @property
    def address(self) -> str:
        return "127.0.0.1" if self.host == "localhost" else self.host
