"""Marking what a quote or a summary says that a later entry has put out of date."""

from bisect import bisect_left, bisect_right
from collections.abc import Callable, Iterable, Iterator
from operator import attrgetter

from storykeeper.state.catalog import Beliefs, PlacedEntry
from storykeeper.story.sentences import sentence_spans
from storykeeper.story.words import term_set
from storykeeper.summaries.catalog import Piece, Point

_LEAST_SHARED, _LEAST_SHARE = 2, 0.4  # the terms, and the share of an entry's, in a sentence that states it


class ChangeMarker:
    """Marks texts for one reader, with the changes that this reader knows of."""

    def __init__(self, beliefs: Beliefs, names: frozenset[int]) -> None:
        """`names` are the terms of the cast's names, which say nothing of what a sentence is about."""
        self._beliefs, self._names = beliefs, names

    def in_message(self, text: str, point: Point, render: Callable[[PlacedEntry], str]) -> str:
        """Mark a quote from a message with what is true now."""
        outdated = self._from(point, point)
        stated = (
            (end, old) for old in outdated for end in self._stating(text, old.entry.quote, old.entry.text)
        )
        return _marked(text, ((end, f"Now: {render(self._beliefs.successor(old))}") for end, old in stated))

    def in_summary(self, text: str, piece: Piece) -> str:
        """Mark a summary that tells of a thing but not of its change. The state says what it has changed to."""
        outdated = (
            e for e in self._from(piece.start, piece.end) if self._beliefs.replaced[e][-1].point > piece.end
        )
        ends = (end for old in outdated for end in self._stating(text, old.entry.text))
        return _marked(text, ((end, "Since changed") for end in ends))

    def _from(self, first: Point, last: Point) -> list[PlacedEntry]:
        """The replaced entries that come from some messages."""
        outdated, key = self._beliefs.outdated, attrgetter("point")
        found = outdated[bisect_left(outdated, first, key=key) : bisect_right(outdated, last, key=key)]
        return [each for each in found if each.entry.cites]

    def _stating(self, text: str, *wordings: str) -> Iterator[int]:
        """The end of the sentence that comes closest to the first of some wordings that any sentence has."""
        for wording in wordings:
            wanted = term_set(wording) - self._names
            shared = [(len(wanted & term_set(text[start:end])), end) for start, end in sentence_spans(text)]
            most, end = max(shared, default=(0, 0))
            if wanted and most >= max(min(_LEAST_SHARED, len(wanted)), _LEAST_SHARE * len(wanted)):
                yield len(text[:end].rstrip())
                return


def _marked(text: str, marks: Iterable[tuple[int, str]]) -> str:
    for end, mark in sorted(set(marks), reverse=True):
        text = f"{text[:end]} [{mark}]{text[end:]}"
    return text
