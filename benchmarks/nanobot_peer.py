"""nanobot, installed apart and pointed at the same stand-ins."""

import json
import subprocess
import sys
from pathlib import Path

from fake_telegram import TOKEN

ENVIRONMENT = Path(__file__).parents[1] / ".nox/nanobot"
REQUIREMENTS = [
    "nanobot-ai==0.5.0",
    "python-telegram-bot[socks,webhooks]<23",
    "socksio",
    "python-socks[asyncio]<3",
]
# It has no setting for the Bot API's address.
LAUNCHER = """
import sys
from telegram.ext import ApplicationBuilder
url, token = sys.argv.pop(1), ApplicationBuilder.token
ApplicationBuilder.token = lambda self, value: token(self, value).base_url(url + "/bot")
from nanobot.cli.entry import main
main()
"""


def install():
    if not (done := ENVIRONMENT / "installed").exists():
        subprocess.run([sys.executable, "-m", "venv", "--clear", ENVIRONMENT], check=True)
        pip = [ENVIRONMENT / "bin/python", "-m", "pip", "install", "-qq"]
        subprocess.run([*pip, *REQUIREMENTS], check=True)
        # Only for the tokenizer's file that it carries, which nanobot would otherwise download.
        subprocess.run([*pip, "--no-deps", "--no-compile", "llama-index-core"], check=True)
        done.touch()


def set_up(folder, model, telegram, api):
    """Its command, and its environment."""
    provider = {"openai": "custom", "anthropic": "anthropic"}[api]
    config = {
        "agents": {"defaults": {"model": "den-1", "provider": provider}},
        "providers": {provider: {"apiKey": "bench-key", "apiBase": model.base_url(api)}},
        "channels": {"telegram": {"enabled": True, "token": TOKEN, "allowFrom": [telegram.owner]}},
    }
    (folder / ".nanobot").mkdir()
    (folder / ".nanobot/config.json").write_text(json.dumps(config))
    tokenizer = next(ENVIRONMENT.glob("lib/*/site-packages/llama_index/core/_static/tiktoken_cache"))
    command = [ENVIRONMENT / "bin/python", "-c", LAUNCHER, telegram.base_url, "gateway", "--foreground"]
    return command, {
        "HOME": str(folder),
        "PATH": "/usr/bin:/bin",
        "LANG": "C.UTF-8",
        "TIKTOKEN_CACHE_DIR": str(tokenizer),
    }
