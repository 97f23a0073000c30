"""The hooks. Each is a plain function that hands something over; only the manifest is required."""

from collections.abc import Awaitable, Callable, Mapping, Sequence
from typing import TYPE_CHECKING, Any

import pluggy

if TYPE_CHECKING:
    from ..findings import Finding
    from ..transport.api import Transport
    from .manifest import Manifest
    from .panel import Panel
    from .pet import Pet
    from .scenarios import Scenario
    from .setup import Setup
    from .tools import Tool

hookimpl = pluggy.HookimplMarker("shelldon")
_hookspec = pluggy.HookspecMarker("shelldon")

Behavior = Callable[["Pet"], Awaitable[None]]
Command = Callable[["Pet", str], Awaitable[str]]


class Hooks:
    @_hookspec(firstresult=True)
    def shelldon_manifest(self) -> "Manifest":
        """What the plugin is, needs and claims."""

    @_hookspec(firstresult=True)
    def shelldon_behavior(self) -> "Behavior | Sequence[Behavior]":
        """One or more `async def name(pet)`, which run for as long as the pet does."""

    @_hookspec(firstresult=True)
    def shelldon_commands(self) -> "Sequence[Command]":
        """Each `async def name(pet, text)` becomes the owner's /name."""

    @_hookspec(firstresult=True)
    def shelldon_tools(self) -> "Sequence[Tool | Callable[..., Any]]":
        """Typed functions for the model to call."""

    @_hookspec(firstresult=True)
    def shelldon_scenarios(self) -> "Sequence[Scenario]":
        """Scenes that the owner can start."""

    @_hookspec(firstresult=True)
    def shelldon_transport(self) -> "type[Transport]":
        """A chat service's class. The plugin then has a process of its own."""

    @_hookspec(firstresult=True)
    def shelldon_panel(self, settings: Any) -> "Panel":
        """A display's driver. The plugin then claims the panel, and runs in the display's process."""

    @_hookspec(firstresult=True)
    def shelldon_setup(self, setup: "Setup") -> None:
        """Questions of the plugin's own, for `init` and `plugins configure`."""

    @_hookspec(firstresult=True)
    def shelldon_diagnose(self, settings: Any, secrets: Mapping[str, str]) -> "Sequence[Finding]":
        """Checks for `doctor`."""
