"""The owner's faces: PNG files in `faces/`, and kaomoji in the config."""

import re
from pathlib import Path

from shelldon_contracts.home import Home
from shelldon_contracts.text import encodable


def face_files(home: Home) -> dict[str, Path]:
    paths = sorted((home.root / "faces").glob("[!.]*.[pP][nN][gG]"))
    return {encodable(path.stem.lower()): path for path in paths}


def expression_of(face: str) -> str:
    """`happy-2` is a variant of `happy`."""
    return re.sub(r"-\d+$", "", face)
