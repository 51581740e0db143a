"""From a story and a speaker to a prompt. It reads what it is given and stores nothing."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import replace
from functools import partial

from storykeeper.errors import PromptTooLarge
from storykeeper.facts.marking import CorrectionMarker
from storykeeper.history.loaded import LoadedStory
from storykeeper.lore import activation
from storykeeper.prompt import facts, history, layout, summaries, world
from storykeeper.prompt.contents import PromptMemory
from storykeeper.prompt.instructions import Task, Voice, standing_sections
from storykeeper.prompt.layout import Block
from storykeeper.prompt.limits import Limits, limits
from storykeeper.prompt.memory import RecalledText, begin_search, remember
from storykeeper.prompt.rendering import SummaryRenderer
from storykeeper.prompt.report import Prompt
from storykeeper.prompt.room import authors_note, shared_room, size_of, wrapping
from storykeeper.recall import query
from storykeeper.recall.meaning import embed_in_time
from storykeeper.story.cards import Lorebook
from storykeeper.story.messages import live_text
from storykeeper.story.settings import Marker
from storykeeper.summaries import sending

_OVERRUN = 2_000  # tokens by which summaries may pass the budget, where nothing merges them


class _Draft:
    """The sections of a prompt so far, and the tokens that are left for the prompt and for its memory."""

    def __init__(self, voice: Voice, texts: dict[Marker, str], cap: int, memory: int) -> None:
        self._voice, self.texts, self._size = voice, texts, size_of(voice, texts)
        self.room, self.memory = cap - self._size, memory

    def room_for(self, *markers: Marker, most: int) -> int:
        return min(self.room, most) - wrapping(self._voice, markers)

    def add_memory(self, marker: Marker, text: str) -> None:
        if text:
            self.texts[marker] = text
            cost = size_of(self._voice, self.texts) - self._size
            self._size, self.room, self.memory = self._size + cost, self.room - cost, self.memory - cost


def build(loaded: LoadedStory, voice: Voice, task: Task) -> Prompt:
    limit = limits(voice.chat, loaded.context_window)
    transcript, catalog, chat = loaded.transcript, loaded.catalog, voice.chat
    shared, standing = shared_room(loaded), catalog.facts(voice.reader)
    corrections = CorrectionMarker(standing, chat)
    voice = replace(voice, corrected=corrections.in_profile)
    renderer = SummaryRenderer(catalog, voice, corrections)
    visible = loaded.chronicle.witnessed_by(voice.reader)
    is_live = history.is_live(transcript, visible, voice, shared.window_start)
    is_live &= ~sending.left_to_summaries(catalog, voice.reader)
    live = [message for message in transcript.picked(is_live) if live_text(message).strip()]
    seen = transcript.picked(visible, newest=activation.MOST_SCANNED)
    asked = query.of_turn(seen, voice.reader)
    search = begin_search(loaded, renderer, asked, live)

    texts = standing_sections(voice, task, user_spoke_last=bool(live) and live[-1].role == "user")
    draft = _Draft(voice, texts, limit.estimated(limit.cap), limit.estimated(limit.memory))
    if draft.room <= 0:
        raise PromptTooLarge(
            f"The instructions, card, persona and author's note take {limit.counted(size_of(voice, texts)):,} "
            f"tokens and a prompt may have {limit.cap:,}. Shorten them, {limit.remedy}."
        )
    told = facts.told(
        standing, voice, live, share=draft.memory // 4, room=draft.room_for("facts", most=draft.room // 2)
    )
    draft.add_memory("facts", told.text)
    past = history.fitted(live, voice, draft.room, limit.remedy)
    draft.room -= layout.size(past.blocks)

    # Their room does not depend on the turn's facts or window, so that they read the same from turn to turn.
    whole = shared.memory * 3 // 4 if chat.has_scenes else shared.memory + _OVERRUN
    so_far = summaries.story_so_far(
        renderer,
        sending.standing(catalog, voice.reader, is_live),
        most=draft.room_for("chat_summary", most=whole),
        share=shared.summaries - wrapping(voice, ["chat_summary"]),
    )
    draft.add_memory("chat_summary", so_far.text)

    books = world.books_of(voice, loaded.lorebooks)
    lore_room = min(world.largest_size(books, limit.estimated(limit.lore)), draft.room // 2) if books else 0
    draft.room -= lore_room
    earlier = summaries.earlier_in_the_scene(
        renderer,
        shared.window_start,
        draft.room_for("current_scene_summary", most=min(draft.memory, draft.room) // 5),
    )
    draft.add_memory("current_scene_summary", earlier.text)
    memory = remember(
        loaded, renderer, past, search, so_far.keys, draft.room_for("recalled_scenes", most=draft.memory)
    )
    draft.add_memory("recalled_scenes", memory.text)

    draft.room += lore_room
    room = min(draft.room_for("world", "lore", most=draft.room), limit.estimated(limit.lore))
    known = world.world(
        books, voice, seen, int(visible.sum()), _close_lore(loaded, books, memory, asked[0]), room
    )
    turns = history.with_note(past.blocks, authors_note(voice), chat.settings.authors_note_depth)
    blocks = layout.arrange(chat.preset, {**draft.texts, **known.texts}, voice.filled, turns)
    shortened = ["The newest message is too long to send whole."] if past.left_out else []
    contents = PromptMemory(shared.window_start, past.messages, told, so_far, earlier, memory)
    report = contents.report(loaded, voice.reader, _sizes(blocks, limit), cap=limit.cap, budget=limit.memory)
    report = replace(
        report,
        tokens=limit.counted(layout.size(blocks)),  # the sections' sizes are each rounded
        lore=known.titles,
        fallbacks=(*report.fallbacks, *known.fallbacks, *shortened),
    )
    return Prompt(
        [{"role": b.role, "content": b.content} for b in blocks], report, layout.stable_length(blocks)
    )


def _close_lore(loaded: LoadedStory, books: Sequence[Lorebook], memory: RecalledText, asked: str) -> set[str]:
    related = partial(world.related, books, loaded.lore_vectors)
    if memory.query_vectors is not None:
        return related(memory.query_vectors)
    if not (loaded.lore_vectors and asked.strip()) or memory.fallbacks:
        return set()
    found = embed_in_time(loaded.meaning, [asked], related)()
    return set() if isinstance(found, str) else found


def _sizes(blocks: Sequence[Block], limit: Limits) -> dict[str, int]:
    sizes = Counter[str]()
    for block in blocks:
        sizes[block.source] += block.size
    return {source: limit.counted(tokens) for source, tokens in sizes.items()}
