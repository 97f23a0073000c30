"""From a model's reply to a happening. All but one bare JSON object of an allowed kind is a fallback."""

import re

import msgspec

from shelldon_contracts.bodies.scenes import FALLBACK, Act, Happening

_WHOLE_SENTENCES = re.compile(r".*(?:[.!?…][\"'”’)]?(?= |$)|[。！？])")


def fallback(fault: str) -> Happening:
    return Happening(FALLBACK, "", fault=fault)


def parse_reply(reply: str, act: Act, *, truncated: bool = False) -> Happening:
    reply = reply.strip()
    try:
        written = msgspec.json.decode(reply, type=dict[str, object])
    except (msgspec.DecodeError, RecursionError, UnicodeError):
        if truncated or (reply.startswith("{") and "}" not in reply):
            return fallback("cut-off")
        return fallback("fenced" if "```" in reply else "chatty" if reply else "empty")
    kind, text, importance = written.get("kind"), written.get("text"), written.get("importance")
    if not isinstance(kind, str) or kind not in act.may_emit:
        return fallback("wrong-kind")
    if not isinstance(text, str) or not text.strip():
        return fallback("empty")
    rated = round(min(max(importance, 1), 5)) if isinstance(importance, int | float) else 3
    return Happening(kind, _trim(text, act.max_chars), rated)


def _trim(text: str, limit: int) -> str:
    """A server that enforces the schema's length stops in the middle of a word."""
    reached_limit, text = len(text) >= limit, " ".join(text.split())[:limit]
    if not reached_limit:
        return text
    if (whole := _WHOLE_SENTENCES.match(text)) and whole.end() > limit // 5:
        return whole[0]
    return f"{text.rpartition(' ')[0] or text[:-1]}…"
