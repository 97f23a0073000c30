"""One life of a plugin, as both a real host and the test kit run it."""

from collections.abc import Callable, Mapping

from ..bodies.chat import MAX_MESSAGE_CHARS
from ..bodies.events import PETS_OWN_EVENTS, Event
from ..bodies.plugins import CallAnswer, PluginCall, PluginOrder
from ..errors import OwnerError
from ..text import encodable, shorten
from .hooks import Behavior
from .loading import Plugin
from .pet import Pet, World

_ACTIONS_AN_EVENT = 10


class Running:
    def __init__(self, plugin: Plugin, order: PluginOrder, secrets: Mapping[str, str], world: World) -> None:
        self.plugin = plugin
        self.pet = Pet(plugin.manifest, order, secrets, world)
        self._world = world
        for behavior in plugin.behaviors:
            world.spawn(plugin.manifest.name, self._behave(behavior))
        if plugin.transport:
            from ..transport.porter import Porter

            self._porter = Porter(plugin.transport, self.pet, world)
            world.spawn(plugin.manifest.name, self._porter.run())

    async def _behave(self, behavior: Behavior) -> None:
        await behavior(self.pet)

    def hear(self, event: Event) -> None:
        if event.is_for(self.plugin.manifest.subscribes):
            self.pet._backlog.add(event)
            self.pet._actions.earn(_ACTIONS_AN_EVENT)  # Keeping up with others is no flood.
            if event.kind in PETS_OWN_EVENTS:
                self.pet._emissions.earn(_ACTIONS_AN_EVENT)

    def on_taken(self, listener: Callable[[Event], None]) -> None:
        self.pet._backlog.on_taken = listener

    async def answer(self, call: PluginCall) -> None:
        """An `OwnerError` is a refusal. Anything else is a fault, which the caller deals with."""
        self.pet._actions.earn(_ACTIONS_AN_EVENT)
        try:
            answer = CallAnswer(call.call_id, shorten(encodable(await self._serve(call)), MAX_MESSAGE_CHARS))
        except OwnerError as error:
            answer = CallAnswer(call.call_id, encodable(str(error)), is_error=True)
        self._world.act(call.plugin, answer)

    async def _serve(self, call: PluginCall) -> str:
        if call.what == "command":
            return str(await self.plugin.commands[call.name](self.pet, call.argument) or "Done.")
        if call.what == "pair":
            return await self._porter.pair(call.argument)
        if call.what == "act":
            from .scenarios import run_code

            return await run_code(self.plugin.scenarios, call.name, self.pet, call.argument)
        return await self.plugin.tools[call.name].call(self.pet, call.argument)

    def retire(self) -> None:
        """Whatever it has left running can do nothing more."""
        self.pet._retired = True
