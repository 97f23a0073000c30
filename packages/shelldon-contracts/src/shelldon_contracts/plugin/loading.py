"""Importing one plugin, and collecting what its hooks hand over."""

import importlib.util
import inspect
import sys
from collections.abc import Iterable, Iterator
from pathlib import Path
from types import ModuleType, SimpleNamespace
from typing import Any, cast

import pluggy

from ..text import suggestion
from ..transport.api import Transport, TransportSettings
from .hooks import Behavior, Command, Hooks
from .manifest import Manifest
from .tools import Tool

_SUMMARY_CHARS = 100
_HOOKS = [name for name in vars(Hooks) if name.startswith("shelldon_")]


class BadPlugin(Exception):
    """Every problem found, one to a line."""

    def __init__(self, problems: Iterable[str]) -> None:
        super().__init__("\n".join(problems))


def import_plugin(source: str) -> ModuleType:
    if not source.endswith(".py"):
        return importlib.import_module(source)
    spec = importlib.util.spec_from_file_location(f"shelldon_plugin_{Path(source).stem}", source)
    assert spec
    module = sys.modules[spec.name] = importlib.util.module_from_spec(spec)
    # Not by the loader, whose cache misses an edit that is made within the same second.
    exec(compile(Path(source).read_bytes(), source, "exec"), vars(module))
    return module


class Plugin:
    """It may run only if `problems` is empty."""

    def __init__(self, module: object) -> None:
        faulty = dict(_hook_problems(module))
        self.problems = list(faulty.values())
        manager = pluggy.PluginManager("shelldon")
        manager.add_hookspecs(Hooks)
        if "shelldon_manifest" in faulty:
            raise BadPlugin(self.problems)
        # The sound hooks are still asked, so that every problem shows at once.
        sound = {
            name: getattr(module, name) for name in _HOOKS if hasattr(module, name) and name not in faulty
        }
        manager.register(SimpleNamespace(**sound))
        self.hook = manager.hook
        self.manifest: Manifest = self.hook.shelldon_manifest()
        if not isinstance(self.manifest, Manifest):
            raise BadPlugin([*self.problems, "shelldon_manifest must return a Manifest(name=…)."])
        self.behaviors: list[Behavior] = self._async_functions("behavior", "pet")
        commands: list[Command] = self._async_functions("commands", "pet, text")
        self.commands = {command.__name__.lower(): command for command in commands}
        tools = (
            each if isinstance(each, Tool) else Tool(each) for each in _listed(self.hook.shelldon_tools())
        )
        self.transport = self._transport()
        self.tools = {tool.function.__name__: tool for tool in tools}
        self.scenarios = _listed(self.hook.shelldon_scenarios())

    def _transport(self) -> type[Transport] | None:
        if (kind := self.hook.shelldon_transport()) is None:
            return None
        if not (inspect.isclass(kind) and issubclass(kind, Transport)) or not all(
            inspect.iscoroutinefunction(method) and not hasattr(method, "__isabstractmethod__")
            for method in (kind.receive, kind.send)
        ):
            self.problems.append(
                "shelldon_transport must return a subclass of Transport, with async receive and send."
            )
        if not (
            inspect.isclass(settings := self.manifest.settings) and issubclass(settings, TransportSettings)
        ):
            self.problems.append("settings: a transport's must be TransportSettings, or extend it.")
        return cast(type[Transport], kind)

    def summary_of(self, command: str) -> str:
        return (inspect.getdoc(self.commands[command]) or self.manifest.name).splitlines()[0][:_SUMMARY_CHARS]

    def _async_functions(self, hook: str, parameters: str) -> list[Any]:
        found = []
        for each in _listed(getattr(self.hook, f"shelldon_{hook}")()):
            try:
                inspect.signature(each).bind(*parameters.split())
                fits = inspect.iscoroutinefunction(each)
            except TypeError:
                fits = False
            if fits:
                found.append(each)
            else:
                name = getattr(each, "__name__", "name")
                self.problems.append(
                    f"shelldon_{hook} must return functions, uncalled, "
                    f"such as `async def {name}({parameters})`."
                )
        return found


def _listed(handed: Any) -> list[Any]:
    return [] if handed is None else list(handed) if isinstance(handed, list | tuple) else [handed]


def _hook_problems(module: object) -> Iterator[tuple[str, str]]:
    for name in dir(module):
        function = getattr(module, name, None)
        marked = inspect.isroutine(function) and hasattr(function, "shelldon_impl")
        if name not in _HOOKS:
            if marked:
                yield name, f"There is no hook {name}. {suggestion(name, _HOOKS)}"
        elif not marked or function is None:
            yield name, f"{name} needs @hookimpl above it."
        elif inspect.iscoroutinefunction(function) or inspect.isasyncgenfunction(function):
            yield (
                name,
                (
                    f"{name} is `async def`, but a hook is a plain function that returns the async one:\n"
                    f"    @hookimpl\n    def {name}():\n        return my_async_function"
                ),
            )
        else:
            allowed = list(inspect.signature(getattr(Hooks, name)).parameters)[1:]
            if not set(inspect.signature(function).parameters) <= set(allowed):
                yield name, f"The signature must be {name}({', '.join(allowed)})."
    if not hasattr(module, "shelldon_manifest"):
        yield (
            "shelldon_manifest",
            "It has no shelldon_manifest hook. `shelldon plugins new NAME` writes an example.",
        )
