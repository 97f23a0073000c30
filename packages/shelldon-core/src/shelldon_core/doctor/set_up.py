"""Checks of what the owner has set up, and of the pet's own complaints."""

import re
from collections.abc import Iterator

from shelldon_contracts.errors import OwnerError
from shelldon_contracts.files import read_text
from shelldon_contracts.findings import Finding
from shelldon_contracts.home import Home
from shelldon_contracts.runtime.secrets import fetch_secrets

from ..config.load import load_settings
from ..config.settings import Settings
from ..control import is_running, query, query_even_if_stopped
from ..plugins.facts import Condition

_PATIENCE_SECONDS = 30


def names_in_secrets_file(home: Home) -> set[str]:
    return set(re.findall(r"^[ \t]*(?:export +)?(\w+) *=", read_text(home.secrets), re.MULTILINE))


class SetUp:
    """Each check leaves what it has learnt for those after it."""

    def __init__(self, home: Home) -> None:
        self.settings: Settings | None = None
        self.claims: list[str] = []
        """Those of the plugins that are switched on."""
        self._home = home
        self._secrets: set[str] | None = None
        self._problems: dict[str, str] = {}

    def config(self) -> Iterator[Finding]:
        path = self._home.config
        try:
            self.settings = load_settings(self._home)
        except OwnerError as error:
            yield Finding("config", "it cannot be used, so providers are not checked", str(error))
        else:
            yield Finding("config", f"{path} is valid" if path.exists() else "none yet, so the defaults hold")

    def secrets(self) -> Iterator[Finding]:
        """Whatever is fetched here is hidden in every finding."""
        names = names_in_secrets_file(self._home)
        try:
            found = fetch_secrets(
                self._home, names.union(self.settings.pets_secrets if self.settings else ())
            )
        except OwnerError as error:
            yield Finding("secrets", "they cannot be read", str(error))
        else:
            self._secrets = set(found)
            yield Finding("secrets", f"{len(names & found.keys())} in {self._home.secrets}")

    def pet(self) -> Iterator[Finding]:
        if not is_running(self._home):
            yield Finding("pet", "it is not running")
            return
        status = query(self._home, "status", _PATIENCE_SECONDS)
        self._problems = status["problems"]
        yield Finding("pet", f"{status['name']} is running")
        for provider in status["providers"]:
            if provider["trouble"]:
                fix = "If that is mended, `shelldon reload` has the pet try again at once."
                yield Finding(f"provider {provider['name']}", f"its last call: {provider['trouble']}", fix)
        for subject, problem in self._problems.items():
            yield Finding(subject, problem, _advice(subject))

    def plugins(self) -> Iterator[Finding]:
        """Transports are plugins too."""
        home, tables = self._home, self.settings.plugins if self.settings else {}
        if is_running(home):
            listing = query(home, "plugins", _PATIENCE_SECONDS)
        elif self.settings and (tables or any(home.plugins.glob("*.py"))):
            listing = query_even_if_stopped(home, "plugins")
            known = {plugin["name"] for plugin in listing} | {
                path.stem.lower() for path in home.plugins.glob("*.py")
            }
            for name, table in tables.items():
                if name not in known and table.get("enabled") is not False:
                    fix = f"Mend the name of [plugins.{name}], or install it with `shelldon plugins install`."
                    yield Finding(f"plugin {name}", "it has a table, but is not installed", fix)
        else:
            return
        for plugin in listing:
            if plugin["state"] == Condition.OFF:
                continue
            self.claims += plugin["claims"]
            name, state, subject = plugin["name"], plugin["state"], f"plugin {plugin['name']}"
            if subject in self._problems:
                continue
            if state not in (Condition.READY, Condition.RUNNING):
                yield Finding(subject, f"{state}: {plugin['error']}", _advice(subject))
            elif state == Condition.READY and (missing := self._missing(plugin["secrets"])):
                yield Finding(subject, f"it lacks {missing}", f"Run: shelldon plugins configure {name}")
            else:
                yield Finding(subject, f"it is {state}")

    def _missing(self, names: list[str]) -> str:
        if self._secrets is None or not (wanted := set(names) - self._secrets):
            return ""
        return ", ".join(sorted(wanted - fetch_secrets(self._home, wanted).keys()))


def _advice(subject: str) -> str:
    kind, _, name = subject.partition(" ")
    logs = f"shelldon logs --plugin {name}" if kind == "plugin" else "shelldon logs"
    return f"Mend that, then run `shelldon reload`. `{logs}` tells more."
