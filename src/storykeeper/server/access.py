"""Who may use the server, and how much."""

import hmac
import ipaddress
import logging
import time
from collections import Counter
from collections.abc import Awaitable, Callable
from contextlib import suppress
from dataclasses import dataclass, field
from functools import partial
from urllib.parse import urlsplit

from anyio.to_thread import run_sync
from starlette.exceptions import HTTPException
from starlette.requests import HTTPConnection
from starlette.responses import RedirectResponse
from starlette.types import ASGIApp, Message, Receive, Scope, Send
from starlette.websockets import WebSocketClose

from storykeeper import Keeper, StorageError
from storykeeper.api.hosting import Host, digest, is_account_token
from storykeeper.server.errors import answer_to, refusal
from storykeeper.sillytavern.installing import installed_origins

MAX_BODY, MAX_UPLOAD = 64 * 2**20, 500 * 2**20
MAX_CONTAINERS = 1_000_000  # in JSON, each takes two bytes to send and a hundred to hold
COOKIE = "storykeeper_session"
SIGN_IN, SIGN_OUT = "/sign-in", "/sign-out"
PANEL, PANEL_SIGN_IN = "/panel/", "/sign-in/panel"
_OPEN_TO_ALL = ("/healthz", "/readyz", SIGN_IN, SIGN_OUT, PANEL_SIGN_IN)


@dataclass(frozen=True, slots=True)
class Access:
    token: str = field(default="", repr=False)  # the operator's
    origins: tuple[str, ...] = ()  # of the browser front ends that may call
    requests_a_minute: int = 6_000  # from one address

    def accepts(self, token: str) -> bool:
        return bool(self.token) and hmac.compare_digest(token.encode(errors="replace"), self.token.encode())


@dataclass(frozen=True, slots=True)
class Caller:
    keeper: Keeper
    session: str = ""  # the hash of its secret, if they came by a cookie

    @property
    def id(self) -> str:
        """The same for every request of one session, and of no use as a credential."""
        return f"{self.keeper.account_id}/{self.session}"


def is_loopback(host: str) -> bool:
    try:
        return ipaddress.ip_address(host).is_loopback
    except ValueError:
        return host == "localhost"


def tavern_origins(host: Host) -> list[str]:
    """The origins that `sillytavern install` has allowed. They are read each time, so no restart is needed."""
    return installed_origins(host.keeper.folder)


def is_allowed_origin(origin: str, host: Host, access: Access) -> bool:
    """Whether a web page of another origin may call."""
    return origin in access.origins or origin in tavern_origins(host)


def bearer(connection: HTTPConnection) -> str:
    scheme, _, token = connection.headers.get("authorization", "").partition(" ")
    return token.strip() if scheme.lower() == "bearer" else ""


def is_page_request(request: HTTPConnection) -> bool:
    """Whether a browser is asking for something to show."""
    return request.scope.get("method") == "GET" and "text/html" in request.headers.get("accept", "")


def caller_of(request: HTTPConnection) -> Caller:
    caller: Caller = request.state.caller
    return caller


def keeper_of(request: HTTPConnection) -> Keeper:
    """The caller's own, as the guard found it. Routes and pages have no other."""
    return caller_of(request).keeper


async def needs_token(host: Host, access: Access) -> bool:
    return bool(access.token) or await run_sync(host.is_shared)


async def opened_by(token: str, host: Host, access: Access) -> Keeper | None:
    if access.accepts(token):
        return host.keeper
    return await run_sync(host.keeper_for, token) if is_account_token(token) else None


async def is_still_admitted(request: HTTPConnection, host: Host, access: Access) -> bool:
    """Whether a request that the guard once let in would be let in now, as the same caller."""
    caller = await _identify(request, host, access)
    return caller is not None and caller.id == caller_of(request).id


async def may_be_answered(request: HTTPConnection, host: Host, access: Access) -> bool:
    """Like `is_still_admitted`, but false while the database cannot say."""
    try:
        return await is_still_admitted(request, host, access)
    except StorageError:
        return False


