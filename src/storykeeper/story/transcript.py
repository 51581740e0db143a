"""A chat's messages in memory, with columns that answer questions about all of them at once."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import chain

import numpy as np
from numpy.typing import NDArray

from storykeeper.errors import NotFound
from storykeeper.story.chats import ChatInfo
from storykeeper.story.columns import Table
from storykeeper.story.messages import DIGESTS, Audience, Message, label_size
from storykeeper.story.ranges import Range
from storykeeper.story.sequences import Layered
from storykeeper.story.visibility import Reader, visible_from

Mask = NDArray[np.bool_]
Ints = NDArray[np.int64]

STORED = {
    "number": "i8",
    "kind": "i8",  # the same for the same speaker, role and audience
    "at": "f8",
    "tokens": "i4",
    "digest": "i8",  # of the wording, whether or not a summary may draw on it
    "archived": "?",
    "pinned": "?",
    "forgotten": "?",
}
_COLUMNS = {
    "number": "i8",
    "size": "i4",
    "kind": "i8",
    "digest": "i8",
    "at": "f8",
    "live": "?",
    "pinned": "?",
}


@dataclass(frozen=True)
class Transcript:
    """An unchanging snapshot, so any number of threads may read it."""

    chat: ChatInfo
    messages: Layered[Message]
    columns: Table
    # One message for each combination of speaker, role and audience; the "kind" column points in here.
    kinds: Sequence[Message]

    @classmethod
    def of(cls, chat: ChatInfo, messages: Layered[Message], stored: Table) -> "Transcript":
        """From columns of `STORED`, so that only the first message of each kind has to be made."""
        _, firsts, kind = np.unique(stored["kind"], return_index=True, return_inverse=True)
        kinds = [messages[first] for first in firsts.tolist()]
        on_record = np.array([not each.audience.off_record for each in kinds], bool).take(kind)
        labels = np.array([label_size(each.speaker) for each in kinds], np.int32).take(kind)
        columns = {
            "size": stored["tokens"] + labels,
            "kind": kind,
            "digest": stored["digest"] * (on_record & ~stored["forgotten"]),
            "live": on_record & (stored["pinned"] | ~stored["archived"]),
        }
        values = [columns[name] if name in columns else stored[name] for name in _COLUMNS]
        return cls(chat, messages, Table.of(_COLUMNS, values), kinds)

    @property
    def numbers(self) -> Ints:
        return self.columns["number"]

    @cached_property
    def memorable(self) -> Mask:
        """The messages that a summary may draw on."""
        memorable: Mask = self.columns["digest"] != 0
        return memorable

    @cached_property
    def on_record(self) -> Mask:
        """The messages that are part of the story, whether or not they were forgotten."""
        return self.where(lambda message: not message.audience.off_record)

    def position(self, number: int) -> int:
        """How many messages come before this number."""
        return int(self.numbers.searchsorted(number))

    def message(self, number: int) -> Message:
        position = self.position(number)
        if position == len(self.messages) or self.messages[position].number != number:
            raise NotFound(f"This chat has no message {number}.")
        return self.messages[position]

    def before(self, number: int) -> "Transcript":
        end = self.position(number)
        if end == len(self.messages):
            return self
        kept = self.messages.spliced(end, len(self.messages))
        return replace(self, messages=kept, columns=self.columns.part(0, end))

    def seen_by(self, reader: Reader) -> Mask:
        """The messages that are not kept from a reader, whether or not they were present."""
        starts = np.array([visible_from(self.chat, reader, kind) for kind in self.kinds], np.int64)
        seen: Mask = self.numbers >= starts.take(self.columns["kind"])
        return seen

    def spoken_by(self, speaker_ids: Sequence[str]) -> Mask:
        return self.where(lambda message: message.speaker_id in speaker_ids)

    def where(self, test: Callable[[Message], bool]) -> Mask:
        """The messages that pass a test of their speaker or audience."""
        passing: Mask = np.array([test(kind) for kind in self.kinds], bool).take(self.columns["kind"])
        return passing

    def span(self, first: int, last: int) -> slice:
        return slice(self.position(first), self.position(last + 1))

    def within(self, ranges: Sequence[Range]) -> Mask:
        """The messages that lie in any of these ranges."""
        starts, ends = self._bounds(ranges)
        inside = np.zeros(len(self.messages), bool)
        for start, end in zip(starts.tolist(), ends.tolist(), strict=True):
            inside[start:end] = True
        return inside

    def ranges(self, mask: Mask) -> tuple[Range, ...]:
        """The fewest ranges that hold these messages and no others."""
        edges = np.flatnonzero(np.diff(mask, prepend=False, append=False))
        return tuple(
            zip(self.numbers[edges[::2]].tolist(), self.numbers[edges[1::2] - 1].tolist(), strict=True)
        )

    def totals(self, values: Mask | Ints, ranges: Sequence[Range] | Ints) -> Ints:
        """The sum of a column over each range."""
        starts, ends = self._bounds(ranges)
        end = ends.max(initial=0)
        start = starts.min(initial=end)
        running = np.zeros(end - start + 1, np.int64)
        running[1:] = values[start:end]
        np.cumsum(running, out=running)
        sums: Ints = running[ends - start] - running[starts - start]
        return sums

    def any_within(self, mask: Mask, ranges: Sequence[Range]) -> list[bool]:
        """For each range, whether it holds one of these messages."""
        starts, ends = np.flatnonzero(mask).searchsorted(self._bounds(ranges))
        return [bool(each) for each in starts < ends]

    def digests(self, ranges: Sequence[Range]) -> Ints:
        return self.totals(self.columns["digest"], ranges) % DIGESTS  # a sum that overflows keeps these bits

    def _bounds(self, ranges: Sequence[Range] | Ints) -> tuple[Ints, Ints]:
        firsts, lasts = (ranges if isinstance(ranges, np.ndarray) else as_array(ranges)).T
        starts = self._positions(firsts)
        return starts, np.maximum(starts, self._positions(lasts + 1))

    def _positions(self, numbers: Ints) -> Ints:
        """Where each number is or would be. For a great many, looking each up in a table beats searching."""
        end = self.numbers.item(-1) + 1 if len(self.numbers) else 0
        if len(numbers) < end:
            return np.searchsorted(self.numbers, numbers)
        return np.searchsorted(self.numbers, np.arange(end + 1)).take(numbers, mode="clip")

    def picked(self, mask: Mask, *, newest: int | None = None) -> list[Message]:
        """The messages that a mask marks, or the newest few of them."""
        positions: list[int] = np.flatnonzero(mask)[-newest if newest else 0 :].tolist()
        return [self.messages[position] for position in positions]

    def patched(self, first: int, last: int, stretch: "Transcript") -> "Transcript":
        """This transcript with a stretch of the same chat in place of the numbers from `first` to `last`."""
        kinds = {_kind(message): message for message in self.kinds}
        kinds |= {_kind(message): message for message in stretch.kinds if _kind(message) not in kinds}
        places = {kind: place for place, kind in enumerate(kinds)}
        columns = stretch.columns
        renumbered = np.array([places[_kind(m)] for m in stretch.kinds], np.int64).take(columns["kind"])
        new = Table.of(_COLUMNS, [renumbered if name == "kind" else columns[name] for name in _COLUMNS])
        start, end = self.position(first), self.position(last + 1)
        return Transcript(
            stretch.chat,
            self.messages.spliced(start, end, stretch.messages),
            self.columns.spliced(_COLUMNS, start, end, new),
            list(kinds.values()),
        )


def as_array(ranges: Sequence[Range]) -> Ints:
    """Return ranges as rows of two numbers."""
    return np.fromiter(chain.from_iterable(ranges), np.int64, 2 * len(ranges)).reshape(-1, 2)


def _kind(message: Message) -> tuple[str, str, Audience]:
    return message.speaker_id, message.role, message.audience
