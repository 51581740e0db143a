"""The server's parts, put together."""

from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from http.cookiejar import CookieJar, DefaultCookiePolicy
from importlib.metadata import version

import httpx2
from fastapi import FastAPI
from fastapi.middleware.cors import CORSMiddleware
from starlette.datastructures import Headers
from starlette.types import ASGIApp, Receive, Scope, Send

from storykeeper.api.hosting import Host
from storykeeper.server import api, errors, monitoring, proxy
from storykeeper.server.access import Access, Guard, is_allowed_origin


class _Cors(CORSMiddleware):
    """Answers the pages that may call, and leaves the guard to refuse any other."""

    def __init__(self, app: ASGIApp, host: Host, access: Access) -> None:
        super().__init__(app, allow_methods=["*"], allow_headers=["*"], expose_headers=["*"])
        self._host, self._access = host, access

    def is_allowed_origin(self, origin: str) -> bool:
        return is_allowed_origin(origin, self._host, self._access)

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        origin = Headers(scope=scope).get("origin") if scope["type"] == "http" else None
        handler = super().__call__ if origin and self.is_allowed_origin(origin) else self.app
        await handler(scope, receive, send)


def create_app(host: Host, access: Access, *, notes: bool = True) -> FastAPI:
    # Every account's requests share this client.
    no_cookies = CookieJar(DefaultCookiePolicy(allowed_domains=[]))
    client = httpx2.AsyncClient(limits=httpx2.Limits(max_connections=None), cookies=no_cookies)

    @asynccontextmanager
    async def lifespan(_: FastAPI) -> AsyncIterator[None]:
        async with client:
            yield

    # FastAPI's documentation pages load their scripts from the internet.
    app = FastAPI(
        title="Storykeeper",
        version=version("storykeeper"),
        openapi_url="/api/v1/openapi.json",
        docs_url=None,
        redoc_url=None,
        lifespan=lifespan,
    )
    errors.install(app)
    app.include_router(api.router)
    app.include_router(proxy.routes(access, client, notes=notes))

    @app.get("/healthz", tags=["server"])
    async def healthz() -> dict[str, str]:
        """`degraded` while the latest request through the proxy went without its memory."""
        return {"status": "degraded" if host.keeper.proxy.failure else "ok"}

    app.add_middleware(Guard, host=host, access=access)
    # Outside the guard, since a browser's preflight carries no token.
    app.add_middleware(_Cors, host=host, access=access)
    monitoring.install(app, host)
    return app
