"""A chat's page, and how it keeps up with changes from any source: this tab, another, upkeep or the proxy."""

import asyncio
import time
from collections.abc import Awaitable, Callable

from nicegui import ui

from storykeeper import Error, Keeper, NotFound
from storykeeper.web.drawer.drawer import Drawer
from storykeeper.web.kit.actions import after_each_action, toast_area, warn
from storykeeper.web.kit.elements import box, empty, link
from storykeeper.web.pages.frame import site_header
from storykeeper.web.play.activity import Activities, Note
from storykeeper.web.play.composer import Composer
from storykeeper.web.play.header import Header
from storykeeper.web.play.notes import Notes
from storykeeper.web.play.rows import read_page
from storykeeper.web.play.transcript import TranscriptView
from storykeeper.web.play.view import Basics, Outline, View
from storykeeper.web.play.work import WorkBar

_TICK, _POLL, _HEALTH_CHECK = 0.06, 1, 30  # seconds
_REST = 4  # times as long as the last reading took, so that watching upkeep never slows it much


async def chat_page(keeper: Keeper, activities: Activities, name: str) -> None:
    try:
        chat = await asyncio.to_thread(keeper.chat, name)
    except Error:
        site_header("")
        with box("sheet"):
            empty("search_off", "This story is not here. It may have been deleted.")
            link("Your stories", "/", "button centred")
        return
    view = View(keeper, chat, activities[chat.id], await asyncio.to_thread(Basics.of, keeper, chat))
    ui.page_title(f"{view.basics.title} · Storykeeper")
    await _ChatPage(view).start()


class _ChatPage:
    def __init__(self, view: View) -> None:
        self._view, self._revision, self._outlines = view, 0, 0
        toast_area()
        with box("stage"):
            with box("story"):
                self._header, self._work = Header(view), WorkBar(view)
                self._transcript = TranscriptView(view)
                with box("composer-area"):
                    self._notes, self._composer = Notes(view), Composer(view)
            self._drawer = Drawer(view)

    async def start(self) -> None:
        view, activity = self._view, self._view.activity
        self._revision = await asyncio.to_thread(lambda: view.chat.revision)
        await self._read_messages()
        after_each_action(self._after_action)
        ui.timer(_TICK, self._show_at_once)
        _refresh_on_change(lambda: int(time.monotonic() / _POLL), self._poll)
        _refresh_on_change(
            lambda: (activity.changes, self._revision, self._outlines, view.reader), self._read_messages
        )
        _refresh_on_change(
            lambda: activity.job,
            self._read_outline,
            lazily=lambda: (self._revision, int(time.monotonic() / _HEALTH_CHECK)),
        )
        _refresh_on_change(lambda: (activity.changes, self._outlines, view.reader), self._drawer.read)

    def _after_action(self) -> None:
        self._transcript.clear_for_new_reader()
        self._view.activity.touch()

    def _show_at_once(self) -> None:
        self._transcript.clear_for_new_reader()
        self._transcript.show_writing()
        self._work.show_progress()
        self._drawer.show()

    async def _poll(self) -> None:
        self._revision = await asyncio.to_thread(lambda: self._view.chat.revision)

    async def _read_messages(self) -> None:
        view, writing, reader = self._view, self._view.activity.writing, self._view.reader
        await self._poll()
        view.basics = await asyncio.to_thread(Basics.of, view.keeper, view.chat)
        page, questions = await asyncio.to_thread(lambda: (read_page(view, reader), self._notes.read()))
        if writing and page.viewer and not await asyncio.to_thread(page.viewer.may_watch, writing):
            writing = None
        if reader != view.reader:  # it changed meanwhile, and the messages are about to be read again
            return
        is_saved = writing and writing.reply and writing.reply.message
        self._transcript.show(page, None if is_saved else writing)
        self._header.show()
        self._work.show()
        self._notes.show(questions)
        self._composer.show()

    async def _read_outline(self) -> None:
        view = self._view
        before, view.outline = view.outline, await asyncio.to_thread(Outline.of, view.chat)
        self._outlines += 1
        if not view.outline.lasting_problems:
            view.activity.dismiss(*(note for note in view.activity.notes if note.kind == "unfinished"))
        if before.is_read and before.lasting_problems == view.outline.lasting_problems:
            return
        if before.is_read:  # what was announced is no longer so
            view.activity.dismiss(*(note for note in view.activity.notes if note.kind == "health"))
        is_idle = view.outline.state == "idle" and not view.activity.job  # or else the bar says it already
        if is_idle and (news := await asyncio.to_thread(view.chat.upkeep.announcement)):
            view.activity.add_note(Note(news, "health"))


def _refresh_on_change(
    watched: Callable[[], object],
    refresh: Callable[[], Awaitable[None]],
    lazily: Callable[[], object] = lambda: None,
) -> None:
    """Refresh at once when `watched` changes, and after a rest when only `lazily` does."""
    seen: tuple[object, object] | None = None
    rested_at, told = 0.0, ""

    async def look() -> None:
        nonlocal seen, rested_at, told
        now, started = (watched(), lazily()), time.monotonic()
        if now == seen or (seen and now[0] == seen[0] and started < rested_at):
            return
        seen = now
        try:
            await refresh()
        except Error as error:
            if str(error) != told:
                warn("This story is no longer here." if isinstance(error, NotFound) else str(error))
            told = str(error)
        rested_at = time.monotonic() + _REST * (time.monotonic() - started)

    ui.timer(_TICK, look)
