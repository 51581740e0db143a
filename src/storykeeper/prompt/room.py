"""How a prompt's tokens are shared out between instructions, memory and the live window."""

from collections.abc import Mapping, Sequence
from functools import partial

from storykeeper.history.loaded import LoadedStory
from storykeeper.prompt import history, layout, world
from storykeeper.prompt.instructions import Voice, standing_sections
from storykeeper.prompt.layout import Block
from storykeeper.prompt.limits import limits
from storykeeper.prompt.window import has_room, moves_only_when_full, window_start
from storykeeper.story.settings import Marker
from storykeeper.story.visibility import USER
from storykeeper.summaries.catalog import merges_itself
from storykeeper.summaries.sending import Room, left_to_summaries

_MESSAGES_BETWEEN_REPLAYS = 50


def shared_room(loaded: LoadedStory) -> Room:
    """It leaves room for the largest of the cast's instructions."""
    chronicle, chat = loaded.chronicle, loaded.chronicle.chat
    limit, columns = limits(chat, loaded.context_window), chronicle.transcript.columns
    lore = limit.estimated(limit.lore)
    fixed = loaded.catalog.once(("instructions", lore), partial(_largest_instructions, loaded, lore))
    pinned = int(columns["size"][columns["pinned"] & columns["live"]].sum())
    free = max(0, limit.estimated(limit.cap) - fixed - pinned)
    memory = min(limit.estimated(limit.memory), free * 2 // 3)

    # Until there is a past to recall or summarise, only facts need room.
    summarised = any(
        each.kind != "recap" or not chat.keeps_closed_scenes_live
        for each in chronicle.summaries
        if not (each.deleted or each.character)
    )
    kept_free = memory if chat.settings.recall or summarised or merges_itself(chat) else memory // 4
    has_past = chat.predecessor_id or not columns["live"][:1].all() or (summarised and not _rests(loaded))
    first_room, room = free - (kept_free if has_past else memory // 4), free - kept_free
    return Room(_window_start(loaded, first_room, room), memory)


def _window_start(loaded: LoadedStory, first_room: int, room: int) -> int:
    """Replaying every jump takes longer as a chat grows, so the last answer serves until the window is full."""
    chronicle, catalog = loaded.chronicle, loaded.catalog
    replay = partial(window_start, chronicle, first_room=first_room, room=room)
    summarised = left_to_summaries(catalog, USER)
    if summarised.any() or not moves_only_when_full(chronicle):
        return replay(summarised)
    question = "window", first_room, room, chronicle.chat.next_number // _MESSAGES_BETWEEN_REPLAYS
    start = catalog.once(question, partial(replay, summarised))
    return start if has_room(chronicle, start, min(first_room, room)) else replay(summarised)


def _largest_instructions(loaded: LoadedStory, lore: int) -> int:
    chat = loaded.chronicle.chat
    merged = chat.settings.group_replies == "merged"
    voices = [Voice(chat, chat.characters)] if merged else [Voice(chat, [each]) for each in chat.characters]
    sizes = (
        size_of(voice, standing_sections(voice, "reply", user_spoke_last=False))
        + world.largest_size(world.books_of(voice, loaded.lorebooks), lore)
        for voice in voices
    )
    return max(sizes, default=0)


def _rests(loaded: LoadedStory) -> bool:
    """Whether summaries stay out of the prompt for as long as their messages are in it."""
    chat = loaded.chronicle.chat
    return chat.has_scenes and chat.keeps_closed_scenes_live and not chat.settings.hide_summarised


def authors_note(voice: Voice) -> Block | None:
    note = voice.corrected(voice.filled(voice.chat.settings.authors_note.strip()), None)
    return Block("authors_note", "system", f"[Author's note: {note}]") if note else None


def size_of(voice: Voice, texts: Mapping[Marker, str]) -> int:
    """The tokens of everything but the history."""
    return layout.size(
        history.with_note(layout.arrange(voice.chat.preset, texts, voice.filled), authors_note(voice), 0)
    )


def wrapping(voice: Voice, markers: Sequence[Marker]) -> int:
    """What these sections cost beyond their own text."""
    return size_of(voice, dict.fromkeys(markers, "....")) - size_of(voice, {})
