"""Plugins' commands and tools, as part of the pet's own."""

from contextlib import suppress
from functools import partial

from shelldon_contracts.bodies.brain import ToolCall
from shelldon_contracts.bodies.chat import Outcome
from shelldon_contracts.bodies.ops import OP_NAMES
from shelldon_contracts.bodies.plugins import CallAnswer, PluginCall
from shelldon_contracts.bodies.tools import BUILT_IN_TOOLS, ToolResult
from shelldon_contracts.bus.envelope import new_id
from shelldon_contracts.bus.routing import TERMINAL_CHANNEL
from shelldon_contracts.text import parse_command

from ..daemon.commands import Deferred
from ..daemon.core import Core
from ..store.database import StorageError
from ..store.inbox import Conversation, Waiting
from ..turns.runner import OpenTurn


def install(core: Core) -> None:
    plugins = core.plugins
    commands: dict[str, str] = {}
    """Which plugin has each."""
    under_way: set[int] = set()

    def pets_own() -> set[str]:
        tools = {
            *OP_NAMES,
            *BUILT_IN_TOOLS,
            *(name for (name,) in core.db.execute("SELECT name FROM own_tools")),
        }
        names = {info.name for info in core.commands.listing()} - commands.keys() | {"quit", "exit", "start"}
        return {
            *(f"the command /{name}" for name in names),
            *(f"the channel {name}" for name in (TERMINAL_CHANNEL, *core.settings.channels.external)),
            *(f"the tool {name}" for name in tools),
            *(f"the secret {name}" for name in core.settings.pets_secrets),
        }

    def follow() -> None:
        members = plugins.registry.admitted()
        offered = {info.name: (m.facts.name, info.summary) for m in members for info in m.facts.commands}
        if {name: plugin for name, (plugin, _) in offered.items()} != commands:
            for name in commands:
                core.commands.remove(name)
            commands.clear()
            for name, (plugin, summary) in offered.items():
                commands[name] = plugin
                core.commands.add(name, summary, lambda *_: Deferred())
            core.greet_transports()
        tools = tuple(tool for member in members if member.wanted for tool in member.facts.tools)
        if tools != core.toolbox.plugin_tools:
            for tool in core.toolbox.plugin_tools:
                del core.calls.runners[tool.spec.name]
            core.calls.runners |= {tool.spec.name: partial(run_tool, tool.plugin) for tool in tools}
            core.toolbox.plugin_tools = tools
            core.toolbox.brief()
        if plugins.registry.surveyed:
            run_commands()

    def run_tool(plugin: str, turn: OpenTurn, call: ToolCall) -> None:
        plugins.calling.call(
            PluginCall(plugin, new_id(), "tool", call.name, call.arguments),
            lambda answer: core.calls.finish(turn, ToolResult(call.id, answer.text, answer.is_error)),
        )

    def run_commands() -> None:
        """They wait in the inbox, so a crash loses none."""
        for conversation in core.inbox.conversations(deferred=True):
            for message in core.inbox.waiting(conversation):
                if message.id not in under_way:
                    under_way.add(message.id)
                    name, argument = parse_command(message.text) or ("", "")
                    if later := core.commands.answer_later.get(name):
                        later(partial(reply, conversation, message))
                        continue
                    call = PluginCall(commands.get(name, name), new_id(), "command", name, argument)
                    plugins.calling.call(call, partial(relay, conversation, message))

    def relay(conversation: Conversation, message: Waiting, answer: CallAnswer) -> None:
        reply(conversation, message, answer.text, answer.is_error)

    def reply(conversation: Conversation, message: Waiting, text: str, failed: bool) -> None:
        under_way.discard(message.id)
        with suppress(StorageError), core.db.transaction():
            core.inbox.finish(conversation, [message])
            outcome = Outcome.FAILED if failed else Outcome.ANSWERED
            core.outbox.put(conversation, text, [message.message_id], outcome)

    plugins.registry.pets_own = pets_own
    plugins.registry.on_change.append(follow)
    core.commands.on_deferred = run_commands
