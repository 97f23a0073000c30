"""Installing, removing and asking after the pet's unit."""

import os
import re
import shutil
import subprocess
from pathlib import Path

from shelldon_contracts.errors import OwnerError
from shelldon_contracts.files import read_text
from shelldon_contracts.home import Home
from shelldon_contracts.runtime.secrets import fetch_secrets

from ..config.load import load_settings
from ..control import stop_pet
from ..doctor.set_up import names_in_secrets_file
from .unit import HEADER, home_line, unit_text

_PROPERTIES = {
    "ActiveState": "state",
    "UnitFileState": "at_boot",
    "Result": "result",
    "NRestarts": "restarts",
}


class Service:
    def __init__(self, home: Home, name: str, folder: Path) -> None:
        if not re.fullmatch(r"\w[\w-]{0,63}", name, re.ASCII):
            raise OwnerError("A service's name is up to 64 letters, digits and dashes, such as shelldon-den.")
        self.unit = f"{name}.service"
        self.path = folder.absolute() / self.unit
        self._home = home

    @classmethod
    def all_of(cls, home: Home, folder: Path) -> list["Service"]:
        """This pet's, under whatever name."""
        units = (path for path in sorted(folder.glob("*.service")) if os.access(path, os.R_OK))
        return [cls(home, path.stem, folder) for path in units if _is_unit_of(home, path)]

    def tell(self, verb: str) -> None:
        _as_root("systemctl", verb, self.unit)

    def install(self) -> None:
        """Also starts the pet afresh, so that it runs today's code."""
        text = unit_text(self._home)
        _need_systemd()
        self._refuse_anothers()
        self._check_it_could_start()
        if read_text(self.path) != text:
            draft = str(self.path.with_name(f".{self.unit}.new"))
            _as_root(
                "sh",
                "-c",
                'cat >"$0" && chmod 644 "$0" && sync "$0" && mv "$0" "$1"',
                draft,
                str(self.path),
                given=text,
            )
        _as_root("systemctl", "daemon-reload")
        _as_root("systemctl", "enable", "--quiet", str(self.path))
        stop_pet(self._home)  # One that was started by hand would hold the home.
        try:
            _as_root("systemctl", "restart", self.unit)
        except OwnerError:
            raise OwnerError(f"The service is installed, but did not start. {self.where_to_look}") from None

    def remove(self) -> bool:
        if not self.path.exists():
            return False
        self._refuse_anothers()
        _need_systemd()
        _as_root("systemctl", "stop", self.unit)
        _as_root("systemctl", "disable", "--quiet", self.unit)
        _as_root("rm", "-f", str(self.path))
        _as_root("systemctl", "daemon-reload")
        return True

    def state(self) -> dict[str, str]:
        if not self.path.exists():
            return {"unit": self.unit, "state": "not installed"}
        self._refuse_anothers()
        _need_systemd()
        shown = _systemctl_says("show", f"--property={','.join(_PROPERTIES)}", self.unit)
        values = dict(line.partition("=")[::2] for line in shown.splitlines())
        return {"unit": self.unit} | {ours: values.get(theirs, "") for theirs, ours in _PROPERTIES.items()}

    @property
    def where_to_look(self) -> str:
        return f"See `shelldon doctor` and `journalctl -u {self.unit}`."

    def _refuse_anothers(self) -> None:
        if self.path.exists() and not _is_unit_of(self._home, self.path):
            raise OwnerError(
                f"{self.path} is not the service of the pet in {self._home.root}. "
                "Choose another name with --name, or set SHELLDON_HOME to that pet's home."
            )

    def _check_it_could_start(self) -> None:
        self._home.create()
        stored = names_in_secrets_file(self._home)
        for provider in load_settings(self._home).chain:
            if (keys := fetch_secrets(self._home, provider.key_names)) and not stored & keys.keys():
                raise OwnerError(
                    f"{next(iter(keys))} is only in this shell's environment, which a service does not get. "
                    f"Put it in {self._home.secrets}, and try again."
                )


def _is_unit_of(home: Home, path: Path) -> bool:
    return {HEADER, home_line(home)} <= set(path.read_text("utf-8", "replace").splitlines())


def _systemctl_says(*arguments: str) -> str:
    return subprocess.run(["systemctl", *arguments], capture_output=True, text=True, check=False).stdout


def _need_systemd() -> None:
    if not shutil.which("systemctl") or _systemctl_says("is-system-running").strip() in (
        "",
        "offline",
        "unknown",
    ):
        raise OwnerError("systemd does not run this machine. Have what does run it start `shelldon run`.")


def _as_root(*command: str, given: str = "") -> None:
    if os.getuid() and not shutil.which("sudo"):
        raise OwnerError(
            "This needs sudo, which is missing. `shelldon service show` prints the unit for root."
        )
    sudo = ["sudo"] if os.getuid() else []
    if subprocess.run([*sudo, *command], input=given.encode(), check=False).returncode:
        raise OwnerError("The service could not be changed, for the reason above. Mend that, and try again.")
