"""The heavy part of a start (config, entry points, extras), done before the supervisor's image exists."""

import os
import subprocess
import sys
from contextlib import suppress
from typing import NoReturn

import importlib_metadata
import msgspec
from msgspec.structs import replace

from shelldon_contracts.bodies.brain import EMBEDDED
from shelldon_contracts.errors import OwnerError
from shelldon_contracts.home import Home
from shelldon_contracts.runtime.environment import exec_clean, module_command, stash_environment
from shelldon_contracts.runtime.locks import RoleLock
from shelldon_contracts.runtime.versions import refuse_misfits

from ..config.load import load_settings
from ..config.settings import AppliedSettings, Settings
from ..display.known_panel import report_on_panel
from ..upgrade import UPGRADE_LOCK
from .plan import Plan

_SUPERVISOR = "shelldon_core.supervisor"
_DISTRIBUTIONS = {"broker": "shelldon-broker", "fork-server": "shelldon-worker"}


def run_in_foreground(home: Home, *, with_broker: bool, safe_mode: bool) -> NoReturn:
    plan = replace(_prepare(home, with_broker=with_broker, transient=False), safe_mode=safe_mode)
    os.set_inheritable(plan.settings_descriptor, True)
    exec_clean(_SUPERVISOR, [msgspec.json.encode(plan).decode()])


def start_for_terminal(home: Home) -> subprocess.Popen[bytes]:
    """Start a pet in the background. Its stderr is a pipe, which tells why if it cannot start."""
    plan = _prepare(home, with_broker=True, transient=True)
    stash, environment = stash_environment()
    try:
        return subprocess.Popen(
            module_command(_SUPERVISOR, msgspec.json.encode(plan).decode()),
            env=environment,
            pass_fds=(stash, plan.settings_descriptor),
            stdin=subprocess.DEVNULL,
            stdout=subprocess.DEVNULL,
            stderr=subprocess.PIPE,
            start_new_session=True,
        )
    finally:
        os.close(plan.settings_descriptor)


def install_extras(settings: Settings) -> None:
    """Under `scripts/run`, install what these settings need. On failure the broker says what is missing."""
    installer = os.environ.get("SHELLDON_INSTALLER")
    providers = sum(settings.profile_chains.values(), settings.chain)
    extras = [EMBEDDED] * any(provider.api == EMBEDDED for provider in providers) + ["mcp"] * bool(
        settings.mcp
    )
    if installer and extras:
        stash, environment = stash_environment()
        subprocess.run(
            module_command("shelldon_core.supervisor.unstash", installer, *extras),
            env=environment,
            pass_fds=(stash,),
            stdin=subprocess.DEVNULL,
            stdout=sys.stderr,
            check=False,
        )


def _prepare(home: Home, *, with_broker: bool, transient: bool) -> Plan:
    if sys.platform != "linux":
        raise OwnerError("shelldon runs on Linux only. Use a Linux machine, a container or WSL 2.")
    home.create()
    if RoleLock(home, UPGRADE_LOCK).holder():
        raise OwnerError("`shelldon upgrade` is at work. Try again when it has finished.")
    refuse_misfits("shelldon-core", "shelldon-worker", *["shelldon-broker"] * with_broker)
    try:
        settings = load_settings(home)
    except OwnerError as error:
        if not transient:
            report_on_panel(home, str(error))
        raise
    roles = ["fork-server"]
    if with_broker:
        install_extras(settings)
        roles.insert(0, "broker")
    found = {point.name: point.value for point in importlib_metadata.entry_points(group="shelldon.actors")}
    if missing := [_DISTRIBUTIONS[role] for role in roles if role not in found]:
        folders = " ".join(f"./packages/{name}" for name in missing)
        raise OwnerError(f"{' and '.join(missing)} must be installed. In the checkout: pip install {folders}")
    applied = AppliedSettings(os.memfd_create("shelldon-settings"))
    applied.write(replace(settings, known_plugins=_known_plugins(home, settings)))
    return Plan(applied.descriptor, {role: found[role] for role in roles}, transient)


def _known_plugins(home: Home, settings: Settings) -> bytes:
    """It spares most starts a process. Only the survey's first answer is taken, which imports no plugin."""
    if not settings.plugins and not any(home.plugins.glob("*.py")):
        return b""
    from ..plugins.facts import SurveyRequest
    from ..survey.finding import find_plugins
    from ..survey.survey import survey

    with suppress(OSError):
        found = find_plugins(home)
        known = next(survey(home, found, SurveyRequest(settings.plugins, (), 0)))
        if len(known) == len(found):
            return msgspec.json.encode(known)
    return b""
