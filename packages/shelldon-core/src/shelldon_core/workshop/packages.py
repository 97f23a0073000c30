"""Adding to and taking from the pet's own environment, which may have no pip."""

import importlib.util
import shutil
import subprocess
import sys
import tempfile

import importlib_metadata

from shelldon_contracts.errors import OwnerError
from shelldon_contracts.runtime.environment import module_command

OURS = tuple(f"shelldon-{name}" for name in ("contracts", "core", "broker", "worker", "plugins-pi", "web"))


def install(*arguments: str) -> None:
    """Our own packages are pinned, so that no plugin can pull in a stranger's of the same name."""
    with tempfile.NamedTemporaryFile("w", suffix=".txt") as pins:
        pins.writelines(
            f"{d.name}=={d.version}\n" for d in importlib_metadata.distributions() if d.name in OURS
        )
        pins.flush()
        run_pip("install", "--constraint", pins.name, *arguments)


def uninstall(distribution: str) -> None:
    run_pip("uninstall", distribution)


def run_pip(verb: str, *arguments: str) -> None:
    if not _has_pip() and (uv := shutil.which("uv")):
        command = [uv, "pip", verb, "--python", sys.executable, *["--compile-bytecode"] * (verb == "install")]
    else:
        if not _has_pip() and subprocess.run(module_command("ensurepip"), capture_output=True).returncode:
            raise OwnerError("This environment has no pip. Install uv, or the system's python3-venv.")
        command = module_command("pip", "--disable-pip-version-check", verb, *["--yes"] * (verb != "install"))
    if subprocess.run([*command, "--quiet", *arguments], stdout=sys.stderr, check=False).returncode:
        raise OwnerError(f"Could not {verb} {arguments[-1]}, for the reason above.")
    importlib.invalidate_caches()


def _has_pip() -> bool:
    return importlib.util.find_spec("pip") is not None
