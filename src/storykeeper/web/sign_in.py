"""The one page that needs no token: it asks for it, and keeps it in a cookie that scripts cannot read."""

from pathlib import Path
from string import Template
from typing import Annotated

from fastapi import APIRouter, Form, Request, Response
from fastapi.responses import HTMLResponse, RedirectResponse

from storykeeper.hosting import Host
from storykeeper.server.access import COOKIE, SIGN_IN, SIGN_OUT, Access, needs_token, opened_by

_HERE = Path(__file__).parent
_COOKIE_SECONDS = 30 * 86_400


def routes(host: Host, access: Access) -> APIRouter:
    router = APIRouter()
    # The style sheets are behind the token too, so the page carries its own copy.
    style = "".join((_HERE / "static" / name).read_text("utf-8") for name in ("base.css", "controls.css"))
    page = Template((_HERE / "sign_in.html").read_text("utf-8"))

    @router.get(SIGN_IN)
    async def ask() -> Response:
        if not await needs_token(host, access):
            return RedirectResponse("/")
        return HTMLResponse(page.substitute(style=style, trouble=""))

    @router.post(SIGN_IN)
    async def check(request: Request, token: Annotated[str, Form()] = "") -> Response:
        if not await opened_by(token := token.strip(), host, access):
            return HTMLResponse(page.substitute(style=style, trouble="That is not this server's token."), 401)
        response = RedirectResponse("/", 303)
        is_https = request.url.scheme == "https"
        response.set_cookie(COOKIE, token, _COOKIE_SECONDS, httponly=True, samesite="lax", secure=is_https)
        return response

    @router.post(SIGN_OUT)
    async def leave() -> Response:
        response = RedirectResponse(SIGN_IN, 303)
        response.delete_cookie(COOKIE)
        return response

    return router
