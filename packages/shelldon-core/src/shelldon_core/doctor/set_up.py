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
from ..control import CoreSilent, is_running, query
from ..display.own_faces import face_files
from ..plugins.facts import Condition
from ..workshop.shelf import listing

_PATIENCE_SECONDS = 30


def names_in_secrets_file(home: Home) -> set[str]:
    return set(re.findall(r"^[ \t]*(?:export +)?(\w+) *=", read_text(home.secrets), re.MULTILINE))


class SetUp:
    """Each check leaves what it has learnt for those after it."""

    def __init__(self, home: Home) -> None:
        self.settings: Settings | None = None
        self.claims: list[str] = []
        """Those of the plugins that are switched on."""
        self.core_is_silent = False
        self._home = home

    def config(self) -> Iterator[Finding]:
        path = self._home.config
        try:
            self.settings = load_settings(self._home)
        except OwnerError as error:
            yield Finding("config", "it cannot be used, so providers are not checked", str(error))
        else:
            yield Finding("config", f"{path} is valid" if path.exists() else "none yet, so the defaults hold")

    def faces(self) -> Iterator[Finding]:
        if files := face_files(self._home):
            from ..display.drawing.pictures import BadPicture, read_picture

            for path in files.values():
                try:
                    read_picture(path, 250, 122)
                except BadPicture as error:
                    yield Finding("faces", f"{path} cannot be a face: {error}", BadPicture.FIX)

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
            yield Finding("secrets", f"{len(names & found.keys())} in {self._home.secrets}")

    def pet(self) -> Iterator[Finding]:
        if not is_running(self._home):
            yield Finding("pet", "it is not running")
            return
        try:
            status = query(self._home, "status", _PATIENCE_SECONDS)
        except CoreSilent:
            self.core_is_silent = True
            fix = "See `shelldon logs`. Run `shelldon stop`, then this again, to have plugins checked."
            yield Finding("pet", "it is running, but its core does not answer", fix)
            return
        yield Finding("pet", f"{status['name']} is running")
        for provider in status["providers"]:
            if provider["trouble"]:
                fix = "If that is mended, `shelldon reload` has the pet try again at once."
                yield Finding(f"provider {provider['name']}", f"its last call: {provider['trouble']}", fix)
        for subject, problem in status["problems"].items():
            if not subject.startswith("plugin "):  # Those have a check of their own.
                yield Finding(subject, problem, "Mend that, and run `shelldon reload`. See `shelldon logs`.")

    def plugins(self) -> Iterator[Finding]:
        """What the state of each plugin, transports included, does not tell."""
        if self.core_is_silent or not (self.settings or is_running(self._home)):
            return
        plugins = listing(self._home)
        known = {plugin[key] for plugin in plugins for key in ("name", "table")}
        for name, table in (self.settings.plugins if self.settings else {}).items():
            if name not in known and table.get("enabled") is not False:
                fix = f"Mend the name of [plugins.{name}], or install it with `shelldon plugins install`."
                yield Finding(f"plugin {name}", "it has a table, but is not installed", fix)
        for plugin in plugins:
            if plugin["state"] != Condition.OFF:
                self.claims += plugin["claims"]
