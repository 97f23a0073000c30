"""Every plugin's facts, from the cache where neither its code nor the config has changed."""

import hashlib
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import Any

import msgspec
from msgspec.structs import replace

from shelldon_contracts.files import write_atomically
from shelldon_contracts.home import Home

from ..plugins.facts import Condition, Facts, SurveyRequest
from .children import in_children


def survey(home: Home, found: list[Facts], request: SurveyRequest) -> Iterator[list[Facts]]:
    """First all that are known at once, then each as its probe ends."""
    cache_path, tables = home.run / "plugins.json", request.tables
    # Any upgrade of this package may change what a probe finds.
    setting = hashlib.sha256(msgspec.json.encode((tables, Path(__file__).stat().st_mtime_ns))).hexdigest()[
        :16
    ]
    cached: dict[str, Facts] = {}
    with suppress(OSError, msgspec.DecodeError):
        cached = msgspec.json.decode(cache_path.read_bytes(), type=dict[str, Facts])
    known, unknown, fresh = [], [], dict[str, Facts]()
    for facts in found:
        table = tables.get(facts.name)
        if request.all_off or (table is None and facts.distribution) or (table or {}).get("enabled") is False:
            known.append(replace(facts, condition=Condition.OFF))
        elif facts.stamp in request.skip:
            known.append(replace(facts, condition=Condition.QUARANTINED))
        elif (key := setting + facts.stamp) in cached:
            known.append(fresh.setdefault(key, cached[key]))
        else:
            unknown.append(facts)
    yield known
    for facts in probe_apart(unknown, tables, request.import_seconds):
        if facts.condition is Condition.READY:
            fresh[setting + facts.stamp] = facts
        yield [facts]
    if fresh != cached:
        with suppress(OSError):
            write_atomically(cache_path, msgspec.json.encode(fresh))


def probe_apart(plugins: list[Facts], tables: dict[str, dict[str, Any]], seconds: float) -> Iterator[Facts]:
    if not plugins:
        return
    from .probe import probe

    for facts, answer in in_children(plugins, lambda facts: probe(facts, tables), seconds):
        if isinstance(answer, bytes):
            try:
                yield msgspec.json.decode(answer, type=Facts)
            except msgspec.DecodeError as error:
                yield replace(facts, condition=Condition.REFUSED, error=f"Its manifest is faulty: {error}.")
        else:
            yield replace(
                facts, condition=Condition.RESTARTING, error=f"{answer} while it was being imported."
            )
