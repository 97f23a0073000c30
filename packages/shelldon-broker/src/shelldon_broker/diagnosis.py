"""For `doctor`: trying each provider at no cost, by asking for its list of models."""

import asyncio
from collections.abc import Sequence
from pathlib import Path

import httpx2

from shelldon_contracts.bodies.brain import EMBEDDED, Provider
from shelldon_contracts.errors import OwnerError
from shelldon_contracts.findings import Finding
from shelldon_contracts.home import Home

from .embedded import needs, starter
from .models.keys import Access, Keys
from .tls import tls_context

_PATIENCE_SECONDS = 10


def diagnose(home: Home, chain: Sequence[Provider]) -> list[Finding]:
    async def try_all() -> list[Finding]:
        await (keys := Keys(home)).fetch(chain)
        return await asyncio.gather(*(_try(provider, keys.access(provider)) for provider in chain))

    return asyncio.run(try_all())


async def _try(provider: Provider, access: Access) -> Finding:
    subject, address = f"provider {provider.name}", provider.base_url
    if provider.api == EMBEDDED:
        return _embedded(subject, provider.model)
    if access.problem:
        return Finding(subject, "it cannot be called", access.problem)
    try:
        status = await asyncio.wait_for(_status_of_model_list(provider, access), _PATIENCE_SECONDS)
    except (httpx2.HTTPError, TimeoutError) as error:
        if "CERTIFICATE_VERIFY_FAILED" in str(error):
            fix = "Check the clock and the network's login page, or name its authority in SSL_CERT_FILE."
            return Finding(subject, f"the certificate of {address} is not trusted", fix)
        check = "that its server is running" if provider.local else "the network"
        fix = (
            f"Check {'the proxy' if access.proxy else check}, and base_url under [providers.{provider.name}]."
        )
        return Finding(subject, f"{address} cannot be reached ({type(error).__name__})", fix)
    if status == 401:
        name = provider.key_names[0] if provider.key_names else None
        fix = (
            f"Put a valid {name} in secrets.env, and run `shelldon reload`."
            if name
            else f'Add key = "MY_API_KEY" under [providers.{provider.name}], and MY_API_KEY=… to secrets.env.'
        )
        return Finding(subject, f"{address} {'refuses the key' if name else 'wants a key'}", fix)
    if status == 200:
        return Finding(subject, f"{address} answers")
    return Finding(
        subject, f"{address} is reached, but lists no models (HTTP {status}); `shelldon ask` tries it"
    )


async def _status_of_model_list(provider: Provider, access: Access) -> int:
    if provider.api == "anthropic":
        path, headers = "/v1/models", {"anthropic-version": "2023-06-01", "x-api-key": access.key or "none"}
    else:
        path, headers = "/models", {"authorization": f"Bearer {access.key or 'none'}"}
    trust = tls_context(needed=provider.base_url.lower().startswith("https:"))
    async with (
        httpx2.AsyncClient(verify=trust, proxy=access.proxy or None, trust_env=False, timeout=None) as client,
        client.stream("GET", provider.base_url + path, headers=headers | provider.headers) as response,
    ):
        return response.status_code


def _embedded(subject: str, own_model: str) -> Finding:
    try:
        needs.check_memory(needs.gguf_size(Path(own_model)) if own_model else starter.GGUF_BYTES)
        if own_model or starter.path().exists():
            needs.check_extra()
            return Finding(subject, f"{own_model or starter.path()} is there, and fits in memory")
    except OwnerError as error:
        return Finding(subject, "it cannot run", f"{error} `shelldon init` sets up another brain.")
    return Finding(subject, "the starter model fits in memory, and is fetched at the first message")
