"""The server's parts, put together."""

from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from http.cookiejar import CookieJar, DefaultCookiePolicy
from importlib.metadata import version

import httpx2
from fastapi import FastAPI
from fastapi.middleware.cors import CORSMiddleware

from storykeeper.api.hosting import Host
from storykeeper.server import api, errors, monitoring, proxy
from storykeeper.server.access import Access, Guard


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
    if access.origins:  # outside the guard, since a browser's preflight carries no token
        app.add_middleware(
            CORSMiddleware,
            allow_origins=access.origins,
            allow_methods=["*"],
            allow_headers=["*"],
            expose_headers=["*"],
        )
    monitoring.install(app, host)
    return app
