"""What surrounds each page."""

import asyncio
from collections.abc import Callable

from nicegui import ui

from storykeeper import Keeper
from storykeeper.server.access import SIGN_OUT, caller_of
from storykeeper.web.kit import forms
from storykeeper.web.kit.actions import Result, after_each_action, toast_area
from storykeeper.web.kit.elements import Region, box, button_element, link

_SECTIONS = {"/": "Stories", "/characters": "Characters", "/models": "Models"}


def site_header(here: str) -> None:
    toast_area()
    with box("masthead", "header"):
        link("Storykeeper", "/", "brand")
        with box("places", "nav", aria_label="Sections"):
            for address, name in _SECTIONS.items():
                link(name, address, "", aria_current="page" if address == here else None)
        theme = button_element("Switch between light and dark", "icon", "contrast", type="button")
        theme.on("click", js_handler="() => storykeeper.switchTheme()")
        if caller_of(ui.context.client.request).session:
            with box("", "form", method="post", action=SIGN_OUT):
                forms.submit("Sign out", "icon", icon="logout")


async def framed(
    keeper: Keeper, here: str, load: Callable[[Keeper], Result], draw: Callable[[Keeper, Result], object]
) -> None:
    """A page that shows what `load` reads, and reads it again after each action."""
    site_header(here)
    region = Region(box("sheet"))

    async def refresh() -> None:
        region.show(await asyncio.to_thread(load, keeper), lambda content: draw(keeper, content))

    after_each_action(refresh)
    await refresh()
