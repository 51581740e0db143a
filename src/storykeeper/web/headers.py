"""Security headers: a page loads nothing from another origin, and no other page can frame it, and none is cached."""

from starlette.datastructures import MutableHeaders
from starlette.requests import HTTPConnection
from starlette.types import ASGIApp, Message, Receive, Scope, Send

_POLICY = (
    "default-src 'self'",
    "script-src 'self' 'unsafe-inline' 'unsafe-eval'",  # NiceGUI starts from inline scripts, and evaluates handlers
    "style-src 'self' 'unsafe-inline'",
    "img-src 'self' data:",
    "object-src 'none'",
    "frame-src 'none'",
    "base-uri 'none'",
    "form-action 'self'",
    "frame-ancestors 'none'",
)
_FOR_PAGES = {
    "Content-Security-Policy": "; ".join(_POLICY),
    "X-Frame-Options": "DENY",
    "X-DNS-Prefetch-Control": "off",
    "Referrer-Policy": "same-origin",
    "Cache-Control": "no-store",
}
_TOKEN_COOKIE = "storykeeper_token"  # the first release kept the token itself in this


class PageHeaders:
    def __init__(self, app: ASGIApp) -> None:
        self._app = app

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        async def with_headers(message: Message) -> None:
            if message["type"] == "http.response.start":
                headers = MutableHeaders(scope=message)
                headers["X-Content-Type-Options"] = "nosniff"
                if headers.get("content-type", "").startswith("text/html"):
                    headers.update(_FOR_PAGES)
                elif scope["path"].startswith("/web/static/") and message["status"] == 200:
                    headers["Cache-Control"] = "private, max-age=31536000, immutable"
                headers.setdefault("Cache-Control", "no-store")  # a kept copy would outlast signing out
                if _TOKEN_COOKIE in HTTPConnection(scope).cookies:
                    headers.append("Set-Cookie", f"{_TOKEN_COOKIE}=; Max-Age=0; Path=/")
            await send(message)

        await self._app(scope, receive, with_headers)
