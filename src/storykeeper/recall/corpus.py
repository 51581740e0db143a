"""The passages that one reader may remember, across a whole story. Ranking sees nothing else."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from datetime import datetime
from functools import cached_property
from itertools import accumulate
from typing import TYPE_CHECKING, NamedTuple

import numpy as np
from numpy.typing import NDArray

from storykeeper.models.embeddings import Vectors
from storykeeper.story.cast import Member
from storykeeper.story.columns import joined
from storykeeper.story.language import LANGUAGES
from storykeeper.story.messages import Message
from storykeeper.story.passages import LANGUAGE_SHIFT, Trait
from storykeeper.story.story_text import story_text
from storykeeper.story.transcript import Ints, Mask
from storykeeper.story.visibility import Reader

if TYPE_CHECKING:
    from storykeeper.history.snapshots import Snapshot

_PASSAGES_A_LINE = 1.5  # at most, on average, in a chat of short lines
_RECAPS_READ, _PASSAGES_READ = 20, 1_000
_NUMBERS, _OFFSETS = 2**30, 2**22  # more than a chat has messages, and than a message has characters

Scores = NDArray[np.float32]
MarkCorrections = Callable[[str, Message], str]  # adds the corrections that apply to a text from a message


class Excerpt(NamedTuple):
    """Some passages of one message, as a reader is shown them."""

    message: Message
    text: str
    line: str  # labelled, and marked with corrections
    day: str


class _ChatShare:
    """One chat's share of a corpus."""

    def __init__(self, snapshot: Snapshot, reader: Reader) -> None:
        self.transcript, self.index = snapshot.transcript, snapshot.index
        passages = self.index.passages
        # A shortened transcript leaves passages over.
        positions = snapshot.positions[: np.searchsorted(snapshot.positions, len(self.transcript.numbers))]
        seen = np.flatnonzero(snapshot.chronicle.remembered_by(reader).take(positions))
        self.passages, self.positions = passages.take(seen), positions.take(seen)
        self._slots = self.passages["slot"].astype(np.int64)
        self._row_of_slot = np.full(self.index.slots, -1)
        self._row_of_slot[self._slots] = np.arange(len(self.passages))

    def occurrences(self, terms: Sequence[int], most: int | None, first_row: int) -> tuple[Ints, Ints]:
        places, slots = self.index.occurrences(terms, most)
        remembered = (rows := self._row_of_slot.take(slots)) >= 0
        return places[remembered], rows[remembered] + first_row

    def products(self, queries: Vectors) -> Scores:
        products: Scores = self.index.products(queries).take(self._slots, axis=1) * self.passages["scale"]
        return products


