"""The text of the pet's unit."""

import os
import pwd
import sys
from pathlib import Path

from shelldon_contracts.errors import OwnerError
from shelldon_contracts.home import Home
from shelldon_contracts.runtime.environment import harmless_environment

HEADER = "# Written by `shelldon service install`. Make your own changes with `systemctl edit`."

# What says where things are. The rest of this shell's environment may hold secrets, and a unit is public.
_CARRIED = """
    PATH TZ LANG LD_LIBRARY_PATH PYTHONPATH SSL_CERT_FILE SSL_CERT_DIR REQUESTS_CA_BUNDLE XDG_CACHE_HOME
    """.split()  # noqa: SIM905

# The shell is there because systemd refuses a program with a quote in its path, and takes any argument.
_TEMPLATE = """\
{header}
[Unit]
Description=shelldon, an AI pet
After=network.target
RequiresMountsFor={mounts}
StartLimitIntervalSec=0

[Service]
Type=notify
User={user}
# lgpio makes a pipe in the working directory, and the launcher may draw on the panel.
WorkingDirectory=-~
{environment}
ExecStart=:/bin/sh -c 'exec "$0" run' {program}
ExecReload=:/bin/sh -c 'exec "$0" reload' {program}
SyslogIdentifier=shelldon
# A start may have libraries to install.
TimeoutStartSec=20min
WatchdogSec=3min
Restart=on-failure
RestartSec=10s
# 1 says that the owner has something to mend, such as the config.
RestartPreventExitStatus=1
# The supervisor stops its actors in order, and replaces one that runs out of memory.
KillMode=mixed
OOMPolicy=continue
# A core dump of the broker would hold keys.
LimitCORE=0
UMask=0077

NoNewPrivileges=yes
CapabilityBoundingSet={capabilities}
ProtectSystem=strict
ReadWritePaths={writable}
ProtectControlGroups=yes
ProtectKernelLogs=yes
ProtectKernelModules=yes
LockPersonality=yes
RestrictRealtime=yes
RestrictAddressFamilies=AF_UNIX AF_INET AF_INET6 AF_NETLINK AF_BLUETOOTH
SystemCallArchitectures=native
SystemCallFilter=~@clock @cpu-emulation @module @obsolete @raw-io @reboot @swap
SystemCallErrorNumber=EPERM
# Left out on purpose:
#   RestrictNamespaces, and filtering @mount or @privileged: the sandbox is built of those.
#   ProtectProc, ProcSubset: the sandbox and the panel's driver read /proc.
#   PrivateDevices, ProtectClock, ProtectKernelTunables: they shut off SPI, I2C or GPIO.
#   PrivateTmp: PiSugar's socket is in /tmp.

[Install]
WantedBy=multi-user.target
"""
# Root needs one to reach others' files, and the other to map itself into a user namespace.
_ROOTS_CAPABILITIES = "CAP_DAC_OVERRIDE CAP_SETFCAP"


def unit_text(home: Home) -> str:
    if os.getuid() == 0 and os.environ.get("SUDO_USER", "root") != "root":
        raise OwnerError("Under sudo this would be root's pet. Run it without: it asks for sudo itself.")
    try:
        user = pwd.getpwuid(os.getuid())
    except KeyError:
        raise OwnerError(f"A service needs an account, and the user {os.getuid()} has none.") from None
    environment = harmless_environment()
    carried = {name: environment[name] for name in _CARRIED if name in environment}
    program = _program()
    writable = [
        home.root,
        user.pw_dir,
        _checkout() or sys.prefix,
        carried.get("XDG_CACHE_HOME"),
        "/tmp",
        "/var/tmp",
    ]
    places = dict.fromkeys(Path(str(path)).resolve() for path in writable if path)
    return _TEMPLATE.format(
        header=HEADER,
        user=user.pw_uid,
        mounts=f"{_quoted(home.root.resolve())} {_quoted(program.resolve())}",
        environment="\n".join([home_line(home), *(_variable(*each) for each in carried.items())]),
        program=_quoted(program),
        capabilities="" if user.pw_uid else _ROOTS_CAPABILITIES,
        writable=" ".join(_quoted(f"-{path}") for path in places if path != path.parent),
    )


def home_line(home: Home) -> str:
    """The line that says whose unit it is."""
    return _variable("SHELLDON_HOME", str(home.root))


def _checkout() -> Path | None:
    installer = os.environ.get("SHELLDON_INSTALLER")
    return Path(installer).parent.parent if installer else None


def _program() -> Path:
    """`scripts/run`, if that is how we came here, as it keeps the environment in step with the checkout."""
    return checkout / "scripts" / "run" if (checkout := _checkout()) else Path(sys.argv[0]).absolute()


def _variable(name: str, value: str) -> str:
    return f"Environment={_quoted(f'{name}={value}')}"


def _quoted(value: str | Path) -> str:
    if not (text := str(value)).isprintable():
        raise OwnerError(f"A unit cannot hold {text!a}, which has an unprintable character. Rename it.")
    return '"' + text.replace("\\", "\\\\").replace('"', '\\"').replace("%", "%%") + '"'
