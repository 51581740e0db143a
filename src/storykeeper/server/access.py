"""Who may use the server, and how much."""

import hmac
import ipaddress
import time
from collections import Counter
from dataclasses import dataclass, field
from urllib.parse import urlsplit

from starlette.exceptions import HTTPException
from starlette.requests import HTTPConnection
from starlette.responses import RedirectResponse
from starlette.types import ASGIApp, Message, Receive, Scope, Send
from starlette.websockets import WebSocketClose

from storykeeper.server.errors import refusal

MAX_BODY, MAX_UPLOAD = 64 * 2**20, 500 * 2**20
COOKIE = "storykeeper_token"
SIGN_IN = "/sign-in"
_OPEN_TO_ALL = ("/healthz", SIGN_IN)


@dataclass(frozen=True, slots=True)
class Access:
    token: str = field(default="", repr=False)
    origins: tuple[str, ...] = ()  # of the browser front ends that may call
    requests_a_minute: int = 6_000  # from one address

    def accepts(self, token: str) -> bool:
        return hmac.compare_digest(token.encode(errors="replace"), self.token.encode())


def is_loopback(host: str) -> bool:
    try:
        return ipaddress.ip_address(host).is_loopback
    except ValueError:
        return host == "localhost"


def bearer(connection: HTTPConnection) -> str:
    scheme, _, token = connection.headers.get("authorization", "").partition(" ")
    return token.strip() if scheme.lower() == "bearer" else ""


def is_page_request(request: HTTPConnection) -> bool:
    """Whether a browser is asking for something to show."""
    return request.scope.get("method") == "GET" and "text/html" in request.headers.get("accept", "")


class Guard:
    """Stands in front of everything, WebSockets included."""

    def __init__(self, app: ASGIApp, access: Access) -> None:
        self._app, self._access = app, access
        self._minute, self._requests = 0, Counter[str]()

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] == "lifespan":
            await self._app(scope, receive, send)
            return
        most = MAX_UPLOAD if scope["path"].endswith("/import") or "/upload/" in scope["path"] else MAX_BODY
        if refused := self._refusal(HTTPConnection(scope), most):
            await (refused if scope["type"] == "http" else WebSocketClose(1008))(scope, receive, send)
            return
        received = 0

        async def within_the_limit() -> Message:
            nonlocal received
            message = await receive()
            if (received := received + len(message.get("body", b""))) > most:
                raise HTTPException(413, _too_large(most))
            return message

        await self._app(scope, within_the_limit, send)

    def _refusal(self, request: HTTPConnection, most: int) -> ASGIApp | None:
        headers, access = request.headers, self._access
        host, origin = headers.get("host", ""), headers.get("origin")
        # A page can point its own name at this machine. With a token, that gains it nothing.
        if not access.token and not is_loopback(_hostname(host)):
            return refusal(403, "With no token set, Storykeeper answers only to localhost.")
        embedded = (
            headers.get("sec-fetch-site") == "cross-site" and headers.get("sec-fetch-dest") != "document"
        )
        foreign = origin.partition("://")[2] != host if origin else embedded
        if foreign and origin not in access.origins:
            return refusal(403, "That web page may not call Storykeeper. Allow it with --allow-origin.")
        if self._is_too_fast(request):
            message = f"One address may make {access.requests_a_minute:,} requests a minute."
            return refusal(429, message, {"Retry-After": str(60 - int(time.time()) % 60)})
        given = bearer(request), headers.get("x-storykeeper-token", ""), request.cookies.get(COOKIE, "")
        if access.token and request.scope["path"] not in _OPEN_TO_ALL and not any(map(access.accepts, given)):
            if is_page_request(request):
                return RedirectResponse(SIGN_IN, 303)
            return refusal(401, "Give the server's token as the API key.", {"WWW-Authenticate": "Bearer"})
        length = headers.get("content-length", "")
        return refusal(413, _too_large(most)) if length.isdecimal() and int(length) > most else None

    def _is_too_fast(self, request: HTTPConnection) -> bool:
        if (minute := int(time.time() // 60)) != self._minute:
            self._minute, self._requests = minute, Counter()
        self._requests[address := request.client.host if request.client else ""] += 1
        return self._requests[address] > self._access.requests_a_minute


def _hostname(host: str) -> str:
    try:
        return urlsplit(f"//{host}").hostname or ""
    except ValueError:
        return ""


def _too_large(most: int) -> str:
    return f"This request may have {most >> 20} MB."
