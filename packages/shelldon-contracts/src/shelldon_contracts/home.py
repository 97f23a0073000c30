"""The one folder that holds a pet."""

import os
from pathlib import Path
from typing import Self

from .errors import OwnerError


class Home:
    def __init__(self, root: Path) -> None:
        self.root = root
        self.config = root / "config.toml"
        self.secrets = root / "secrets.env"
        self.memory = root / "memory"
        self.persona = self.memory / "persona.md"
        self.vault = root / "vault"
        self.plugins = root / "plugins"
        self.workspace = root / "workspace"
        self.database = root / "db" / "pet.sqlite3"
        self.log = root / "logs" / "shelldon.log"
        self.run = root / "run"

    @classmethod
    def locate(cls) -> Self:
        if chosen := os.environ.get("SHELLDON_HOME"):
            return cls(Path(chosen).expanduser().absolute())
        import platformdirs

        return cls(platformdirs.user_data_path("shelldon"))

    def plugin_folder(self, plugin: str) -> Path:
        return self.plugins / "data" / plugin

    def create(self) -> None:
        folders = (self.memory, self.vault, self.plugins, self.workspace, self.run)
        try:
            for folder in (self.root, *folders, self.database.parent, self.log.parent):
                folder.mkdir(mode=0o700, parents=True, exist_ok=True)
            self.root.chmod(0o700)
            if self.secrets.exists():
                self.secrets.chmod(0o600)
        except OSError as error:
            raise OwnerError(
                f"The pet cannot live in {self.root}: {error.strerror}. "
                "Set SHELLDON_HOME to a folder that you can write to."
            ) from None
