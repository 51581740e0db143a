"""The passages that one reader may remember, across a whole story. Ranking sees nothing else."""

from collections.abc import Callable, Sequence
from datetime import datetime
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from storykeeper.models.embeddings import Vectors
from storykeeper.recall.snapshots import Snapshot
from storykeeper.story.messages import Message
from storykeeper.story.transcript import Ints, Mask
from storykeeper.story.visibility import Reader

Scores = NDArray[np.float32]
Mark = Callable[[str, Message], str]  # adds the corrections that apply to a text from a message


class _Part:
    """One chat's share of a corpus."""

    def __init__(self, snapshot: Snapshot, reader: Reader) -> None:
        self.transcript, self.index = snapshot.transcript, snapshot.index
        passages = self.index.passages
        positions = np.searchsorted(self.transcript.numbers, passages["number"])
        # A passage past the end of a shortened transcript lands on the appended False.
        seen = np.append(snapshot.chronicle.remembered_by(reader), False)[positions]
        self.passages, self.positions = passages[seen], positions[seen]
        self._row_of_slot = np.full(self.index.slots, -1)
        self._row_of_slot[self.passages["slot"]] = np.arange(len(self.passages))

    def frequencies(self, term: int) -> Ints:
        rows = self._row_of_slot[self.index.occurrences(term)]
        return np.bincount(rows[rows >= 0], minlength=len(self.passages))

    def products(self, queries: Vectors) -> Scores:
        if self.index.vectors.shape[1] != queries.shape[1]:
            return np.zeros((len(self.passages), len(queries)), np.float32)
        products: Scores = (self.index.vectors[: self.index.slots] @ queries.T)[self.passages["slot"]]
        return products


class Corpus:
    """Rows are passages in story order."""

    def __init__(self, story: Sequence[Snapshot], reader: Reader, mark: Mark = lambda text, _: text) -> None:
        self.mark = mark
        self.chat, self.reader = story[-1].chat, reader
        self.chronicles = {snapshot.chat.id: snapshot.chronicle for snapshot in story}
        self._parts = [_Part(snapshot, reader) for snapshot in story]
        self.passages = np.concatenate([part.passages for part in self._parts])
        self.part = np.repeat(np.arange(len(story)), [len(part.passages) for part in self._parts])
        self.positions = np.concatenate([part.positions for part in self._parts])

    def __len__(self) -> int:
        return len(self.passages)

    def message(self, row: int) -> Message:
        return self._parts[int(self.part[row])].transcript.messages[int(self.positions[row])]

    def rows_of(self, chat_id: str, number: int) -> range:
        """The passages of one message; none if the reader may not remember it."""
        offset = 0
        for part in self._parts:
            if part.transcript.chat.id == chat_id:
                first, end = np.searchsorted(part.passages["number"], [number, number + 1])
                return range(offset + first, offset + end)
            offset += len(part.passages)
        return range(0)

    @property
    def in_this_chat(self) -> Mask:
        """The passages that are not from a predecessor."""
        return self.part >= len(self._parts) - 1

    @property
    def latest(self) -> datetime:
        """The story's own "now", from which "yesterday" is counted."""
        return self.message(len(self) - 1).at

    @cached_property
    def times(self) -> NDArray[np.float64]:
        return np.concatenate([part.transcript.columns["at"][part.positions] for part in self._parts])

    @cached_property
    def speakers(self) -> dict[str, tuple[str, ...]]:
        """Everyone in the story, with the names they go by."""
        return {m.id: m.character.names for part in self._parts for m in part.transcript.chat.members}

    def spoken_by(self, speaker_ids: Sequence[str]) -> Mask:
        return np.concatenate(
            [part.transcript.spoken_by(speaker_ids)[part.positions] for part in self._parts]
        )

    def frequencies(self, term: int) -> Scores:
        return np.concatenate([part.frequencies(term) for part in self._parts], dtype=np.float32)

    def products(self, queries: Vectors) -> Scores:
        """Each passage's dot product with each query; zero where it has no vector."""
        return np.concatenate([part.products(queries) for part in self._parts])

    def centre(self, width: int, *, damping: int) -> Vectors:
        """The story's average vector, drawn towards zero while there are too few to say."""
        indexes = [part.index for part in self._parts if part.index.vectors.shape[1] == width]
        count = sum(int(index.passages["embedded"].sum()) for index in indexes)
        total = sum((index.vector_sum for index in indexes), np.zeros(width))
        return (total / (count + damping)).astype(np.float32)
