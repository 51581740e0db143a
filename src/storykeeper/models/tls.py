"""The certificates that every provider is checked against."""

import ssl
from functools import cache

import httpx2


@cache
def trusted() -> ssl.SSLContext:
    """Each request has a client of its own, which would otherwise spend tens of milliseconds loading these."""
    return httpx2.create_ssl_context()
