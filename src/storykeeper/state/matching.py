"""Which entries are on the same matter as a text, by their words."""

import heapq
import math
from collections import Counter
from collections.abc import Collection, Iterable, Set
from functools import lru_cache

from storykeeper.state.catalog import PlacedEntry
from storykeeper.story.chats import ChatInfo
from storykeeper.story.language import language_of
from storykeeper.story.rarity import rarity
from storykeeper.story.state import Entry, Replacement
from storykeeper.story.words import term_set, word_terms, words

_MOST_RELATED, _MOST_PAIRS = 5, 5  # to one entry, and for one update


def terms_of(entry: Entry) -> frozenset[int]:
    """Return the terms of what an entry says."""
    return term_set(f"{entry.about} {entry.text}")


def cast_terms(chat: ChatInfo) -> frozenset[int]:
    """Return the terms of the cast's names, which nearly every entry has."""
    return term_set(" ".join(name for member in chat.members for name in member.character.names))


@lru_cache(maxsize=16_384)
def _weights(about: str, text: str) -> dict[int, float]:
    language = language_of(text)
    return {
        term: 0.3 + rarity(word, language) for word in words(f"{about} {text}") for term in word_terms(word)
    }


def bearing_on(wanted: Set[int], among: Collection[PlacedEntry]) -> dict[PlacedEntry, float]:
    """Score the entries that have some of these terms. A rare word that few of them have counts most."""
    weights = {each: _weights(each.entry.about, each.entry.text) for each in among}
    shared = {each: own.keys() & wanted for each, own in weights.items()}
    holders = Counter(term for own in shared.values() for term in own)
    return {
        each: sum(weights[each][term] * math.log1p(len(among) / holders[term]) for term in own)
        / math.sqrt(len(weights[each]))
        for each, own in shared.items()
        if own
    }


def related(new: Iterable[Entry], among: Collection[PlacedEntry]) -> tuple[str, ...]:
    """Return the ids of the entries that some new ones might replace, or be replaced by."""
    found: dict[str, None] = {}
    for entry in new:
        scores = bearing_on(terms_of(entry) | term_set(" ".join(entry.cues)), among)
        found |= dict.fromkeys(
            each.id for each in heapq.nlargest(_MOST_RELATED, scores, key=scores.__getitem__)
        )
    return tuple(found)


def closest_pairs(
    new: Iterable[Entry], among: Collection[PlacedEntry], chat: ChatInfo
) -> tuple[Replacement, ...]:
    """Return the few pairs of a new entry and an earlier one that have most in common, the cast's names apart."""
    scores = {
        (entry.id, old.id): score
        for entry in new
        for old, score in bearing_on(terms_of(entry) - cast_terms(chat), among).items()
    }
    return tuple(heapq.nlargest(_MOST_PAIRS, scores, key=scores.__getitem__))
