"""What the `shelldon_setup` hook is given."""

from pathlib import Path
from typing import Any, Protocol


class Setup(Protocol):
    settings: dict[str, Any]
    """The plugin's table. Changes to it are saved."""
    folder: Path
    """The same as `Pet.folder`."""

    def say(self, text: str) -> None: ...

    def ask(self, question: str, default: str | None = None) -> str: ...
