"""A plugin's failure in words."""

import traceback

from shelldon_contracts.runtime.logs import redact
from shelldon_contracts.text import encodable, shorten


def describe_failure(error: BaseException) -> str:
    """A line that says it all, and then the traceback."""
    summary = traceback.format_exception_only(error)[-1].strip().splitlines()[0]
    return encodable(redact(f"{summary[:300]}\n{shorten(''.join(traceback.format_exception(error)), 6000)}"))


def first_line(words: str) -> str:
    return words.partition("\nTraceback")[0].partition("\n  + Exception Group")[0].strip()


def lacks_secret(plugin: str, secret: str) -> str:
    return f"It needs the secret {secret}. Run: shelldon plugins configure {plugin}"
