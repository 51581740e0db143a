"""Signing in and out. The token is exchanged for a session, kept in a cookie that scripts cannot read."""

import logging
from pathlib import Path
from string import Template
from typing import Annotated

from anyio.to_thread import run_sync
from fastapi import APIRouter, Form, Request, Response
from fastapi.responses import HTMLResponse, PlainTextResponse, RedirectResponse

from storykeeper import StorageError
from storykeeper.api.hosting import SESSION_SECONDS, Host
from storykeeper.server.access import (
    COOKIE,
    PANEL_SIGN_IN,
    SIGN_IN,
    SIGN_OUT,
    Access,
    caller_of,
    needs_token,
    opened_by,
)

_HERE = Path(__file__).parent
_CANNOT_SIGN_IN = "The database is away or takes no writes, so nobody can sign in. Try again."
_PARTLY_SIGNED_OUT = (
    "This browser is signed out, but the database could not record that. Close your other Storykeeper tabs."
)
_log = logging.getLogger("storykeeper")


def routes(host: Host, access: Access) -> APIRouter:
    router = APIRouter()
    # The style sheets and scripts are behind the token too, so the page carries its own copy.
    style = "".join((_HERE / "static" / name).read_text("utf-8") for name in ("base.css", "controls.css"))
    script = (_HERE / "static" / "drafts.js").read_text("utf-8")
    template = Template((_HERE / "sign_in.html").read_text("utf-8"))

    def page(trouble: str = "", status: int = 200) -> Response:
        return HTMLResponse(template.substitute(style=style, script=script, trouble=trouble), status)

    async def start_session(token: str, replacing: str) -> str | None:
        if not await opened_by(token, host, access):
            return None
        is_operators = access.accepts(token)
        return await run_sync(
            lambda: host.sessions.start(token, is_operators=is_operators, replacing=replacing)
        )

    @router.get(SIGN_IN)
    async def ask() -> Response:
        return page() if await needs_token(host, access) else RedirectResponse("/")

    @router.post(SIGN_IN)
    async def sign_in(request: Request, token: Annotated[str, Form()] = "") -> Response:
        try:
            secret = await start_session(token.strip(), request.cookies.get(COOKIE, ""))
        except StorageError as error:  # its text names the database, and this caller may be anyone
            _log.warning("%s", error)
            return page(_CANNOT_SIGN_IN, 503)
        if secret is None:
            return page("That is not this server's token.", 401)
        response = RedirectResponse("/", 303)
        is_https = request.url.scheme == "https"
        response.set_cookie(COOKIE, secret, SESSION_SECONDS, httponly=True, samesite="lax", secure=is_https)
        return response

    @router.post(PANEL_SIGN_IN)
    async def sign_in_for_panel(request: Request, token: Annotated[str, Form()] = "") -> Response:
        """A frame cannot send a token, so the extension exchanges its own for a session first."""
        response = Response(status_code=204, headers={"Access-Control-Allow-Credentials": "true"})
        held, keeper = request.cookies.get(COOKIE, ""), await opened_by(token, host, access)
        signed_in = await run_sync(host.keeper_for_session, held, access.token) if held else None
        if keeper and signed_in and keeper.account_id == signed_in.account_id:
            return response  # a new session would sign the web app's tabs out
        if (secret := await start_session(token, held)) is None:
            response.status_code = 401
            return response
        # Inside another site's page a browser keeps only a partitioned cookie, which no third site can use.
        reach = "SameSite=Lax; Secure" if request.url.scheme == "https" else "SameSite=Lax"
        if request.headers.get("sec-fetch-site") == "cross-site":
            reach = "SameSite=None; Secure; Partitioned"
        response.headers.append("Set-Cookie", f"{COOKIE}={secret}; HttpOnly; Path=/; {reach}")
        return response

    @router.post(SIGN_OUT)
    async def sign_out(request: Request) -> Response:
        response: Response = RedirectResponse(SIGN_IN, 303)
        try:
            await run_sync(host.sessions.end, request.cookies.get(COOKIE, ""))
        except StorageError as error:
            _log.warning("%s", error)
            response = page(_PARTLY_SIGNED_OUT, 503)
        response.delete_cookie(COOKIE)
        return response

    @router.get("/web/caller")
    async def caller(request: Request) -> Response:
        """A page that has lost its socket asks this, to learn whether its session has ended."""
        return PlainTextResponse(caller_of(request).id)

    return router
