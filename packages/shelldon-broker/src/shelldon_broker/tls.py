"""One TLS context for the whole process, since each costs megabytes."""

import ssl
from functools import cache

import httpx2


@cache
def tls_context(*, needed: bool) -> ssl.SSLContext:
    """Plain HTTP gets a context that trusts nobody, which spares loading the certificates."""
    return httpx2.create_ssl_context() if needed else ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
