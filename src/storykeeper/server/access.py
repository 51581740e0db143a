"""Who may use the server, and how much."""

import hmac
import ipaddress
import logging
import time
from collections import Counter
from dataclasses import dataclass, field
from urllib.parse import urlsplit

from anyio.to_thread import run_sync
from starlette.exceptions import HTTPException
from starlette.requests import HTTPConnection
from starlette.responses import RedirectResponse
from starlette.types import ASGIApp, Message, Receive, Scope, Send
from starlette.websockets import WebSocketClose

from storykeeper import Keeper, StorageError
from storykeeper.hosting import Host, is_account_token
from storykeeper.server.errors import answer_to, refusal

MAX_BODY, MAX_UPLOAD = 64 * 2**20, 500 * 2**20
MAX_CONTAINERS = 1_000_000  # in JSON, each takes two bytes to send and a hundred to hold
COOKIE = "storykeeper_token"
SIGN_IN, SIGN_OUT = "/sign-in", "/sign-out"
_OPEN_TO_ALL = ("/healthz", "/readyz", SIGN_IN, SIGN_OUT)
_SOCKET_TRUST_SECONDS = 1  # an open page's token is looked up again after this


@dataclass(frozen=True, slots=True)
class Access:
    token: str = field(default="", repr=False)  # the operator's
    origins: tuple[str, ...] = ()  # of the browser front ends that may call
    requests_a_minute: int = 6_000  # from one address

    def accepts(self, token: str) -> bool:
        return bool(self.token) and hmac.compare_digest(token.encode(errors="replace"), self.token.encode())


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


def keeper_of(request: HTTPConnection) -> Keeper:
    """The caller's own, as the guard found it. Routes and pages have no other."""
    keeper: Keeper = request.state.keeper
    return keeper


async def needs_token(host: Host, access: Access) -> bool:
    return bool(access.token) or await run_sync(host.is_shared)


async def opened_by(token: str, host: Host, access: Access) -> Keeper | None:
    if access.accepts(token):
        return host.keeper
    return await run_sync(host.keeper_for, token) if is_account_token(token) else None


class Guard:
    """Stands in front of everything, WebSockets included, and hands each request its caller's keeper."""

    def __init__(self, app: ASGIApp, host: Host, access: Access) -> None:
        self._app, self._host, self._access = app, host, access
        self._minute, self._requests = 0, Counter[str]()

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] == "lifespan":
            await self._app(scope, receive, send)
            return
        most = MAX_UPLOAD if scope["path"].endswith("/import") or "/upload/" in scope["path"] else MAX_BODY
        request = HTTPConnection(scope)
        if refused := self._refusal(request, most) or await self._admit(request):
            await (refused if scope["type"] == "http" else WebSocketClose(1008))(scope, receive, send)
            return
        received, containers, admitted_at = 0, 0, time.monotonic()

        async def watched() -> Message:
            nonlocal received, containers, admitted_at
            message = await receive()
            if (received := received + len(body := message.get("body", b""))) > most:
                raise HTTPException(413, _too_large(most))
            # An uploaded file is counted by whatever reads it.
            containers += body.count(b"{") + body.count(b"[") if most == MAX_BODY else 0
            if containers > MAX_CONTAINERS:
                raise HTTPException(413, f"A request may have {MAX_CONTAINERS:,} objects and lists.")
            if (
                message["type"] == "websocket.receive"
                and time.monotonic() > admitted_at + _SOCKET_TRUST_SECONDS
            ):
                if await self._admit(request):
                    await send({"type": "websocket.close", "code": 1008})
                    return {"type": "websocket.disconnect", "code": 1008}
                admitted_at = time.monotonic()
            return message

        await self._app(scope, watched, send)

    def _refusal(self, request: HTTPConnection, most: int) -> ASGIApp | None:
        headers, access = request.headers, self._access
        host, origin = headers.get("host", ""), headers.get("origin")
        embedded = (
            headers.get("sec-fetch-site") == "cross-site" and headers.get("sec-fetch-dest") != "document"
        )
        foreign = origin.partition("://")[2] != host if origin else embedded
        if foreign and origin not in access.origins:
            return refusal(403, "That web page may not call Storykeeper. Allow it with --allow-origin.")
        if self._is_too_fast(request):
            message = f"One address may make {access.requests_a_minute:,} requests a minute."
            return refusal(429, message, {"Retry-After": str(60 - int(time.time()) % 60)})
        length = headers.get("content-length", "")
        return refusal(413, _too_large(most)) if length.isdecimal() and int(length) > most else None

    async def _admit(self, request: HTTPConnection) -> ASGIApp | None:
        """Find the caller's keeper, or else give the answer that turns them away."""
        is_open = request.scope["path"] in _OPEN_TO_ALL
        headers = bearer(request), request.headers.get("x-storykeeper-token", "")
        try:
            for token in () if is_open else (*headers, request.cookies.get(COOKIE, "")):
                if keeper := await opened_by(token, self._host, self._access):
                    request.state.keeper = keeper
                    return None
        except StorageError as error:  # its text names the database, and this caller may be anyone
            logging.getLogger("storykeeper").warning("%s", error)
            return answer_to(StorageError("The database is away, so no token can be checked. Try again."))
        if not await needs_token(self._host, self._access):
            # A page can point its own name at this machine. With a token, that gains it nothing.
            if not is_loopback(_hostname(request.headers.get("host", ""))):
                return refusal(403, "With no token set, Storykeeper answers only to localhost.")
            if not any(map(is_account_token, headers)):
                request.state.keeper = self._host.keeper
                return None
        if is_open:
            return None
        if is_page_request(request):
            return RedirectResponse(SIGN_IN, 303)
        return refusal(401, "Give your Storykeeper token as the API key.", {"WWW-Authenticate": "Bearer"})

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
