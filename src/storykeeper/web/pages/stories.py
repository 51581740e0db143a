"""The list of chats, and the welcome that stands in for an empty one."""

import zlib
from dataclasses import dataclass
from datetime import UTC, datetime

from storykeeper import Keeper
from storykeeper.web.kit.actions import button, doing, open_chat
from storykeeper.web.kit.elements import box, heading, hint, line, link, text
from storykeeper.web.kit.faces import Face, faces
from storykeeper.web.kit.forms import filter_box
from storykeeper.web.kit.words import MODES, clipped, counted, day, dotted, listed
from storykeeper.web.pages.frame import framed
from storykeeper.web.pages.importing import import_button
from storykeeper.web.pages.new_story import new_story
from storykeeper.web.sample import add_sample

_FACES_ON_A_COVER = 4
_FORMATS = "SillyTavern and Marinara chats, character cards, lorebooks and Storykeeper archives"


@dataclass(frozen=True, slots=True)
class _Cover:
    id: str
    title: str
    details: str
    last_words: str
    cast: list[Face]


@dataclass(frozen=True, slots=True)
class _StoriesPage:
    covers: list[_Cover]
    has_model: bool


async def stories_page(keeper: Keeper) -> None:
    await framed(keeper, "/", _load, _draw)


def _load(keeper: Keeper) -> _StoriesPage:
    now, covers = datetime.now(UTC), []
    for each in sorted(keeper.chats(), key=lambda chat: chat.last_message_at or now, reverse=True):
        played = each.last_message_at
        details = dotted(MODES[each.mode], counted(each.messages, "message"), day(played) if played else "")
        cast, last = keeper.glance(each.id)
        words = clipped(last.text.replace("*", ""), 200) if last and not last.audience.off_record else ""
        known = faces(keeper, cast)
        shown = [known[character.id] for character in cast if character.kind == "character"]
        covers.append(_Cover(each.id, each.title, details, words, shown))
    return _StoriesPage(covers, keeper.connections.default is not None)


def _draw(keeper: Keeper, page: _StoriesPage) -> None:
    if not page.covers:
        _welcome(keeper)
    else:
        with box("title-line"):
            heading("Your stories", 1)
            import_button(keeper, "Import", takes_drops=True)
            button("New story", new_story(keeper), "add", "primary")
        filter_box("Find a story", ".cover", len(page.covers))
        with box("covers"):
            for cover in page.covers:
                _cover(cover)
        hint(f"Drop a file anywhere on this page to import it: {_FORMATS}.")
    if not page.has_model:
        with box("notice"):
            line("No model is connected yet. You can read, search and steer memory, but nobody will reply.")
            link("Connect a model", "/models", icon="power")


def _cover(cover: _Cover) -> None:
    hue = cover.cast[0].hue if cover.cast else zlib.crc32(cover.title.encode()) % 360
    with box("cover", "a", href=f"/chat/{cover.id}", style=f"--hue: {hue}"):
        with box("cover-cast"):
            for face in cover.cast[:_FACES_ON_A_COVER]:
                face.draw("large")
            if more := cover.cast[_FACES_ON_A_COVER:]:
                text(f"+{len(more)}", "hint")
        heading(cover.title, 2)
        text(f"with {listed(face.name for face in cover.cast)}", "unseen")
        line(cover.last_words, "cover-words")
        hint(cover.details)


def _welcome(keeper: Keeper) -> None:
    with box("welcome"):
        heading("Stories that remember", 1)
        line(
            "Your characters recall what happened months ago, keep the secrets that they should, "
            "and need correcting only once."
        )
    with box("ways-in"):
        with box("way-in", data_icon="auto_stories"):
            heading("Look around", 2)
            line("A short sea mystery, with scenes, a secret and a correction. It needs no model and no key.")
            button("Open the sample story", doing(lambda: add_sample(keeper), open_chat), style="primary")
        with box("way-in", data_icon="file_upload"):
            heading("Bring your own", 2)
            line(f"Drop a file here: {_FORMATS}.")
            import_button(keeper, "Import", takes_drops=True)
        with box("way-in", data_icon="edit"):
            heading("Start afresh", 2)
            line("Name a character or a whole cast, and write the first line.")
            button("New story", new_story(keeper), "add")
