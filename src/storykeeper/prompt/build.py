"""From a story and a speaker to a prompt. It reads what it is given and stores nothing."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import replace
from datetime import datetime
from functools import partial

import numpy as np

from storykeeper.errors import PromptTooLarge
from storykeeper.history.loaded import LoadedStory
from storykeeper.lore.activation import books_for
from storykeeper.lore.index import index_of
from storykeeper.prompt import history, layout, world
from storykeeper.prompt.instructions import Task, Voice, standing_sections
from storykeeper.prompt.layout import Block
from storykeeper.prompt.limits import Limits, limits
from storykeeper.prompt.memory import Budget, PromptMemory
from storykeeper.prompt.report import Prompt
from storykeeper.prompt.room import notes, shared_room, size_of
from storykeeper.recall.meaning import embed_in_time
from storykeeper.story.cards import Lorebook
from storykeeper.story.transcript import Transcript
from storykeeper.summaries import sending

_PAUSE = 3_600  # seconds, by which a provider has dropped its cache anyway


def build(loaded: LoadedStory, voice: Voice, task: Task) -> Prompt:
    """Build a whole prompt: instructions, memory, lore and the live window, within the chat's limits."""
    chat, limit, shared = voice.chat, limits(voice.chat, loaded.context_window), shared_room(loaded)
    sent = history.in_window(loaded.transcript, voice, shared.window_start)
    sent &= ~sending.left_to_summaries(loaded.catalog, voice.reader)
    memory = PromptMemory(loaded, replace(voice, now=_sitting_start(loaded.transcript)), sent, shared)
    voice, live = memory.voice, memory.live

    books, lore_budget = books_for(voice.members, loaded.lorebooks), limit.estimated(limit.lore)
    user_spoke_last = bool(live) and live[-1].role == "user" and not _may_end_as_assistant(voice, books)
    texts = standing_sections(voice, task, user_spoke_last=user_spoke_last)
    fixed = size_of(voice, texts)
    if (room := limit.estimated(limit.cap) - fixed) <= 0:
        raise PromptTooLarge(
            f"The instructions, card, persona and author's note take {limit.counted(fixed):,} "
            f"tokens and a prompt may have {limit.cap:,}. Shorten them, {limit.remedy}."
        )
    budget = Budget(
        lambda more: size_of(voice, {**texts, **more}), room=room, memory=limit.estimated(limit.memory)
    )
    memory.add_facts(budget, most=room // 2)
    withdrawn = loaded.catalog.facts(voice.reader).withdrawn_wordings
    past = history.fitted(live, voice, budget.room, limit.remedy, withdrawn)
    budget.room -= layout.size(past.blocks)
    # Without scenes, summaries are not merged to fit.
    memory.add_past(
        budget, past, lore=world.largest_size(books, lore_budget), may_overrun=not chat.has_scenes
    )

    room = min(budget.room_for("world", "lore", most=budget.room), lore_budget)
    related = _related_lore(loaded, books, memory)
    lore = world.fitted(books, voice, task, loaded.transcript, memory.witnessed, related, room)
    turns = history.with_notes(past.blocks, [*notes(voice), *lore.notes])
    texts |= {**budget.texts, **lore.texts}
    blocks = layout.arrange(chat.preset, texts, voice.macros.fill, turns, lore.beside)
    shortened = ["The newest message is too long to send whole."] if past.left_out else []
    report = memory.report(_sizes(blocks, limit), cap=limit.cap, budget=limit.memory)
    report = replace(
        report,
        tokens=limit.counted(layout.size(blocks)),  # the sections' sizes are each rounded
        lore=lore.titles,
        fallbacks=(*report.fallbacks, *lore.fallbacks, *shortened),
    )
    return Prompt(
        [{"role": b.role, "content": b.content} for b in blocks], report, layout.stable_length(blocks)
    )


def _sitting_start(transcript: Transcript) -> datetime | None:
    """The time of the first message since the last long pause. The clock's macros hold still at it."""
    if not transcript.messages:
        return None
    pauses = np.flatnonzero(np.diff(transcript.columns["at"]) > _PAUSE)
    return transcript.messages[int(pauses[-1]) + 1 if len(pauses) else 0].at


def _may_end_as_assistant(voice: Voice, books: Sequence[Lorebook]) -> bool:
    """Some providers refuse a prompt that ends in the model's own role, so an instruction must follow."""
    last = [note.block.role for note in notes(voice) if note.depth == 0]
    return "assistant" in last or any(index_of(book).may_end_as_assistant for book in books)


def _related_lore(loaded: LoadedStory, books: Sequence[Lorebook], memory: PromptMemory) -> set[str]:
    """The keys of the entries that are close to the turn in meaning. Recall's query vectors serve, if it has any."""
    related = partial(world.related, books, loaded.lore_vectors)
    if memory.recalled.query_vectors is not None:
        return related(memory.recalled.query_vectors)
    if not (loaded.lore_vectors and memory.query.strip()) or memory.recalled.fallbacks:
        return set()
    found = embed_in_time(loaded.meaning, [memory.query], related)()
    return set() if isinstance(found, str) else found


def _sizes(blocks: Sequence[Block], limit: Limits) -> dict[str, int]:
    sizes = Counter[str]()
    for block in blocks:
        sizes[layout.reported_as(block.source)] += block.size
    return {source: limit.counted(tokens) for source, tokens in sizes.items()}
