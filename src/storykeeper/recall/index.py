"""One chat's passages in memory, searchable by term and by vector.

Each passage gets a slot for its terms and vector. Slots are only ever appended, so an older snapshot stays
valid while a newer one is made, and a changed passage simply stops being pointed at.
"""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field, replace
from itertools import compress

import numpy as np
from numpy.typing import NDArray

from storykeeper.models.embeddings import Quantised, Vectors
from storykeeper.recall.scanning import dot_products
from storykeeper.store.passages import PackedPassages
from storykeeper.store.vectors import VectorPage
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

    def patched(self, first: int, last: int, stored: PackedPassages, pages: Iterable[VectorPage]) -> "Index":
        """This index with these passages and their vectors in place of those of messages `first` to `last`."""
        spans, slots = stored.spans, np.arange(len(stored.numbers)) + self.slots
        vectors, scales = self._with_vectors(stored, pages)
        columns = (spans["start"], spans["end"], spans["length"], slots, scales, spans["traits"], scales > 0)
        new = Table.of(_COLUMNS, [stored.numbers, *columns])

        # In place, since a long chat has millions, and fresh memory costs more than the arithmetic.
        postings = stored.terms.astype(np.uint64)
        postings <<= np.uint64(32)
        postings |= slots.astype(np.uint32).repeat(new["length"])
        postings.sort()
        settled, recent = self.settled, _merged(self.recent, postings)
        if len(recent) > _MOST_RECENT_POSTINGS:
            settled, recent = _merged(settled, recent), np.empty(0, np.uint64)

        start, end = np.searchsorted(self.passages["number"], [first, last + 1])
        total = self.vector_sum
        if vectors.shape[1]:
            gone = self.passages.part(start, end)
            total = total - np.einsum("i,ij->j", gone["scale"], vectors[gone["slot"]], dtype=np.float64)
            total = total + np.einsum("i,ij->j", scales, vectors[self.slots : self.slots + len(slots)])
        return replace(
            self,
            passages=self.passages.spliced(_COLUMNS, start, end, new),
            slots=self.slots + len(slots),
            settled=settled,
            recent=recent,
            vectors=vectors,
            vector_sum=total,
        )

    def _with_vectors(self, stored: PackedPassages, pages: Iterable[VectorPage]) -> tuple[Quantised, Vectors]:
        """Every slot's vector, with these in the new slots, and each new passage's scale, or 0 if it has none.

        A vector is left out if it is not as wide as the first that the index was given.
        """
        places = stored.numbers << 32 | stored.spans["start"]
        slots, scales = self.slots + len(places), np.zeros(len(places), np.float32)
        vectors = self._with_room(slots, self.vectors.shape[1])
        for page in pages if len(places) else ():
            if not vectors.shape[1]:
                vectors = self._with_room(slots, len(page.vectors[0]))
            wanted = np.array(page.numbers, np.int64) << 32 | np.array(page.starts, np.int64)
            rows, width = places.searchsorted(wanted).clip(max=len(places) - 1), vectors.shape[1]
            fits = (places[rows] == wanted) & (np.fromiter(map(len, page.vectors), np.int64) == width)
            if width and fits.any():
                added = np.frombuffer(b"".join(compress(page.vectors, fits)), np.int8).reshape(-1, width)
                lengths = np.sqrt(np.einsum("ij,ij->i", added, added, dtype=np.float32))
                vectors[rows[fits] + self.slots], scales[rows[fits]] = added, 1 / np.maximum(lengths, 1)
        return vectors, scales

    def _with_room(self, slots: int, width: int) -> Quantised:
        if slots <= len(self.vectors) and width == self.vectors.shape[1]:
            return self.vectors
        grown = np.zeros((slots + slots // 4 + 64, width), np.int8)
        if self.vectors.size:
            grown[: self.slots] = self.vectors[: self.slots]
        return grown


def _merged(held: _Postings, new: _Postings) -> _Postings:
    if not len(held):
        return new
    both = np.concatenate([held, new])
    both.sort(kind="stable")  # which merges sorted runs
    return both