class Corpus:
    """One reader's passages for one search. Rows are passages in story order."""

    def __init__(
        self, story: Sequence[Snapshot], reader: Reader, mark: MarkCorrections = lambda text, _: text
    ) -> None:
        self.mark = mark
        # By their rows. Fitting a budget shows each many times, and a corpus lasts for one search.
        self.excerpts: dict[tuple[int, ...], Excerpt] = {}
        self.chat, self.reader = story[-1].chat, reader
        self.chronicles = {snapshot.chat.id: snapshot.chronicle for snapshot in story}
        self._parts = [_ChatShare(snapshot, reader) for snapshot in story]
        self._messages = [snapshot.transcript.messages for snapshot in story]
        self.passages = joined([part.passages for part in self._parts])
        self.part = np.repeat(np.arange(len(story)), [len(part.passages) for part in self._parts])
        self.positions = np.concatenate([part.positions for part in self._parts])

    def __len__(self) -> int:
        return len(self.passages)

    def message(self, row: int) -> Message:
        part, position = self.place_of(row)
        return self._messages[part][position]

    def place_of(self, row: int) -> tuple[int, int]:
        """Of a passage's chat in the story, and of its message in that chat."""
        return self.part.item(row), self.positions.item(row)

    def text(self, row: int) -> str:
        return story_text(self.message(row))[
            self.passages["start"].item(row) : self.passages["end"].item(row)
        ]

    def rows_of(self, chat_id: str, number: int) -> range:
        """The passages of one message; none if the reader may not remember it."""
        offset = 0
        for part in self._parts:
            if part.transcript.chat.id == chat_id:
                first, end = part.passages["number"].searchsorted((number, number + 1)).tolist()
                return range(offset + first, offset + end)
            offset += len(part.passages)
        return range(0)

    def rows_at(self, parts: Ints, numbers: Ints, offsets: Ints) -> Ints:
        """The passage that holds each of some places in messages' story text, or -1 if the reader has none."""
        own = self.part * _NUMBERS + self.passages["number"]
        wanted = parts * _NUMBERS + numbers
        rows = (
            np.searchsorted(own * _OFFSETS + self.passages["start"], wanted * _OFFSETS + offsets, "right") - 1
        )
        return np.where(own.take(rows) == wanted, rows, -1)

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
        return np.concatenate([part.transcript.columns["at"].take(part.positions) for part in self._parts])

    @cached_property
    def lacking_vectors(self) -> Mask:
        """The passages that wait for a vector. The user's private notes never get one, so they do not wait."""
        on_record = np.concatenate([part.transcript.on_record.take(part.positions) for part in self._parts])
        lacking: Mask = on_record & ~self.passages["embedded"]
        return lacking

    @cached_property
    def speakers(self) -> list[Member]:
        """Everyone in the story."""
        return list({m.id: m for part in self._parts for m in part.transcript.chat.members}.values())

    def with_trait(self, trait: Trait) -> Mask:
        found: Mask = self.passages["traits"] & trait.value > 0
        return found

    @cached_property
    def language(self) -> str:
        """The language in which most of its newest passages are written."""
        return LANGUAGES[
            np.bincount(self.passages["traits"][-_PASSAGES_READ:] >> LANGUAGE_SHIFT, minlength=1).argmax()
        ]

    @cached_property
    def message_starts(self) -> Ints:
        """The first row of each message."""
        return np.flatnonzero(self.passages["start"] == 0)

    @cached_property
    def is_prose(self) -> bool:
        """Whether the story is told in replies of several paragraphs, as against short lines."""
        return len(self) > _PASSAGES_A_LINE * len(self.message_starts)

    @cached_property
    def has_own_time(self) -> bool:
        """Whether it is narrated, so that the dates on which it was typed say nothing of when it happened."""
        if self.chat.has_days:
            return False
        recaps = (
            each
            for chronicle in self.chronicles.values()
            for each in chronicle.summaries.records[-_RECAPS_READ:]
        )
        is_dated = any(part.date for each in recaps for part in each.parts)
        is_narrated = np.count_nonzero(self.with_trait(Trait.SPEECH | Trait.ACTION)) > len(self) / 4
        return bool(is_dated or is_narrated or self.is_prose or self.chat.has_game_master)

    def date_of(self, message: Message) -> str:
        """The day on which a message was written, or nothing in a story that has its own time."""
        return "" if self.has_own_time else str(message.at.astimezone(self.chat.settings.zone).date())

    def spoken_by(self, speaker_ids: Sequence[str]) -> Mask:
        return np.concatenate(
            [part.transcript.spoken_by(speaker_ids).take(part.positions) for part in self._parts]
        )

    def occurrences(self, terms: Sequence[int], most: int | None = None) -> tuple[Ints, Ints]:
        """For each use of these terms, the term's place among them and the row. See `Index.occurrences`."""
        offsets = accumulate((len(part.passages) for part in self._parts), initial=0)
        found = (part.occurrences(terms, most, at) for part, at in zip(self._parts, offsets, strict=False))
        places, rows = zip(*found, strict=True)
        return np.concatenate(places), np.concatenate(rows)

    def has(self, term: int) -> bool:
        return bool(self.occurrences([term])[1].size)

    def having(self, terms: Sequence[int]) -> Mask:
        found = np.zeros(len(self), bool)
        found[self.occurrences(terms)[1]] = True
        return found

    def products(self, queries: Vectors) -> Scores:
        """A row for each query, of its dot product with each passage; zero where that has no vector."""
        return np.hstack([part.products(queries) for part in self._parts])

    def centre(self, width: int, *, damping: int) -> Vectors:
        """The story's average vector, drawn towards zero while there are too few to say."""
        indexes = [part.index for part in self._parts if part.index.vectors.shape[1] == width]
        count = sum(np.count_nonzero(index.passages["embedded"]) for index in indexes)
        total = sum((index.vector_sum for index in indexes), np.zeros(width))
        return (total / (count + damping)).astype(np.float32)
