"""What the embedded brain needs of this machine, checked before anything slow begins."""

import importlib
import importlib.util
import re
import shutil
from contextlib import suppress
from pathlib import Path

from shelldon_contracts.errors import OwnerError

MB = 1024 * 1024

# llama.cpp with its context, and the rest of the pet.
_MEMORY_BESIDE_MODEL = 350 * MB
_EXTRA_MODULES = ("xllamacpp", "huggingface_hub", "gguf", "safetensors", "ml_dtypes")
_MEND_PATH = "Set `model` under [providers.embedded] to a GGUF file, or remove it to use the starter model."


def gguf_size(path: Path) -> int:
    try:
        if not path.exists():
            raise OwnerError(f"The model file {path} does not exist. {_MEND_PATH}")
        if path.is_file():  # Opening a pipe would block the broker.
            with path.open("rb") as file:
                if file.read(4) == b"GGUF":
                    return path.stat().st_size
    except OSError as error:
        raise OwnerError(f"The model file {path} cannot be read: {error.strerror}. {_MEND_PATH}") from None
    raise OwnerError(f"{path} is not a GGUF file. {_MEND_PATH}")


def check_memory(model_bytes: int, root: Path = Path("/")) -> None:
    need, limit = model_bytes + _MEMORY_BESIDE_MODEL, _memory_limit(root)
    if limit < need:
        raise OwnerError(
            f"This machine is too small for the embedded brain: it allows {limit // MB:,} MB of memory, "
            f"and the pet with this model needs {need // MB:,} MB."
        )


def check_disk(folder: Path, need: int) -> None:
    if (free := shutil.disk_usage(folder).free) < need:
        raise OwnerError(
            f"There is too little disk space for the starter model: it needs {need // MB:,} MB in {folder}, "
            f"and {free // MB:,} MB is free. Make room, or set XDG_CACHE_HOME to a folder on another disk."
        )


def check_extra() -> None:
    importlib.invalidate_caches()  # It may have been installed since the broker started.
    if not all(map(importlib.util.find_spec, _EXTRA_MODULES)):
        raise OwnerError(
            "The embedded brain is not installed. Start the pet with `scripts/run`, which installs it, "
            "or in the checkout run: pip install './packages/shelldon-broker[embedded]'."
        )


def _memory_limit(root: Path) -> int:
    """The machine's memory, or the lowest limit of this process's control group and those above it."""
    limits = [int(re.findall(r"MemTotal: *(\d+)", (root / "proc/meminfo").read_text())[0]) * 1024]
    groups = root / "proc/self/cgroup"
    for line in groups.read_text().splitlines() if groups.exists() else ():
        _, controllers, name = line.split(":", 2)
        if controllers in ("", "memory"):  # Version 2 and version 1.
            group = Path(name.lstrip("/"))
            file = "memory.limit_in_bytes" if controllers else "memory.max"
            for folder in (group, *group.parents):
                with suppress(OSError, ValueError):  # No limit at this level.
                    limits.append(int((root / "sys/fs/cgroup" / controllers / folder / file).read_text()))
    return min(limits)
