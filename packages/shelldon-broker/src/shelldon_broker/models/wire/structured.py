"""Asking a server for JSON that fits a job's schema."""

import re

from shelldon_contracts.bodies.brain import EMBEDDED, Job, Provider

from ..faults import Fault, Kind
from .exchange import Json

_NAMES_THE_FORMAT = re.compile(r"(?i)response.format|output.config|json.(?:schema|object|mode)|grammar")
_LENGTHS = ("minLength", "maxLength")
# At the temperature that keeps its chat to the facts, the starter model gives every agent the same line.
_TINY_TEMPERATURE = 0.8


def output_format(provider: Provider, job: Job, extras: Json) -> Json:
    """Fields for the request. A constrained model could call no tool, so a job with tools gets none."""
    if not job.schema or job.tools or provider.json_output == "off":
        return {}
    # Hosted services refuse a schema that bounds a length; a small local model needs the bound.
    schema = job.schema if provider.local else _without_lengths(job.schema)
    if provider.api == "anthropic":
        wanted = {"format": {"type": "json_schema", "schema": schema}}
        return {"output_config": extras.get("output_config", {}) | wanted}
    if provider.json_output == "object":
        return {"response_format": {"type": "json_object"}}
    named = {"name": "reply", "strict": True, "schema": schema}
    fields: Json = {"response_format": {"type": "json_schema", "json_schema": named}}
    if provider.api == EMBEDDED and provider.tiny:
        fields["temperature"] = extras.get("temperature", _TINY_TEMPERATURE)
    return fields


def may_refuse_format(fault: Fault) -> bool:
    """A bad request need not say why. Under any other status, the error must name the format."""
    return fault.kind is Kind.REQUEST or bool(_NAMES_THE_FORMAT.search(fault.detail))


def _without_lengths(schema: Json) -> Json:
    return {
        key: _without_lengths(value) if isinstance(value, dict) else value
        for key, value in schema.items()
        if key not in _LENGTHS
    }
