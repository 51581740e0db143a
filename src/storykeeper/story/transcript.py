"""A chat's messages in memory, with columns that answer questions about all of them at once."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace

import numpy as np
from numpy.typing import NDArray

from storykeeper.errors import NotFound
from storykeeper.story.chats import ChatInfo
from storykeeper.story.messages import Audience, Message, live_size
from storykeeper.story.visibility import Reader, visible_from

Mask = NDArray[np.bool_]
Ints = NDArray[np.int64]

_COLUMNS = np.dtype(
    [("number", "i8"), ("size", "i8"), ("kind", "i8"), ("at", "f8"), ("live", "?"), ("pinned", "?")]
)


@dataclass(frozen=True)
class Transcript:
    """An unchanging snapshot, so any number of threads may read it."""

    chat: ChatInfo
    messages: Sequence[Message] = ()
    columns: NDArray[np.void] = field(default_factory=lambda: np.empty(0, _COLUMNS))
    # One message for each pair of speaker and audience; the "kind" column points in here.
    kinds: Sequence[Message] = ()

    @property
    def numbers(self) -> Ints:
        return self.columns["number"]

    def position(self, number: int) -> int:
        """How many messages come before this number."""
        return int(np.searchsorted(self.numbers, number))

    def message(self, number: int) -> Message:
        position = self.position(number)
        if position == len(self.messages) or self.messages[position].number != number:
            raise NotFound(f"This chat has no message {number}.")
        return self.messages[position]

    def before(self, number: int) -> "Transcript":
        end = self.position(number)
        if end == len(self.messages):
            return self
        return replace(self, messages=self.messages[:end], columns=self.columns[:end])

    def seen_by(self, reader: Reader) -> Mask:
        starts = np.array([visible_from(self.chat, reader, kind) for kind in self.kinds], np.int64)
        seen: Mask = self.numbers >= starts[self.columns["kind"]]
        return seen

    def spoken_by(self, speaker_ids: Sequence[str]) -> Mask:
        theirs = [i for i, kind in enumerate(self.kinds) if kind.speaker_id in speaker_ids]
        return np.isin(self.columns["kind"], theirs)

    def picked(self, mask: Mask, *, newest: int | None = None) -> list[Message]:
        positions: list[int] = np.flatnonzero(mask)[-newest if newest else 0 :].tolist()
        return [self.messages[position] for position in positions]

    def patched(self, first: int, last: int, messages: Sequence[Message]) -> "Transcript":
        """This transcript with these messages in place of the numbers from `first` to `last`."""
        kinds = list(self.kinds)
        known: dict[tuple[str, Audience], int] = {(k.speaker_id, k.audience): i for i, k in enumerate(kinds)}
        rows = []
        for m in messages:
            kind = known.setdefault((m.speaker_id, m.audience), len(kinds))
            if kind == len(kinds):
                kinds.append(m)
            live = not m.audience.off_record and (m.pinned or not m.archived)
            rows.append((m.number, live_size(m), kind, m.at.timestamp(), live, m.pinned))
        start, end = self.position(first), self.position(last + 1)
        return replace(
            self,
            messages=[*self.messages[:start], *messages, *self.messages[end:]],
            columns=np.concatenate([self.columns[:start], np.array(rows, _COLUMNS), self.columns[end:]]),
            kinds=kinds,
        )