async def _identify(request: HTTPConnection, host: Host, access: Access) -> Caller | None:
    """Find the caller by a token in a header, by a session's cookie, or as the one user of this machine."""
    tokens = bearer(request), request.headers.get("x-storykeeper-token", "")
    for token in tokens:
        if keeper := await opened_by(token, host, access):
            return Caller(keeper)
    secret = request.cookies.get(COOKIE)
    if secret and (keeper := await run_sync(host.keeper_for_session, secret, access.token)):
        return Caller(keeper, digest(secret))
    if await needs_token(host, access) or any(map(is_account_token, tokens)) or not _is_to_localhost(request):
        return None
    return Caller(host.keeper)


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
        if scope["type"] == "websocket":
            socket = _AdmittedSocket(
                partial(may_be_answered, request, self._host, self._access), receive, send
            )
            await self._app(scope, socket.receive, socket.send)
            return
        received, containers = 0, 0

        async def watched() -> Message:
            nonlocal received, containers
            message = await receive()
            if (received := received + len(body := message.get("body", b""))) > most:
                raise HTTPException(413, _too_large(most))
            # An uploaded file is counted by whatever reads it.
            containers += body.count(b"{") + body.count(b"[") if most == MAX_BODY else 0
            if containers > MAX_CONTAINERS:
                raise HTTPException(413, f"A request may have {MAX_CONTAINERS:,} objects and lists.")
            return message

        await self._app(scope, watched, send)

    def _refusal(self, request: HTTPConnection, most: int) -> ASGIApp | None:
        headers, access = request.headers, self._access
        host, origin = headers.get("host", ""), headers.get("origin")
        embedded = (
            headers.get("sec-fetch-site") == "cross-site" and headers.get("sec-fetch-dest") != "document"
        )
        foreign = origin.partition("://")[2] != host if origin else embedded
        if foreign and not (self._allows(origin) if origin else self._is_framed_by_tavern(request)):
            return refusal(403, "That web page may not call Storykeeper. Allow it with --allow-origin.")
        if self._is_too_fast(request):
            message = f"One address may make {access.requests_a_minute:,} requests a minute."
            return refusal(429, message, {"Retry-After": str(60 - int(time.time()) % 60)})
        length = headers.get("content-length", "")
        return refusal(413, _too_large(most)) if length.isdecimal() and int(length) > most else None

    def _allows(self, origin: str) -> bool:
        return is_allowed_origin(origin, self._host, self._access)

    def _is_framed_by_tavern(self, request: HTTPConnection) -> bool:
        """A frame's request has no Origin, so the extension has the browser send that as the referrer."""
        is_panel = (
            request.scope["path"].startswith(PANEL) and request.headers.get("sec-fetch-dest") == "iframe"
        )
        return is_panel and request.headers.get("referer", "").rstrip("/") in tavern_origins(self._host)

    async def _admit(self, request: HTTPConnection) -> ASGIApp | None:
        """Note who the caller is, or else give the answer that turns them away."""
        is_open = request.scope["path"] in _OPEN_TO_ALL
        try:
            caller = None if is_open else await _identify(request, self._host, self._access)
        except StorageError as error:  # its text names the database, and this caller may be anyone
            logging.getLogger("storykeeper").warning("%s", error)
            return answer_to(StorageError("The database is away, so no token can be checked. Try again."))
        if caller:
            request.state.caller = caller
            return None
        if not _is_to_localhost(request) and not await needs_token(self._host, self._access):
            return refusal(403, "With no token set, Storykeeper answers only to localhost.")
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


class _AdmittedSocket:
    """A WebSocket that closes instead of carrying a message, either way, once its caller is not admitted."""

    def __init__(self, is_admitted: Callable[[], Awaitable[bool]], receive: Receive, send: Send) -> None:
        self._is_admitted, self._receive, self._send = is_admitted, receive, send
        self._is_closed = False

    async def receive(self) -> Message:
        message = await self._receive()
        if message["type"] == "websocket.disconnect":
            self._is_closed = True
        elif message["type"] == "websocket.receive" and not await self._stays_open():
            return {"type": "websocket.disconnect", "code": 1008}
        return message

    async def send(self, message: Message) -> None:
        if not self._is_closed and (message["type"] != "websocket.send" or await self._stays_open()):
            await self._send(message)

    async def _stays_open(self) -> bool:
        if not await self._is_admitted() and not self._is_closed:
            self._is_closed = True
            with suppress(OSError):  # the browser has gone already
                await self._send({"type": "websocket.close", "code": 1008})
        return not self._is_closed


def _is_to_localhost(request: HTTPConnection) -> bool:
    """A page can point its own name at this machine. With a token, that gains it nothing."""
    try:
        return is_loopback(urlsplit(f"//{request.headers.get('host', '')}").hostname or "")
    except ValueError:
        return False


def _too_large(most: int) -> str:
    return f"This request may have {most >> 20} MB."
