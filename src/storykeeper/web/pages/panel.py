"""The memory drawer on a page of its own, which the SillyTavern extension shows in a frame."""

import asyncio
import time
from typing import Literal

from nicegui import ui

from storykeeper import Chat, Error, Keeper, NotFound
from storykeeper.web.drawer.drawer import Drawer
from storykeeper.web.kit.actions import Action, after_each_action, attempt, in_browser, toast_area, warn
from storykeeper.web.kit.elements import box, empty
from storykeeper.web.play.activity import Activities
from storykeeper.web.play.inspector import inspect_reply
from storykeeper.web.play.notes import Notes
from storykeeper.web.play.numbering import Numbering
from storykeeper.web.play.view import Basics, Outline, View
from storykeeper.web.play.work import WorkBar, prepare

Opening = Literal["overview", "facts", "prepare"]

_TICK, _POLL = 0.06, 1  # seconds
_REST = 4  # times as long as the last reading took, so that watching upkeep never slows it much


async def panel_page(
    keeper: Keeper, activities: Activities, name: str, show: Opening, reply: int | None
) -> None:
    """Show a chat's drawer, and over it the cost of Prepare or what a reply remembered."""
    try:
        chat = await asyncio.to_thread(keeper.chat, name)
    except Error:
        empty("search_off", "This story is not here. It may have been deleted.")
        return
    view = View(keeper, chat, activities[chat.id], await asyncio.to_thread(Basics.of, keeper, chat))
    view.numbering = await asyncio.to_thread(_numbering, keeper, chat)
    view.open("facts" if show == "facts" else "overview")
    panel = _Panel(view)
    if reply is not None:
        panel.begin_with(inspect_reply(view, reply))
    elif show == "prepare":
        panel.begin_with(prepare(view))


def _numbering(keeper: Keeper, chat: Chat) -> Numbering:
    try:
        return Numbering(tuple(keeper.sync.numbers(chat.id)))
    except NotFound:
        return Numbering()


class _Panel:
    def __init__(self, view: View) -> None:
        self._view, self._revision, self._changes, self._next_poll = view, -1, -1, 0.0
        self._told = ""
        toast_area()
        with box("stage is-panel") as self._stage:
            with box("story"):
                self._work, self._notes = WorkBar(view), Notes(view)
            self._drawer = Drawer(view)
        after_each_action(view.activity.touch)
        ui.timer(_TICK, self._show_at_once)
        ui.timer(_TICK, self._keep_up)

    def begin_with(self, action: Action) -> None:
        """Run an action once the page is in the browser."""
        ui.timer(0, lambda: attempt(self._stage, action), once=True)

    def _show_at_once(self) -> None:
        if self._view.tab is None:
            self._view.open("overview")
            in_browser("closePanel")
        self._work.show_progress()
        self._drawer.show()

    async def _keep_up(self) -> None:
        """Read the chat again at once after an action, and after a rest if something else has changed it."""
        view, started = self._view, time.monotonic()
        has_acted = view.activity.changes != self._changes
        if not has_acted and started < self._next_poll:
            return
        self._changes = view.activity.changes
        try:
            revision = await asyncio.to_thread(lambda: view.chat.revision)
            if has_acted or revision != self._revision:
                self._revision = revision
                await self._read()
        except Error as error:
            if str(error) != self._told:
                warn(str(error))
            self._told = str(error)
        self._next_poll = time.monotonic() + max(_POLL, _REST * (time.monotonic() - started))

    async def _read(self) -> None:
        view = self._view
        view.basics = await asyncio.to_thread(Basics.of, view.keeper, view.chat)
        view.numbering = await asyncio.to_thread(_numbering, view.keeper, view.chat)
        view.outline = await asyncio.to_thread(Outline.of, view.chat)
        self._work.show()
        self._notes.show([])  # the extension puts the questions
        await self._drawer.read()
