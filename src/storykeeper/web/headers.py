"""Security headers: a page loads nothing from another origin, none is cached, and only SillyTavern frames one."""

from starlette.datastructures import MutableHeaders
from starlette.requests import HTTPConnection
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from storykeeper.api.hosting import Host
from storykeeper.server.access import PANEL, tavern_origins

_POLICY = (
    "default-src 'self'",
    "script-src 'self' 'unsafe-inline' 'unsafe-eval'",  # NiceGUI starts from inline scripts, and evaluates handlers
    "style-src 'self' 'unsafe-inline'",
    "img-src 'self' data:",
    "object-src 'none'",
    "frame-src 'none'",
    "base-uri 'none'",
    "form-action 'self'",
)
_FOR_PAGES = {
    "X-DNS-Prefetch-Control": "off",
    "Referrer-Policy": "same-origin",
    "Cache-Control": "no-store",
}
_NOBODY = "'none'"
_TOKEN_COOKIE = "storykeeper_token"  # the first release kept the token itself in this


def _framing(origins: list[str]) -> dict[str, str]:
    policy = "; ".join([*_POLICY, f"frame-ancestors {' '.join(origins) or _NOBODY}"])
    return {"Content-Security-Policy": policy} | ({} if origins else {"X-Frame-Options": "DENY"})


class PageHeaders:
    def __init__(self, app: ASGIApp, host: Host) -> None:
        self._app, self._host = app, host

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        async def with_headers(message: Message) -> None:
            if message["type"] == "http.response.start":
                headers = MutableHeaders(scope=message)
                headers["X-Content-Type-Options"] = "nosniff"
                if headers.get("content-type", "").startswith("text/html"):
                    framers = tavern_origins(self._host) if scope["path"].startswith(PANEL) else []
                    headers.update(_FOR_PAGES | _framing(framers))
                elif scope["path"].startswith("/web/static/") and message["status"] == 200:
                    headers["Cache-Control"] = "private, max-age=31536000, immutable"
                headers.setdefault("Cache-Control", "no-store")  # a kept copy would outlast signing out
                if _TOKEN_COOKIE in HTTPConnection(scope).cookies:
                    headers.append("Set-Cookie", f"{_TOKEN_COOKIE}=; Max-Age=0; Path=/")
            await send(message)

        await self._app(scope, receive, with_headers)
