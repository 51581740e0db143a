"""One chat's passages in memory, searchable by term and by vector.

Each passage gets a slot for its terms and vector. Slots are only ever appended, so an older snapshot stays
valid while a newer one is made, and a changed passage simply stops being pointed at.
"""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from itertools import compress

import numpy as np
from numpy.typing import NDArray

from storykeeper.models.embeddings import Quantised, Vectors
from storykeeper.recall.scanning import dot_products
from storykeeper.store.passages import PackedPassages
from storykeeper.store.vectors import PackedVectors
from storykeeper.story.columns import Table
from storykeeper.story.transcript import Ints

_Postings = NDArray[np.uint64]  # sorted; the term in the high half, the slot in the low

_COLUMNS = {
    "number": "i8",
    "start": "i4",
    "end": "i4",
    "length": "i4",
    "slot": "i4",
    "scale": "f4",  # gives its vector a length of 1
    "traits": "i2",
    "embedded": "?",
}
_SLOT = np.uint64(0xFFFFFFFF)
_MOST_RECENT_POSTINGS = 50_000


@dataclass(frozen=True)
class Index:
    model: str | None
    passages: Table = field(default_factory=lambda: Table.of(_COLUMNS))  # in story order
    slots: int = 0
    # New terms go in a small array, so that adding a message does not sort the whole chat again.
    settled: _Postings = field(default_factory=lambda: np.empty(0, np.uint64))
    recent: _Postings = field(default_factory=lambda: np.empty(0, np.uint64))
    vectors: Quantised = field(default_factory=lambda: np.empty((0, 0), np.int8))
    vector_sum: NDArray[np.float64] = field(default_factory=lambda: np.zeros(1))

    @property
    def is_mostly_unused(self) -> bool:
        """Whether edits have left so many dead slots that it is worth reading the chat afresh."""
        return self.slots > 2 * len(self.passages) + 1000

    def occurrences(self, terms: Sequence[int], most: int | None = None) -> tuple[Ints, Ints]:
        """For each occurrence of these terms, the term's place among them and the slot.

        A term that occurs more than `most` times is left out, unread.
        """
        lowest = np.array(terms, np.uint64) << np.uint64(32)
        parts, bounds = (self.settled, self.recent), np.stack([lowest, lowest | _SLOT], axis=1)
        spans = np.stack([part.searchsorted(bounds) for part in parts])
        if most is not None:
            spans[:, np.diff(spans).sum(axis=(0, 2)) > most] = 0
        found = [
            part[start:end] for part, own in zip(parts, spans.tolist(), strict=True) for start, end in own
        ]
        places = np.tile(np.arange(len(terms)), 2).repeat(list(map(len, found)))
        return places, (np.concatenate([lowest[:0], *found]) & _SLOT).view(np.int64)

    def products(self, queries: Vectors) -> Vectors:
        """A row for each query, of its dot product with each slot's vector before that is scaled."""
        if self.vectors.shape[1] != queries.shape[1] or not self.slots:
            return np.zeros((len(queries), self.slots), np.float32)
        return dot_products(self.vectors[: self.slots], queries)

    def patched(self, first: int, last: int, stored: PackedPassages, packed: PackedVectors) -> "Index":
        """This index with these passages and their vectors in place of those of messages `first` to `last`."""
        count, spans = len(stored.numbers), stored.spans
        start, end = np.searchsorted(self.passages["number"], [first, last + 1])
        rows, added = _aligned(stored, packed, self.vectors.shape[1])
        slots, scales = np.arange(count) + self.slots, np.zeros(count, np.float32)
        scales[rows] = 1 / np.maximum(np.sqrt(np.einsum("ij,ij->i", added, added, dtype=np.float32)), 1)
        columns = (spans["start"], spans["end"], spans["length"], slots, scales, spans["traits"], scales > 0)
        new = Table.of(_COLUMNS, [stored.numbers, *columns])

        postings = stored.terms.astype(np.uint64) << np.uint64(32) | slots.view(np.uint64).repeat(
            new["length"]
        )
        settled = self.settled
        recent = np.sort(np.concatenate([self.recent, np.sort(postings)]), kind="stable")
        if len(recent) > _MOST_RECENT_POSTINGS:
            settled, recent = np.sort(np.concatenate([settled, recent]), kind="stable"), recent[:0]

        vectors, total = self._with_room(self.slots + count, added.shape[1]), self.vector_sum
        if added.shape[1]:
            gone = self.passages.part(start, end)
            total = total - np.einsum("i,ij->j", gone["scale"], vectors[gone["slot"]], dtype=np.float64)
            total = total + np.einsum("i,ij->j", scales[rows], added)
            vectors[slots[rows]] = added
        return replace(
            self,
            passages=self.passages.spliced(_COLUMNS, start, end, new),
            slots=self.slots + count,
            settled=settled,
            recent=recent,
            vectors=vectors,
            vector_sum=total,
        )

    def _with_room(self, slots: int, width: int) -> Quantised:
        if slots <= len(self.vectors) and width == self.vectors.shape[1]:
            return self.vectors
        grown = np.zeros((slots + slots // 4 + 64, width), np.int8)
        if self.vectors.size:
            grown[: self.slots] = self.vectors[: self.slots]
        return grown


def _aligned(stored: PackedPassages, packed: PackedVectors, width: int) -> tuple[Ints, Quantised]:
    """The vectors that have the index's width, or else the newest one's, with the row of each one's passage."""
    if not (packed.vectors and len(stored.numbers)):
        return np.empty(0, np.int64), np.empty((0, width), np.int8)
    places = stored.numbers << 32 | stored.spans["start"]
    wanted = np.array(packed.numbers, np.int64) << 32 | np.array(packed.starts, np.int64)
    rows = places.searchsorted(wanted).clip(max=len(places) - 1)
    width = width or len(packed.vectors[wanted.argmax()])
    fits = (places[rows] == wanted) & (np.fromiter(map(len, packed.vectors), np.int64) == width) & (width > 0)
    joined = b"".join(compress(packed.vectors, fits.tolist()))
    return rows[fits], np.frombuffer(joined, np.int8).reshape(np.count_nonzero(fits), width)
