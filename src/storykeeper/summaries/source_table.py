"""Checking the sources of many generated texts against a story at once."""

from collections.abc import Callable, Iterable, Sequence

import numpy as np

from storykeeper.story.chronicle import Chronicle
from storykeeper.story.messages import DIGESTS
from storykeeper.story.ranges import Range
from storykeeper.story.sources import Ranges, Sources
from storykeeper.story.transcript import Ints, Mask, as_array
from storykeeper.story.visibility import Reader

Column = Callable[[Chronicle], Mask | Ints]


class RangeTable:
    """Rows that each name some messages, of any chats in a story."""

    def __init__(self, size: int, cells: Iterable[tuple[int, int, Ranges]]) -> None:
        """Each cell is a row, a chat's place in the story, and ranges of that chat."""
        self._size = size
        by_place: dict[int, tuple[list[int], list[Range]]] = {}
        for row, place, ranges in cells:
            if ranges and place >= 0:  # a chat before the first has been deleted
                rows, spans = by_place.setdefault(place, ([], []))
                rows += [row] * len(ranges)
                spans += ranges
        # As arrays, since a table is summed again for each reader.
        self._by_place = {
            place: (np.array(rows), as_array(spans)) for place, (rows, spans) in by_place.items()
        }

    def totals(self, story: Sequence[Chronicle], column: Column) -> Ints:
        """Return a column summed over each row's messages."""
        sums = np.zeros(self._size, np.int64)
        for place, (rows, spans) in self._by_place.items():
            np.add.at(sums, rows, story[place].transcript.totals(column(story[place]), spans))
        return sums


class SourceTable:
    """The sources of some texts, each with the place of the chat that it tells of."""

    def __init__(self, rows: Sequence[tuple[int, Sources]]) -> None:
        worded = [
            (row, place - back, ranges)
            for row, (place, sources) in enumerate(rows)
            for back, ranges in sources.worded()
        ]
        shown = (
            (row, place - each.back, each.shown)
            for row, (place, sources) in enumerate(rows)
            for each in sources.influences
        )
        self._worded, self._held = RangeTable(len(rows), worded), RangeTable(len(rows), [*worded, *shown])
        digests = [(own.digest + sum(each.digest for each in own.influences)) % DIGESTS for _, own in rows]
        self._digests = np.array(digests, np.int64)

    def reworded(self, story: Sequence[Chronicle]) -> list[bool]:
        """For each text, whether a message whose words it may hold no longer reads as it did."""
        now = self._worded.totals(story, lambda each: each.transcript.columns["digest"]) % DIGESTS
        reworded: list[bool] = (now != self._digests).tolist()
        return reworded

    def missed_by(self, story: Sequence[Chronicle], reader: Reader) -> list[bool]:
        """For each text, whether its request held anything made from a message that a reader does not remember."""
        missed: list[bool] = (self._held.totals(story, lambda each: ~each.remembered_by(reader)) > 0).tolist()
        return missed
