"""The certificates that every provider is checked against."""

import ssl
from functools import cache

import httpx2


@cache
def ssl_context() -> ssl.SSLContext:
    """Load the certificates once. Each request's own client would spend tens of milliseconds on it."""
    return httpx2.create_ssl_context()
