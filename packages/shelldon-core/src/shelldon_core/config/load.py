"""From `config.toml` to settings. Run as a module, it prints them, for a core that is reloading."""

import difflib
import re
import sys
import time
import zoneinfo
from collections.abc import Iterator
from datetime import UTC

import msgspec
from cronsim import CronSimError
from msgspec.structs import replace

from shelldon_contracts.bodies.brain import EMBEDDED, HEARING
from shelldon_contracts.bodies.tools import McpServer
from shelldon_contracts.errors import OwnerError
from shelldon_contracts.home import Home
from shelldon_contracts.text import suggestion

from ..life.cadence import next_by_cron
from .checking import find_problems, raise_problems, read_toml
from .providers import ProviderProblem, ProviderTable, is_secret_name, presets, resolve_provider
from .settings import LifeSettings, Settings, Tables


class ConfigFile(Tables, frozen=True):
    providers: dict[str, ProviderTable] = {}


def load_settings(home: Home) -> Settings:
    written = read_toml(home.config)
    raise_problems(home.config, find_problems(written, ConfigFile))
    config = msgspec.convert(written, ConfigFile)
    problems = [*_life_problems(config.life), *_mcp_problems(config.mcp)]
    for name, table in config.providers.items():
        if name not in presets() and not table.base_url and difflib.get_close_matches(name, presets()):
            problems.append(f"providers.{name}: no preset has this name. {suggestion(name, presets())}")
    for name, own in config.plugins.items():
        problems += find_problems(own.get("enabled", True), bool, f"plugins.{name}.enabled")
    resolved = {}
    profiles = config.profiles | ({HEARING: config.brain.hearing} if config.brain.hearing else {})
    talkers = [name for name in config.providers if name not in config.brain.hearing]
    own_chain = dict.fromkeys(config.brain.chain or talkers or [EMBEDDED], "brain.chain")
    in_profiles = {
        name: "brain.hearing" if profile == HEARING else f"profiles.{profile}"
        for profile, names in profiles.items()
        for name in names
    }
    for name, place in (in_profiles | own_chain).items():
        if name not in config.providers and name not in presets():
            known = [*config.providers, *presets()]
            problems.append(f"{place}: there is no provider '{name[:24]}'. {suggestion(name, known)}")
            continue
        try:
            resolved[name] = resolve_provider(home, name, config.providers.get(name, ProviderTable()))
        except ProviderProblem as problem:
            problems.append(f"providers.{name}.{problem}")
    timezone = config.pet.timezone or local_timezone()
    if zone_problem := timezone_problem(timezone):
        problems.append(f"pet.timezone: {zone_problem}")
    raise_problems(home.config, problems)
    tables = {name: getattr(config, name) for name in Tables.__struct_fields__}
    tables["pet"] = replace(config.pet, timezone=timezone)
    return Settings(
        **tables,
        chain=tuple(resolved[name][0] for name in own_chain),
        profile_chains={p: tuple(resolved[name][0] for name in names) for p, names in profiles.items()},
        pets_secrets=tuple(sorted(set(_secret_names(config)))),
        guessed_prices=tuple(provider.name for provider, guessed in resolved.values() if guessed),
    )


def _secret_names(config: ConfigFile) -> Iterator[str]:
    yield from (name for preset in presets().values() for name in preset.get("key_names", ()))
    yield from (table.key for table in config.providers.values() if table.key)
    yield from (name for server in config.mcp.values() for name in (*server.secrets, server.token) if name)


def _life_problems(life: LifeSettings) -> Iterator[str]:
    clock_time = r" *([01]?\d|2[0-3]):[0-5]\d *"
    if life.quiet_hours and not re.fullmatch(f"{clock_time}-{clock_time}", life.quiet_hours):
        yield 'life.quiet_hours: expected a span such as "22:00-08:00", or "" for none.'
    try:
        next_by_cron(life.dream_cron or "* * * * *", time.time(), UTC)
    except CronSimError as error:
        yield f'life.dream_cron: {error}. Expected five fields such as "30 3 * * *", or "" for no dreams.'


def _mcp_problems(servers: dict[str, McpServer]) -> Iterator[str]:
    for name, server in servers.items():
        if bool(server.command) == bool(server.url):
            yield f'mcp.{name}: give either command = "…" or url = "…".'
        elif server.url and not server.url.startswith(("http://", "https://")):
            yield f"mcp.{name}.url: it must start with http:// or https://."
        elif (server.secrets and server.url) or (server.token and server.command):
            yield f"mcp.{name}: a command takes `secrets`, and a url takes `token`."
        if not all(is_secret_name(each) for each in (*server.secrets, server.token) if each):
            yield f"mcp.{name}: name each secret here, and put its value in secrets.env."


def local_timezone() -> str:
    import tzlocal

    try:
        name = tzlocal.get_localzone_name()
    except (zoneinfo.ZoneInfoNotFoundError, ValueError):
        return "UTC"
    return name if name and not timezone_problem(name) else "UTC"


def timezone_problem(name: str) -> str:
    try:
        zoneinfo.ZoneInfo(name)
    except (zoneinfo.ZoneInfoNotFoundError, ValueError, OSError):
        zones = sorted(zoneinfo.available_timezones(), key=len, reverse=True)
        spellings = {form.lower(): zone for zone in zones for form in (zone, zone.rpartition("/")[2])}
        nearest = difflib.get_close_matches(name.lower().replace(" ", "_"), spellings, n=1)
        advice = (
            f"Did you mean '{spellings[nearest[0]]}'?" if nearest else "Use a name such as 'Europe/Paris'."
        )
        return f"there is no time zone '{name}'. {advice}"
    return ""


if __name__ == "__main__":
    try:
        sys.stdout.buffer.write(msgspec.json.encode(load_settings(Home.locate())))
    except OwnerError as error:
        sys.exit(str(error))
