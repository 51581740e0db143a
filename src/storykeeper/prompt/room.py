"""How a prompt's tokens are divided between instructions, memory and the live window."""

from collections.abc import Mapping
from functools import partial

from storykeeper.history.loaded import LoadedStory
from storykeeper.lore.activation import books_for
from storykeeper.prompt import layout, world
from storykeeper.prompt.history import InsertedBlock
from storykeeper.prompt.instructions import Voice, standing_sections
from storykeeper.prompt.layout import Block
from storykeeper.prompt.limits import limits
from storykeeper.prompt.window import has_room, moves_only_when_full, window_start
from storykeeper.story.settings import Marker
from storykeeper.story.visibility import USER
from storykeeper.summaries.catalog import merges_itself
from storykeeper.summaries.sending import Room, left_to_summaries


def shared_room(loaded: LoadedStory) -> Room:
    """Work out where the live window starts and what it leaves for memory, alike for the whole cast."""
    chronicle, chat = loaded.chronicle, loaded.chronicle.chat
    limit, columns = limits(chat, loaded.context_window), chronicle.transcript.columns
    fixed = _largest_instructions(loaded, limit.estimated(limit.lore))
    pinned = int(columns["size"][columns["pinned"] & columns["live"]].sum())
    free = max(0, limit.estimated(limit.cap) - fixed - pinned)
    memory = min(limit.estimated(limit.memory), free * 2 // 3)

    # Until there is a past to recall or summarise, only facts need room.
    summarised = any(
        not each.is_recap or not chat.keeps_closed_scenes_live
        for each in chronicle.summaries
        if not (each.deleted or each.character)
    )
    kept_free = memory if chat.settings.recall or summarised or merges_itself(chat) else memory // 4
    # Whether summaries stay out of the prompt for as long as their messages are in it.
    summaries_wait = chat.has_scenes and chat.keeps_closed_scenes_live and not chat.settings.hide_summarised
    has_past = chat.predecessor_id or not columns["live"][:1].all() or (summarised and not summaries_wait)
    kept_free = max(kept_free, memory * 3 // 4 if loaded.state.stock.entries else 0)
    first_room, room = free - (kept_free if has_past else memory // 4), free - kept_free
    return Room(_window_start(loaded, first_room, room), memory, loaded.state.tokens)


def _window_start(loaded: LoadedStory, first_room: int, room: int) -> int:
    """Replaying every jump takes longer as a chat grows, so it goes on from the last answer."""
    chronicle, starts = loaded.chronicle, loaded.prompt_cache.window_starts
    replay = partial(window_start, chronicle, first_room=first_room, room=room)
    summarised = left_to_summaries(loaded.catalog, USER)
    if summarised.any() or not moves_only_when_full(chronicle):
        return replay(summarised)
    length, start = starts.get((first_room, room), (0, 0))
    if length > chronicle.chat.next_number:  # another thread has seen more messages
        return replay(summarised)
    if not (start and has_room(chronicle, start, min(first_room, room))):
        start = replay(summarised, earlier=start)
    starts[first_room, room] = chronicle.chat.next_number, start
    return start


def _largest_instructions(loaded: LoadedStory, lore: int) -> int:
    chat, known = loaded.chronicle.chat, loaded.prompt_cache.instruction_sizes
    if lore in known:
        return known[lore]
    merged = chat.settings.group_replies == "merged"
    voices = [Voice(chat, chat.characters)] if merged else [Voice(chat, [each]) for each in chat.characters]
    sizes = (
        size_of(voice, standing_sections(voice, "reply", user_spoke_last=False))
        + world.largest_size(books_for(voice.members, loaded.lorebooks), lore)
        for voice in voices
    )
    return known.setdefault(lore, max(sizes, default=0))


def notes(voice: Voice) -> list[InsertedBlock]:
    """The author's note and the speakers' Character's Notes, as they are sent."""
    settings, found = voice.chat.settings, []
    if text := voice.corrected(voice.macros.fill(settings.authors_note).strip(), None):
        found.append(
            InsertedBlock(
                Block("authors_note", "system", f"[Author's note: {text}]"), settings.authors_note_depth
            )
        )
    for member in voice.members:
        if (card := member.character.card) and (text := voice.from_card(member, card.note)):
            found.append(InsertedBlock(Block("character_note", card.note_role, text), card.note_depth))
    return found


def size_of(voice: Voice, texts: Mapping[Marker, str]) -> int:
    """The tokens of everything but the history."""
    sections = layout.arrange(voice.chat.preset, texts, voice.macros.fill)
    return layout.size([*sections, *(note.block for note in notes(voice))])
