"""Asking a server for JSON that fits a job's schema."""

from shelldon_contracts.bodies.brain import EMBEDDED, Job, Provider

from .exchange import Json

_LENGTHS = ("minLength", "maxLength")
# At the temperature that keeps its chat to the facts, the starter model fills a schema by copying the prompt.
_LIVELY: Json = {"temperature": 0.8, "dry_multiplier": 1.5, "dry_allowed_length": 2}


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
    sampling = _LIVELY if provider.api == EMBEDDED and provider.tiny else {}
    return {key: extras.get(key, value) for key, value in sampling.items()} | {
        "response_format": {"type": "json_schema", "json_schema": named}
    }


def _without_lengths(schema: Json) -> Json:
    return {
        key: _without_lengths(value) if isinstance(value, dict) else value
        for key, value in schema.items()
        if key not in _LENGTHS
    }
