"""Putting the web app on the server. NiceGUI's state is the process's, so this is done once."""

import asyncio
import html
import json
import zlib
from collections import OrderedDict
from dataclasses import asdict
from pathlib import Path

from fastapi import FastAPI, Request, Response
from fastapi.responses import RedirectResponse
from nicegui import app as nicegui_app
from nicegui import ui
from starlette.staticfiles import StaticFiles

from storykeeper import Keeper
from storykeeper.api.hosting import Host, parked_drafts_of
from storykeeper.server.access import PANEL, Access, caller_of, is_page_request, needs_token
from storykeeper.server.errors import refusal
from storykeeper.web import drafts, sign_in
from storykeeper.web.headers import PageHeaders
from storykeeper.web.kit import uploads
from storykeeper.web.pages.characters import characters_page
from storykeeper.web.pages.connections import connections_page
from storykeeper.web.pages.panel import Opening, panel_page
from storykeeper.web.pages.stories import stories_page
from storykeeper.web.play.activity import Activities
from storykeeper.web.play.page import chat_page
from storykeeper.web.sockets import guard_sockets

_STATIC = Path(__file__).with_name("static")
_SCRIPTS = ("drafts.js", "session.js", "app.js")  # in order
_RESPONSE_SECONDS = 120  # for a page's data, which may wait behind an import
_ACCOUNTS_KEPT = 256  # whose notes and unfinished replies outlast a reload
_RECONNECT_SECONDS = 60  # a page that is away for longer is loaded afresh


def mount(app: FastAPI, host: Host, access: Access) -> None:
    # Each account's apart, since two who import one archive have a chat with the same id.
    activities: OrderedDict[str, Activities] = OrderedDict()

    def activities_of(keeper: Keeper) -> Activities:
        own = activities.setdefault(keeper.account_id, Activities())
        activities.move_to_end(keeper.account_id)
        if len(activities) > _ACCOUNTS_KEPT:
            activities.popitem(last=False)
        return own

    def stop_writing() -> None:
        for own in activities.values():
            own.stop()

    scripts = "".join(f'<script src="{_address(_STATIC / each)}"></script>' for each in _SCRIPTS)

    async def begin_page(request: Request) -> Keeper:
        """Add the scripts and what they must know of the caller, and return the caller's keeper."""
        caller = caller_of(request)
        parked = await asyncio.to_thread(parked_drafts_of(caller.keeper).all)
        held = html.escape(json.dumps([asdict(each) for each in parked]))
        known = f'data-caller="{caller.id}" data-parked-drafts="{held}"'
        ui.add_head_html(f'<meta name="storykeeper" {known}>{scripts}')
        return caller.keeper

    @ui.page("/", response_timeout=_RESPONSE_SECONDS)
    async def stories(request: Request) -> None:
        await stories_page(await begin_page(request))

    @ui.page("/characters", title="Characters · Storykeeper", response_timeout=_RESPONSE_SECONDS)
    async def characters(request: Request) -> None:
        await characters_page(await begin_page(request))

    @ui.page("/models", title="Models · Storykeeper", response_timeout=_RESPONSE_SECONDS)
    async def models(request: Request) -> None:
        await connections_page(await begin_page(request), is_local=not await needs_token(host, access))

    @ui.page("/chat/{name}", response_timeout=_RESPONSE_SECONDS)
    async def chat(request: Request, name: str) -> None:
        await chat_page(keeper := await begin_page(request), activities_of(keeper), name)

    @ui.page(PANEL + "{name}", response_timeout=_RESPONSE_SECONDS)
    async def panel(
        request: Request, name: str, show: Opening = "overview", reply: int | None = None
    ) -> None:
        ui.add_head_html(f'<base target="_blank"><script src="{_address(_STATIC / "panel.js")}"></script>')
        keeper = await begin_page(request)
        await panel_page(keeper, activities_of(keeper), name, show, reply)

    styles = "".join(
        f'<link rel="stylesheet" href="{_address(each)}">' for each in sorted(_STATIC.glob("*.css"))
    )
    ui.add_head_html(styles, shared=True)
    nicegui_app.add_exception_handler(404, _not_found)
    nicegui_app.on_shutdown(stop_writing)
    guard_sockets(host, access)
    app.include_router(sign_in.routes(host, access), include_in_schema=False)
    app.include_router(drafts.router, include_in_schema=False)
    app.add_api_route("/web/upload/", uploads.receive, methods=["POST"], include_in_schema=False)
    app.mount("/web/static", StaticFiles(directory=_STATIC))
    app.add_middleware(PageHeaders, host=host)
    ui.run_with(
        app,
        title="Storykeeper",
        viewport="width=device-width, initial-scale=1, viewport-fit=cover, interactive-widget=resizes-content",
        favicon=_STATIC / "icon.svg",
        language="en-US",
        binding_refresh_interval=None,
        reconnect_timeout=_RECONNECT_SECONDS,
        gzip_middleware_factory=None,
        tailwind=False,
        show_welcome_message=False,
    )


def _address(file: Path) -> str:
    """It changes with the file, which browsers can therefore keep."""
    return f"/web/static/{file.name}?{zlib.crc32(file.read_bytes())}"


async def _not_found(request: Request, _: Exception) -> Response:
    """Every address that the server does not know ends up here, an API client's included."""
    return RedirectResponse("/") if is_page_request(request) else refusal(404, "Not Found")
