"""The dashboard: the pet, its memory and its scenes in a browser."""

import msgspec

from shelldon_contracts import Manifest, Setup, Transport, hookimpl

from .settings import Settings
from .transport import Dashboard


@hookimpl
def shelldon_manifest() -> Manifest:
    return Manifest(
        name="web",
        description="The dashboard, in a browser",
        settings=Settings,
        libraries=["websockets"],
        control=True,
    )


@hookimpl
def shelldon_transport() -> type[Transport]:
    return Dashboard


@hookimpl
def shelldon_setup(setup: Setup) -> None:
    from .link import link_to, token_in

    setup.say(link_to(msgspec.convert(setup.settings, Settings), token_in(setup.folder)))
