"""The lorebook part of a prompt."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass

from storykeeper.lore import activation
from storykeeper.models.embeddings import Vectors, unpack
from storykeeper.prompt.instructions import Voice
from storykeeper.story.cards import Lorebook, LoreEntry
from storykeeper.story.messages import Message
from storykeeper.story.quoting import defused
from storykeeper.story.settings import Marker
from storykeeper.story.story_text import shown_text
from storykeeper.story.text import estimate_tokens

_CLOSE_IN_MEANING = 0.4
_MOST_BY_MEANING = 3


@dataclass(frozen=True, slots=True)
class LoreText:
    texts: Mapping[Marker, str]
    titles: tuple[str, ...]
    fallbacks: tuple[str, ...]


def largest_size(books: Iterable[Lorebook], budget: int) -> int:
    """The most tokens that these books could take of a budget."""
    total = 0
    for entry in (entry for book in books for entry in book.entries if entry.enabled):
        if (total := total + estimate_tokens(entry.content)) >= budget:
            return budget
    return total


def related(books: Sequence[Lorebook], stored: Mapping[str, bytes], query: Vectors) -> set[str]:
    """The keys of the few entries closest in meaning to the query."""
    keys = [
        key
        for key in map(activation.vector_key, activation.found_by_meaning(books))
        if len(stored.get(key, b"")) == query.shape[1]
    ]
    if not keys:
        return set()
    likeness = (unpack([stored[key] for key in keys]) @ query.T).max(axis=1)
    return {keys[i] for i in likeness.argsort()[-_MOST_BY_MEANING:] if likeness[i] >= _CLOSE_IN_MEANING}


def fitted(
    books: Sequence[Lorebook], voice: Voice, seen: Sequence[Message], turns: int, close: set[str], budget: int
) -> LoreText:
    """Render the entries that a turn calls up, the most important first, for as long as they fit."""
    names = [member.character.names for member in voice.members]
    scan = activation.Scan(
        [shown_text(m) for m in seen if books], turns, names, f"{voice.chat.id}{turns}", close
    )
    sent: dict[LoreEntry, str] = {}
    called_up = activation.active(books, scan)
    for entry in called_up:
        text = voice.corrected(defused(voice.filled(entry.content.strip()), voice.chat.settings.preset), None)
        if (cost := estimate_tokens(text) + 1) <= budget:
            sent[entry], budget = text, budget - cost
    in_order = sorted(sent, key=lambda entry: entry.order)
    # Entries that are always there belong with the cached start of the prompt.
    steady = [entry for entry in in_order if entry.constant and entry.probability >= 100 and not entry.group]
    fallbacks = scan.patterns.problems
    if dropped := len(called_up) - len(sent):
        fallbacks += (f"{dropped} lorebook entries had no room. Raise lore_budget or max_context.",)
    return LoreText(
        {
            "world": "\n\n".join(sent[entry] for entry in steady),
            "lore": "\n\n".join(sent[entry] for entry in in_order if entry not in steady),
        },
        tuple(map(title_of, sent)),
        fallbacks,
    )


def title_of(entry: LoreEntry) -> str:
    """What a report calls an entry."""
    return entry.title or ", ".join(entry.keys)
