"""The drawer's frame and tabs."""

import asyncio
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import Protocol

from storykeeper import Error
from storykeeper.web.drawer.cast import CastTab
from storykeeper.web.drawer.facts import FactsTab
from storykeeper.web.drawer.overview import OverviewTab
from storykeeper.web.drawer.scenes import ScenesTab
from storykeeper.web.drawer.settings import SettingsTab
from storykeeper.web.drawer.state import StateTab
from storykeeper.web.drawer.stored import StoredTab
from storykeeper.web.drawer.summaries import SummariesTab
from storykeeper.web.kit.actions import button
from storykeeper.web.kit.elements import Region, box, empty, heading, text
from storykeeper.web.kit.labels import relabelled
from storykeeper.web.play.view import View


class TabContents(Protocol):
    def draw(self, view: View) -> None: ...


@dataclass(frozen=True, slots=True)
class _Tab:
    label: str
    icon: str
    read: Callable[[View], TabContents]


@dataclass(frozen=True, slots=True)
class _Unreadable:
    why: str

    def draw(self, view: View) -> None:
        empty("error_outline", self.why)
        button("Open settings", partial(view.open, "settings"), style="centred")


_TABS = {
    "overview": _Tab("Overview", "insights", OverviewTab.read),
    "state": _Tab("Now", "fact_check", StateTab.read),
    "facts": _Tab("Facts", "bookmark_border", FactsTab.read),
    "scenes": _Tab("Scenes", "movie", ScenesTab.read),
    "summaries": _Tab("Summaries", "notes", SummariesTab.read),
    "stored": _Tab("Search", "search", StoredTab.read),
    "cast": _Tab("Cast", "people", CastTab.read),
    "settings": _Tab("Settings", "tune", SettingsTab.read),
}


class Drawer:
    def __init__(self, view: View) -> None:
        self._view = view
        self._tab: str | None = None
        with box("drawer", "aside", aria_label="Memory") as self._frame:
            with box("bar", "header"):
                heading("Memory", 2)
                button("Close memory", partial(view.open, None), "close", "icon", data_closes_drawer=True)
            self._tabs = Region(box("tabs", "nav", aria_label="Parts of memory"))
            with box("panel-slot") as self._panel:
                self._contents = Region(box("panel"))
        self._frame.set_visibility(False)

    def show(self) -> None:
        view = self._view
        self._frame.set_visibility(view.tab is not None)
        self._tabs.show((view.tab, view.basics.mode), lambda _: self._draw_tabs())
        if view.tab != self._tab:
            self._tab = view.tab
            with self._panel.clear():  # a new element, so that it starts at its top
                self._contents = Region(box("panel"))
                with self._contents.element:
                    text("Reading the story", "pulse")

    async def read(self) -> None:
        """In a long chat this can take a while, and the user may have moved on by then."""
        self.show()
        view, contents = self._view, self._contents
        # Settings do not wait for the rest, since they may be what keeps it from being read.
        if view.tab and (view.outline.is_read or view.tab == "settings"):
            found: TabContents
            try:
                found = await asyncio.to_thread(_TABS[view.tab].read, view)
            except Error as error:
                found = _Unreadable(relabelled(str(error)))
            if contents is self._contents:
                contents.show((found, view.numbering), lambda _: found.draw(view))

    def _draw_tabs(self) -> None:
        view, has_days = self._view, self._view.basics.rules.has_days
        for name, tab in _TABS.items():
            if name != "scenes" or not has_days:
                label = "Days" if name == "summaries" and has_days else tab.label
                button(label, partial(view.open, name), tab.icon, "tab", aria_current=name == view.tab)
