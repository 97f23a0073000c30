"""The secrets that the chain names: providers' keys, and the proxy's address."""

import asyncio
import logging
from collections.abc import Sequence
from urllib.parse import urlsplit

from msgspec import Struct

from shelldon_contracts.bodies.brain import Provider
from shelldon_contracts.errors import OwnerError
from shelldon_contracts.home import Home
from shelldon_contracts.runtime.secrets import fetch_secrets

log = logging.getLogger("shelldon")

_PROXY_SCHEMES = ("http", "https", "all", "no")
_PROXY_NAMES = [name for s in _PROXY_SCHEMES for name in (f"{s}_proxy", f"{s}_proxy".upper())]
_MEND = "in secrets.env and run `shelldon reload`, or run `shelldon init`."


class Access(Struct, frozen=True):
    """How one provider is reached."""

    key: str = ""
    proxy: str = ""
    problem: str = ""
    """Why it cannot be called at all."""


class Keys:
    def __init__(self, home: Home) -> None:
        self.problem = ""
        """Why the last fetch failed, leaving the secrets of the one before."""
        self._home = home
        self._secrets: dict[str, str] = {}

    async def fetch(self, chain: Sequence[Provider]) -> None:
        names = [name for provider in chain for name in provider.key_names]
        if not all(provider.local for provider in chain):
            names += _PROXY_NAMES
        try:
            self._secrets = await asyncio.to_thread(fetch_secrets, self._home, names) if names else {}
            self.problem = ""
        except (OwnerError, OSError) as error:
            self.problem = f"The secrets could not be read: {error}"
            log.error("%s", self.problem)

    def access(self, provider: Provider) -> Access:
        name = next((name for name in provider.key_names if name in self._secrets), None)
        if name is None and provider.key_names:
            return Access(
                problem=self.problem or f"{provider.name} has no key. Put {provider.key_names[0]} {_MEND}"
            )
        key = self._secrets[name] if name else ""
        if not (key.isascii() and key.isprintable()):
            return Access(
                problem=f"{provider.name}'s key has a character that no key has. Paste {name} anew {_MEND}"
            )
        return Access(key, "" if provider.local else self._proxy(provider.base_url))

    def _proxy(self, base_url: str) -> str:
        url = urlsplit(base_url)
        proxy = self._proxy_setting(url.scheme) or self._proxy_setting("all")
        if not proxy:
            return ""
        from urllib.request import proxy_bypass_environment  # type: ignore[attr-defined]

        if proxy_bypass_environment(url.netloc, {"no": self._proxy_setting("no")}):
            return ""
        return proxy if "://" in proxy else f"http://{proxy}"

    def _proxy_setting(self, scheme: str) -> str:
        name = f"{scheme}_proxy"
        return self._secrets.get(name) or self._secrets.get(name.upper(), "")
