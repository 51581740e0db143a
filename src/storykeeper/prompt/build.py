"""From a story and a speaker to a prompt. It reads what it is given and stores nothing."""

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace

from storykeeper.errors import PromptTooLarge
from storykeeper.facts.marking import Marker as Corrections
from storykeeper.facts.saving import Ledger
from storykeeper.prompt import facts, history, layout, world
from storykeeper.prompt.instructions import Task, Voice, standing_sections
from storykeeper.prompt.layout import Block
from storykeeper.prompt.limits import Limits, limits
from storykeeper.prompt.memory import remember
from storykeeper.prompt.report import Prompt, Quote, Report
from storykeeper.prompt.window import window_start
from storykeeper.recall import lore, query
from storykeeper.recall.corpus import Corpus
from storykeeper.recall.meaning import Meaning, embed_in_time
from storykeeper.recall.snapshots import Snapshot
from storykeeper.story.cards import Lorebook
from storykeeper.story.messages import memorable_text
from storykeeper.story.ranges import runs
from storykeeper.story.settings import Marker
from storykeeper.story.transcript import Transcript

_LORE: tuple[Marker, ...] = ("world", "lore")


@dataclass(frozen=True, slots=True)
class Material:
    story: Sequence[Snapshot]
    meaning: Meaning
    ledger: Ledger
    context_window: int | None = None
    lorebooks: Sequence[Lorebook] = ()
    lore_vectors: Mapping[str, bytes] = field(default_factory=dict)
    reused: Sequence[Quote] | None = None  # an earlier choice of memory, to use in place of a search

    @property
    def transcript(self) -> Transcript:
        return self.story[-1].transcript


def build(material: Material, voice: Voice, task: Task) -> Prompt:
    transcript, settings = material.transcript, voice.chat.settings
    limit = limits(voice.chat, material.context_window)
    standing = material.ledger.standing(voice.reader)
    corrections = Corrections(standing, voice.chat)
    voice = replace(voice, corrected=corrections.in_profile)
    start = shared_window_start(material)
    live = history.live_messages(transcript, voice, start)
    texts = standing_sections(voice, task, user_spoke_last=bool(live) and live[-1].role == "user")
    room = limit.estimated(limit.cap) - _size(voice, texts)
    if room <= 0:
        raise PromptTooLarge(
            f"The instructions, card, persona and author's note take {limit.counted(_size(voice, texts)):,} "
            f"tokens and a prompt may have {limit.cap:,}. Shorten them, or raise max_context."
        )
    recent = " ".join(memorable_text(message)[-2_000:] for message in live[-4:])
    budget = limit.estimated(limit.memory)
    told = facts.told(
        standing, voice, recent, share=budget // 4, room=room // 2 - _wrapping(voice, ["facts"])
    )
    texts["facts"] = told.text
    facts_size = room - (room := limit.estimated(limit.cap) - _size(voice, texts))
    past = history.fitted(live, voice, room)
    room -= layout.size(past.blocks)

    books = world.books_of(voice, material.lorebooks)
    lore_room = min(world.largest_size(books, limit.estimated(limit.lore)), room // 2) if books else 0
    visible = transcript.seen_by(voice.reader)
    seen = transcript.picked(visible, newest=lore.MOST_SCANNED)
    asked = query.of_turn([message for message in seen if not message.forgotten], voice.reader)
    memory_room = min(budget - facts_size, room - lore_room) - _wrapping(voice, ["recalled_scenes"])
    corpus = Corpus(material.story, voice.reader, corrections.in_message)
    memory = remember(corpus, past, asked, material.meaning, memory_room, material.reused)
    texts["recalled_scenes"] = memory.text

    room = (
        limit.estimated(limit.cap) - _size(voice, texts) - layout.size(past.blocks) - _wrapping(voice, _LORE)
    )
    vectors = memory.query_vectors
    if vectors is None and material.lore_vectors and asked[0].strip() and not memory.fallbacks:
        vectors = found if not isinstance(found := embed_in_time(material.meaning, asked[:1]), str) else None
    close = set() if vectors is None else world.related(books, material.lore_vectors, vectors)
    known = world.world(books, voice, seen, int(visible.sum()), close, min(room, limit.estimated(limit.lore)))

    turns = history.with_note(past.blocks, _authors_note(voice), settings.authors_note_depth)
    blocks = layout.arrange(settings.preset, {**texts, **known.texts}, voice.filled, turns)
    shortened = ["The newest message is too long to send whole."] if past.left_out else []
    report = Report(
        readers=voice.reader.ids,
        tokens=limit.counted(layout.size(blocks)),
        cap=limit.cap,
        memory_budget=limit.memory,
        sections=_sizes(blocks, limit),
        window_start=start,
        live=runs(message.number for message in past.messages),
        recalled=memory.recalled,
        over_budget=memory.over_budget,
        nothing_recalled=memory.nothing,
        unembedded=memory.unembedded,
        lore=known.titles,
        facts=told.ids,
        fallbacks=(*told.fallbacks, *memory.fallbacks, *known.fallbacks, *shortened),
        memory_reused=material.reused is not None,
    )
    return Prompt(
        [{"role": b.role, "content": b.content} for b in blocks], report, layout.stable_length(blocks)
    )


def shared_window_start(material: Material) -> int:
    """One start for the whole cast, so it leaves room for the largest of their instructions."""
    transcript, chat = material.transcript, material.transcript.chat
    limit = limits(chat, material.context_window)
    merged = chat.settings.group_replies == "merged"
    voices = (
        [Voice(chat, chat.characters)] if merged else [Voice(chat, [member]) for member in chat.characters]
    )
    fixed = max(
        (
            _size(voice, standing_sections(voice, "reply", user_spoke_last=False))
            + world.largest_size(world.books_of(voice, material.lorebooks), limit.estimated(limit.lore))
            for voice in voices
        ),
        default=0,
    )
    columns = transcript.columns
    free = max(
        0,
        limit.estimated(limit.cap) - fixed - int(columns["size"][columns["pinned"] & columns["live"]].sum()),
    )
    memory = min(limit.estimated(limit.memory), free * 2 // 3) // (1 if chat.settings.recall else 4)
    has_past = chat.predecessor_id or not columns["live"][:1].all()
    return window_start(
        transcript, first_room=free - (memory if has_past else memory // 4), room=free - memory
    )


def _authors_note(voice: Voice) -> Block | None:
    note = voice.chat.settings.authors_note.strip()
    return Block("authors_note", "system", f"[Author's note: {voice.filled(note)}]") if note else None


def _size(voice: Voice, texts: Mapping[Marker, str]) -> int:
    """The tokens of everything but the history."""
    blocks = layout.arrange(voice.chat.settings.preset, texts, voice.filled)
    return layout.size(history.with_note(blocks, _authors_note(voice), 0))


def _wrapping(voice: Voice, markers: Sequence[Marker]) -> int:
    """What these sections cost beyond their own text."""
    return _size(voice, dict.fromkeys(markers, "....")) - _size(voice, {})


def _sizes(blocks: Sequence[Block], limit: Limits) -> dict[str, int]:
    sizes = Counter[str]()
    for block in blocks:
        sizes[block.source] += block.size
    return {source: limit.counted(tokens) for source, tokens in sizes.items()}
