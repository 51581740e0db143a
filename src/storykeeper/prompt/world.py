"""The lorebook part of a prompt: the entries that a turn calls up, and where each goes."""

from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple, get_args

from storykeeper.lore import activation
from storykeeper.lore.decorators import Rule
from storykeeper.lore.index import index_of
from storykeeper.lore.scan import Scan
from storykeeper.models.embeddings import Vectors, unpack
from storykeeper.prompt import layout
from storykeeper.prompt.history import InsertedBlock
from storykeeper.prompt.instructions import Task, Voice
from storykeeper.prompt.layout import Block
from storykeeper.story.cards import Lorebook, LoreEntry, Position
from storykeeper.story.macros import SPARE_IN_ENTRY
from storykeeper.story.messages import MESSAGE_OVERHEAD
from storykeeper.story.quoting import defused
from storykeeper.story.settings import TITLES, ChatRole, Marker, Preset
from storykeeper.story.text import estimate_tokens
from storykeeper.story.transcript import Mask, Transcript

_CLOSE_IN_MEANING = 0.4
_MOST_BY_MEANING = 3
_POSITIONS = get_args(Position)
_BESIDE: dict[Position, layout.Side] = {
    "before_card": ("before", "character"),
    "after_examples": ("after", "examples"),
}


@dataclass(frozen=True, slots=True)
class LoreText:
    """The entries that are sent, by where they go."""

    texts: Mapping[Marker, str] = field(default_factory=dict)
    """In the preset's own sections."""
    beside: Mapping[layout.Side, str] = field(default_factory=dict)
    """Next to the card or the examples."""
    notes: Sequence[InsertedBlock] = ()
    """Inside the history."""
    titles: tuple[str, ...] = ()
    fallbacks: tuple[str, ...] = ()


class _InHistory(NamedTuple):
    depth: int
    role: ChatRole
    precedes_notes: bool


_Place = Marker | layout.Side | _InHistory


def largest_size(books: Iterable[Lorebook], budget: int) -> int:
    """The most tokens that these books could take of a budget."""
    return min(budget, sum(index_of(book).tokens for book in books))


def related(books: Sequence[Lorebook], stored: Mapping[str, bytes], query: Vectors) -> set[str]:
    """The keys of the few entries closest in meaning to the query."""
    keys = [
        key
        for book in books
        for key in index_of(book).by_meaning
        if len(stored.get(key, b"")) == query.shape[1]
    ]
    if not keys:
        return set()
    likeness = (unpack([stored[key] for key in keys]) @ query.T).max(axis=1)
    return {keys[i] for i in likeness.argsort()[-_MOST_BY_MEANING:] if likeness[i] >= _CLOSE_IN_MEANING}


def fitted(
    books: Sequence[Lorebook],
    voice: Voice,
    task: Task,
    transcript: Transcript,
    witnessed: Mask,
    close: set[str],
    budget: int,
) -> LoreText:
    """Render the entries that a turn calls up, the most important first, for as long as they fit."""
    if not books:
        return LoreText()
    indexes, seen = [index_of(book) for book in books], int(witnessed.sum())
    scan = Scan(
        transcript.picked(witnessed, newest=activation.messages_needed(indexes, seen)),
        seen,
        replies=int((witnessed & transcript.where(lambda message: message.role == "character")).sum()),
        readers=[member.character for member in voice.members],
        macros=voice.macros,
        mode=voice.chat.mode,
        occasion=task,
        budget=budget,
        greeting=_greeting(transcript, voice),
        related=close,
    )
    sent, dropped = _within(budget, activation.active(indexes, scan), voice)
    fallbacks = scan.patterns.problems
    if dropped:
        fallbacks += (f"{dropped} lorebook entries had no room. Raise lore_budget or max_context.",)
    return _laid_out(sent, voice, fallbacks)


def _greeting(transcript: Transcript, voice: Voice) -> int | None:
    """The version of the reader's greeting, if the chat began with one."""
    for position in range(min(len(transcript.messages), len(voice.chat.characters))):
        if (message := transcript.messages[position]).role == "user":
            break
        if voice.reader.voices(message):
            return message.version
    return None


def _within(budget: int, rules: Iterable[Rule], voice: Voice) -> tuple[dict[Rule, str], int]:
    """The text of each rule that fits, and how many do not."""
    preset, dropped = voice.chat.settings.preset, 0
    sent: dict[Rule, str] = {}
    paid_for: set[_Place] = {"world", "lore"}
    seen: set[str] = {""}  # a card's book is often in the chat as well
    for rule in rules:
        place, text = _place(rule, voice), voice.macros.fill(rule.entry.content, spare=SPARE_IN_ENTRY).strip()
        if (
            text in seen
            or rule.entry.position == "nowhere"
            or not layout.sends(voice.chat.preset, _marker(rule))
        ):
            continue
        opening = 0 if place in paid_for else estimate_tokens(_wrapped(preset, "....")) + MESSAGE_OVERHEAD
        if (cost := estimate_tokens(text) + 1 + opening) <= budget:  # marking is slow, and only lengthens it
            seen.add(text)
            text = voice.corrected(defused(text, preset), None)
            cost = estimate_tokens(text) + 1 + opening
        if cost <= budget:
            sent[rule], budget = text, budget - cost
            paid_for.add(place)
        else:
            dropped += 1
    return sent, dropped


def _marker(rule: Rule) -> Marker:
    """The section that switches a rule off."""
    return "world" if rule.is_steady else "lore"


def _place(rule: Rule, voice: Voice) -> _Place:
    entry = rule.entry
    if entry.position == "at_depth":
        return _InHistory(entry.depth, entry.role, precedes_notes=False)
    if entry.position in ("before_note", "after_note"):
        return _InHistory(voice.chat.settings.authors_note_depth, "system", entry.position == "before_note")
    # An entry that comes and goes would make a provider read the whole history again, so it follows that.
    side = _BESIDE.get(entry.position) if rule.is_steady else None
    return side if side and layout.sends(voice.chat.preset, side[1]) else _marker(rule)


def _laid_out(sent: Mapping[Rule, str], voice: Voice, fallbacks: tuple[str, ...]) -> LoreText:
    by_place = defaultdict[_Place, list[str]](list)
    for rule in sorted(sent, key=lambda rule: (_POSITIONS.index(rule.entry.position), rule.entry.order)):
        by_place[_place(rule, voice)].append(sent[rule])
    texts, beside, notes = dict[Marker, str](), dict[layout.Side, str](), list[InsertedBlock]()
    for place, entries in by_place.items():
        text = "\n\n".join(entries)
        if isinstance(place, _InHistory):
            content = _wrapped(voice.chat.preset, text) if place.role == "system" else text
            notes.append(InsertedBlock(Block("lore", place.role, content), place.depth, place.precedes_notes))
        elif isinstance(place, tuple):
            beside[place] = text
        else:
            texts[place] = text
    return LoreText(texts, beside, notes, tuple(title_of(rule.entry) for rule in sent), fallbacks)


def _wrapped(preset: Preset, text: str) -> str:
    return layout.wrapped(preset, TITLES["world"], text, "##")


def title_of(entry: LoreEntry) -> str:
    """What a report calls an entry."""
    return entry.title or ", ".join(entry.keys)
