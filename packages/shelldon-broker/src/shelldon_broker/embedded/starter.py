"""The model that serves when the owner names none."""

from pathlib import Path

REPOSITORY = "HuggingFaceTB/SmolLM2-135M-Instruct"
DOWNLOAD_BYTES = 272_000_000
GGUF_BYTES = 145_000_000

_PROXY_VARIABLES = ("HTTP_PROXY", "HTTPS_PROXY", "ALL_PROXY", "NO_PROXY")
DOWNLOAD_VARIABLES = (
    "HF_ENDPOINT",
    "HF_HOME",
    "HF_HUB_DISABLE_XET",
    "HF_HUB_DOWNLOAD_TIMEOUT",
    "HF_HUB_ETAG_TIMEOUT",
    "HF_HUB_OFFLINE",
    *_PROXY_VARIABLES,
    *map(str.lower, _PROXY_VARIABLES),
)


def path() -> Path:
    """In the user's cache folder, so that all their pets share one copy."""
    import platformdirs

    return platformdirs.user_cache_path("shelldon") / "models" / "SmolLM2-135M-Instruct-Q8_0.gguf"
