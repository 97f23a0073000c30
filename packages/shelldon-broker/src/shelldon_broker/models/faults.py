"""The ways in which a call fails: how each is recognised, what is done about it, and what the owner hears."""

import re
from enum import Enum
from typing import NamedTuple

from shelldon_contracts.runtime.logs import redact
from shelldon_contracts.text import printable

_MAX_DETAIL_CHARS = 1000
_EDIT = "under [providers.{name}] in config.toml, then run `shelldon reload`."


class Handling(NamedTuple):
    words: str
    """Follows the provider's name. Nothing in it may vary between two faults of a kind."""
    first_rest: float = 2.0
    longest_rest: float = 900.0
    retries: int = 0
    """Quick ones, when no other provider is left."""


class Kind(Enum):
    UNREACHABLE = Handling("cannot be reached. Check the network, its base_url, and that it runs.", retries=2)
    UNTRUSTED = Handling("has a certificate that I cannot trust. Check this machine's clock, and base_url.")
    BUSY = Handling("is down or overloaded. I will keep trying.", retries=2)
    BROKEN = Handling("broke off its answer. I will keep trying.", retries=2)
    RATE_LIMITED = Handling("is limiting my requests. I will try again when it allows.", retries=2)
    SILENT = Handling(f"went silent. If it is only slow, raise silence_seconds {_EDIT}", retries=1)
    OVERDUE = Handling(f"did not finish in time. If it is only slow, raise deadline_seconds {_EDIT}")
    EMPTY = Handling("answered with nothing. I will keep trying.", retries=2)
    BAD_CALL = Handling("keeps garbling its tool calls. I will keep trying.", retries=2)

    GARBLED = Handling(f"does not answer as a model server does. Check api and base_url {_EDIT}", 10)
    OVERTHOUGHT = Handling(f"used up its tokens before it said a word. Raise max_tokens {_EDIT}", 60, 3600)
    KEY = Handling("refused access. Check {key} in secrets.env, or run `shelldon init`.", 60, 3600)
    NO_KEY = Handling(f"refused access. If it needs a key, name the secret by `key` {_EDIT}", 60, 3600)
    CREDIT = Handling("is out of credit or quota. Top up the account, or add another provider.", 300, 3600)
    NOT_FOUND = Handling(f"does not know the model '{{model}}'. Check model and base_url {_EDIT}", 60, 3600)
    MOVED = Handling(f"redirects elsewhere, and I do not follow. Correct base_url {_EDIT}", 60, 3600)
    REQUEST = Handling(f"refused the request; `shelldon logs` says why. Check the settings {_EDIT}", 30, 3600)
    ALLOWANCE = Handling(f"allows fewer tokens a minute than one request needs. Lower max_tokens {_EDIT}", 60)
    CANNOT_START = Handling("could not be started: {detail}", 60, 3600)

    TOO_LONG = Handling("cannot take so long a message. Send a shorter one.")
    UNHEARD = Handling("could not make out that recording. Type it, or record it anew.")
    FILTERED = Handling("declined to answer that. Try other words.")


PROMPT_AT_FAULT = frozenset({Kind.TOO_LONG, Kind.FILTERED, Kind.UNHEARD})
CURED_BY_SHRINKING = frozenset({Kind.TOO_LONG, Kind.ALLOWANCE})
FRUITLESS = frozenset({Kind.EMPTY, Kind.BAD_CALL, Kind.OVERTHOUGHT})
BAD_LUCK = frozenset({Kind.EMPTY, Kind.BAD_CALL})
"""The provider is well and the next sample may be fine, so these are retried wherever it is in the chain."""


class Fault(Exception):
    def __init__(
        self, kind: Kind, detail: str = "", retry_after: float | None = None, *, free: bool = False
    ) -> None:
        self.kind = kind
        self.detail = printable(" ".join(redact(detail).split()))[:_MAX_DETAIL_CHARS]
        self.retry_after = retry_after
        self.free = free
        """The provider was not reached, or refused outright, so the call cost nothing."""
        super().__init__(self.detail)


def _signs(*fragments: str, codes: str = "") -> re.Pattern[str]:
    """Fragments of an error's text, or Z.ai's numbers for it."""
    numbered = [rf'"code":\s*"?(?:{codes})\b'] if codes else []
    return re.compile("|".join([*fragments, *numbered]), re.IGNORECASE)


_CREDIT = _signs(
    "insufficient.(?:quota|balance|credits)",
    "credit balance is too low",
    "billing_error",
    "spend_limit_reached",
    codes="1113|1308|1310",
)
_RATE = _signs("rate.?limit", "too many requests", codes="429|1302|1305")
_TOO_LONG = _signs(
    "prompt (?:is )?too long",
    "prompt exceeds max length",
    "context.length.exceeded",
    "exceeds the (?:available )?context",
    "maximum context length",
    "input token count",
    "reduce the length",
    "exceed_context_size_error",
    codes="1261",
)
_FILTERED = _signs("content.(?:filter|policy)", "requires moderation", "invalid_prompt", codes="1301")
_KEY = _signs("api.key.(?:not.valid|invalid)", "(?:invalid|valid).api.key", "authentication_error")


def classify(status: int | None, body: str) -> Kind:
    """What an error means. One that came inside a stream has no status."""
    if status == 402 or _CREDIT.search(body):
        return Kind.CREDIT
    if "tool_use_failed" in body:
        return Kind.BAD_CALL
    if status == 429 or _RATE.search(body):
        return Kind.ALLOWANCE if status == 413 else Kind.RATE_LIMITED
    if status == 413 or _TOO_LONG.search(body):
        return Kind.TOO_LONG
    if _FILTERED.search(body):
        return Kind.FILTERED
    if status in (401, 403) or _KEY.search(body):
        return Kind.KEY
    if status == 404 or "model_not_found" in body:
        return Kind.NOT_FOUND
    if status is None or status in (408, 409) or status >= 500:
        return Kind.BUSY
    return Kind.MOVED if status < 400 else Kind.REQUEST


def error_in_stream(event: bytes) -> Fault:
    text = event.decode(errors="replace")
    return Fault(classify(None, text), text)
