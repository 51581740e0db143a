"""Which entries are on the same matter as a text, by their words."""

import heapq
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence, Set
from itertools import islice

import numpy as np
from numpy.typing import NDArray

from storykeeper.state.catalog import PlacedEntry
from storykeeper.story.chats import ChatInfo
from storykeeper.story.state import WEIGHTED_TERM, Entry, Replacement
from storykeeper.story.transcript import Ints
from storykeeper.story.words import term_set

Floats = NDArray[np.float64]

_MOST_RELATED, _MOST_PAIRS = 5, 5  # to one entry, and for one update


def terms_of(entry: Entry) -> frozenset[int]:
    """Return the terms of what an entry says."""
    return term_set(f"{entry.about} {entry.text}")


def cast_terms(chat: ChatInfo) -> frozenset[int]:
    """Return the terms of the cast's names, which nearly every entry has."""
    return term_set(" ".join(name for member in chat.members for name in member.character.names))


class TermIndex:
    """Some entries filed by their terms, so that a search reads only those that have one of its own."""

    def __init__(self, entries: Sequence[PlacedEntry]) -> None:
        self.entries = entries
        packed = [each.entry.weighted_terms for each in entries]
        cells = np.frombuffer(b"".join(packed), WEIGHTED_TERM)
        rows = np.arange(len(entries)).repeat(np.fromiter(map(len, packed), np.int64) // cells.itemsize)
        self._lengths = np.bincount(rows[cells["weight"] > 0], minlength=len(entries))
        order = cells["term"].argsort()
        self._terms, self._weights, self._rows = cells["term"][order], cells["weight"][order], rows[order]

    def _cells(self, wanted: Collection[int]) -> tuple[Ints, Ints]:
        """The cells that have one of some terms, and for each cell which of them it has."""
        terms = np.fromiter(wanted, self._terms.dtype, len(wanted))
        starts, ends = self._terms.searchsorted(terms), self._terms.searchsorted(terms, "right")
        which = np.arange(len(terms)).repeat(ends - starts)
        return np.arange(len(which)) + (ends - (ends - starts).cumsum())[which], which

    def _totals(self, cells: Ints, values: Floats) -> Floats:
        return np.bincount(self._rows[cells], values, len(self.entries)).astype(np.float64)

    def bearing_on(self, wanted: Set[int]) -> Floats:
        """Score each entry by which of these terms it says. A rare word that few of them have counts most."""
        cells, which = self._cells(wanted)
        is_said = self._weights[cells] > 0
        cells, which = cells[is_said], which[is_said]
        specific = np.log1p(len(self.entries) / np.bincount(which)[which])
        return self._totals(cells, self._weights[cells] * specific) / np.sqrt(np.maximum(self._lengths, 1))

    def called_up_by(self, wanted: Mapping[int, float], cue_weight: float) -> Floats:
        """Score each entry by which of some weighted terms it says, or has in a cue."""
        cells, which = self._cells(wanted)
        specific = np.log1p(len(self.entries) / np.bincount(which)[which]) ** 2
        own = np.where(self._weights[cells] > 0, 1, cue_weight)
        return self._totals(cells, own * np.fromiter(wanted.values(), np.float64)[which] * specific)

    def closest(self, wanted: Set[int]) -> Iterator[tuple[PlacedEntry, float]]:
        """Yield the entries that say any of these terms, with their scores, the best first."""
        scores = self.bearing_on(wanted)
        rows = np.flatnonzero(scores)
        return ((self.entries[row], scores[row]) for row in rows[np.argsort(-scores[rows], kind="stable")])


def related(new: Iterable[Entry], among: Sequence[PlacedEntry]) -> tuple[str, ...]:
    """Return the ids of the entries that some new ones might replace, or be replaced by."""
    index = TermIndex(among)
    found = (index.closest(terms_of(entry) | term_set(" ".join(entry.cues))) for entry in new)
    return tuple(dict.fromkeys(each.id for own in found for each, _ in islice(own, _MOST_RELATED)))


def closest_pairs(
    new: Iterable[Entry], earlier: TermIndex, shown: Set[PlacedEntry], chat: ChatInfo
) -> tuple[Replacement, ...]:
    """Return the few pairs of a new entry and one not `shown` that have most in common, the cast's names apart."""
    scores, names = dict[Replacement, float](), cast_terms(chat)
    for entry in new:
        left_out = (each for each in earlier.closest(terms_of(entry) - names) if each[0] not in shown)
        scores |= {(entry.id, old.id): score for old, score in islice(left_out, _MOST_PAIRS)}
    return tuple(heapq.nlargest(_MOST_PAIRS, scores, key=scores.__getitem__))
