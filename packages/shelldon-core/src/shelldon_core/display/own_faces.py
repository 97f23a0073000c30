"""The owner's faces: pictures in `faces/`, and kaomoji in the config. Their names are in lower case."""

import re
from pathlib import Path

from shelldon_contracts.bodies.display import DisplaySettings
from shelldon_contracts.home import Home
from shelldon_contracts.text import encodable

_SUFFIXES = (".jpeg", ".jpg", ".png")


def face_files(home: Home) -> dict[str, Path]:
    paths = sorted(path for path in (home.root / "faces").glob("[!.]*") if path.suffix.lower() in _SUFFIXES)
    return {encodable(path.stem.lower()): path for path in paths}


def kaomoji_of(settings: DisplaySettings) -> dict[str, str]:
    return {name.lower(): text for name, text in settings.faces.items()}


def expression_of(face: str) -> str:
    """`happy-2` is a variant of `happy`."""
    return re.sub(r"-\d+$", "", face)
