"""Running one of a plugin's hooks for the command line, in a process with no secret but the plugin's own."""

import os
import signal
import subprocess
import sys
from pathlib import Path
from typing import Any, Literal, TypeVar

import click
import msgspec
from msgspec import Struct

from shelldon_contracts.errors import OwnerError
from shelldon_contracts.findings import Finding
from shelldon_contracts.home import Home
from shelldon_contracts.plugin.loading import Plugin, import_plugin
from shelldon_contracts.runtime.environment import harmless_environment, module_command
from shelldon_contracts.runtime.logs import hide_in_logs, redact
from shelldon_contracts.text import printable

from ..memory_file import MemoryFile
from ..plugins.facts import Facts
from ..plugins.failures import describe_failure, first_line
from .survey import probe_apart

Answer = TypeVar("Answer")
_IMPORT_SECONDS, _DIAGNOSE_SECONDS = 20, 40


class Visit(Struct, frozen=True):
    what: Literal["check", "setup", "diagnose"]
    source: str
    settings: dict[str, Any] = {}
    secrets: dict[str, str] = {}
    search: tuple[str, ...] = ()
    """Folders to import from."""


class _Questions:
    def __init__(self, settings: dict[str, Any], plugin: str) -> None:
        self.settings = settings
        self.folder = Home.locate().plugin_folder(plugin)
        self.folder.mkdir(mode=0o700, parents=True, exist_ok=True)

    def say(self, text: str) -> None:
        click.echo(printable(text))

    def ask(self, question: str, default: str | None = None) -> str:
        return str(click.prompt(printable(question), default))


def visit(request: Visit, kind: type[Answer]) -> Answer:
    descriptor = os.memfd_create("visit")
    try:
        MemoryFile(descriptor, Visit).write(request)
        command = module_command(__name__, str(descriptor))
        if status := subprocess.call(command, env=harmless_environment(), pass_fds=[descriptor]):
            raise OwnerError(f"Its {request.what} ended with status {status}.")
        return MemoryFile(descriptor, kind).read()
    except msgspec.ValidationError:
        raise OwnerError(f"Its {request.what} gave no answer of the right kind.") from None
    finally:
        os.close(descriptor)


def _serve(request: Visit) -> object:
    sys.path[:0] = request.search
    if request.what == "check":
        return next(probe_apart([Facts(Path(request.source).stem, request.source)], {}, _IMPORT_SECONDS))
    if request.what == "setup":
        plugin = Plugin(import_plugin(request.source))
        plugin.hook.shelldon_setup(setup=_Questions(request.settings, plugin.manifest.name))
        return request.settings
    signal.alarm(_DIAGNOSE_SECONDS)
    os.dup2(os.open(os.devnull, os.O_WRONLY), 1)  # `doctor --json` has stdout.
    plugin = Plugin(import_plugin(request.source))
    kind = plugin.manifest.settings
    settings = msgspec.convert(request.settings, kind) if kind else None
    findings = plugin.hook.shelldon_diagnose(settings=settings, secrets=request.secrets) or ()
    return [Finding(*map(redact, (each.subject, each.found, each.fix))) for each in findings]


if __name__ == "__main__":
    _exchange: MemoryFile[Any] = MemoryFile(int(sys.argv[1]), Visit)
    _request = _exchange.read()
    hide_in_logs(_request.secrets.values())
    try:
        _exchange.write(_serve(_request))
    except click.Abort:
        sys.exit(1)
    except Exception as error:  # noqa: BLE001 - it is the plugin's, and the owner is shown it
        sys.exit(printable(first_line(describe_failure(error))))
