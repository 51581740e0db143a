"""Keeping each page's socket to the session that opened the page, and closing it when that session ends.

NiceGUI trusts whoever knows a page's id, and Socket.IO whoever knows a socket's. A tab that was left open
knows both, and sends the cookie of whoever signed in last.
"""

import inspect
from collections.abc import Callable
from contextlib import suppress
from typing import Any
from urllib.parse import parse_qs

from nicegui import Client, app, core
from starlette.requests import HTTPConnection
from starlette.types import ASGIApp, Message, Receive, Scope, Send
from starlette.websockets import WebSocketClose

from storykeeper import StorageError
from storykeeper.api.hosting import Host
from storykeeper.server.access import Access, caller_of, is_still_admitted, may_be_answered
from storykeeper.server.errors import refusal

_PATH = "/_nicegui_ws/"
_CHECK_SECONDS = 0.5


def guard_sockets(host: Host, access: Access) -> None:
    async def disconnect_ended() -> None:
        """Tell idle pages, too. The browser then finds that it is signed out, and leaves."""
        with suppress(StorageError):  # the guard lets nothing through meanwhile
            for socket_id, _ in list(core.sio.manager.get_participants("/", None)):
                opening = _opening(core.sio.get_environ(socket_id))
                if opening and not await is_still_admitted(opening, host, access):
                    await core.sio.disconnect(socket_id)

    for event, handler in list(core.sio.handlers["/"].items()):
        if event not in ("connect", "disconnect"):
            core.sio.on(event, _for_own_page_only(handler))
    app.add_middleware(_SocketRequests, host=host, access=access)
    app.timer(_CHECK_SECONDS, disconnect_ended)


class _SocketRequests:
    """Refuses a request for another session's page or socket, and holds back a long poll's late answer."""

    def __init__(self, app: ASGIApp, host: Host, access: Access) -> None:
        self._app, self._host, self._access = app, host, access

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] == "lifespan" or not scope["path"].startswith(_PATH):
            await self._app(scope, receive, send)
            return
        request, is_held_back = HTTPConnection(scope), False
        refused = refusal(401, "This page's session has ended.")
        if not _asks_only_for_its_own(request):
            await (refused if scope["type"] == "http" else WebSocketClose(1008))(scope, receive, send)
            return

        async def checked(message: Message) -> None:
            nonlocal is_held_back
            is_start = message["type"] == "http.response.start"
            if is_start and not await may_be_answered(request, self._host, self._access):
                is_held_back = True
                await refused(scope, receive, send)
            if not is_held_back:
                await send(message)

        await self._app(scope, receive, checked)


def _asks_only_for_its_own(request: HTTPConnection) -> bool:
    query = parse_qs(request.scope["query_string"].decode(errors="replace"))
    pages = [
        Client.instances[each].request for each in query.get("client_id", ()) if each in Client.instances
    ]
    sockets = [_opening(core.sio.environ.get(each)) for each in query.get("sid", ())]
    return all(caller_of(each).id == caller_of(request).id for each in (*pages, *sockets) if each)


def _for_own_page_only(handler: Callable[[str, dict[str, Any]], object]) -> Callable[..., object]:
    """Wrap a NiceGUI handler, each of whose messages names its page anew."""

    async def checked(socket_id: str, message: dict[str, Any]) -> object:
        opening, page = _opening(core.sio.get_environ(socket_id)), Client.instances.get(message["client_id"])
        if not opening or not page or caller_of(opening).id != caller_of(page.request).id:
            return False
        result = handler(socket_id, message)
        return await result if inspect.isawaitable(result) else result

    return checked


def _opening(environ: dict[str, Any] | None) -> HTTPConnection | None:
    """Return the request that opened a socket, unless the socket has gone."""
    return HTTPConnection(environ["asgi.scope"]) if environ else None
