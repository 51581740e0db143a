"""The message numbers that a page shows: the chat's own, or those of the front end around the panel."""

import re
from bisect import bisect_left, bisect_right
from dataclasses import dataclass
from functools import cached_property

from storykeeper.web.kit.words import span

_IN_A_SENTENCE = re.compile(r"\b([Mm]essage)s? (\d+)(?:–(\d+))?")


@dataclass(frozen=True)
class Numbering:
    """Translates between stored numbers and shown ones. A front end lacks commands and what it has deleted."""

    numbers: tuple[int, ...] | None = None
    """The number of the message in each of a front end's places, from 0, or `None` to show the chat's own."""

    @property
    def first(self) -> int:
        """The lowest number that is shown."""
        return 1 if self.numbers is None else 0

    def shown(self, number: int) -> int:
        """Return what a message is shown as, or if the front end lacks it, the message before it."""
        if self.numbers is None:
            return number
        at = bisect_right(self._listed, number)
        return self._places[self._listed[at - 1]] if at else 0

    def shown_from(self, number: int) -> int:
        """The same for the start of a range, which moves on to the message after."""
        if self.numbers is None:
            return number
        at = bisect_left(self._listed, number)
        return self._places[self._listed[at]] if at < len(self._listed) else len(self.numbers)

    def stored(self, shown: int | None) -> int | None:
        """Return the stored number at which the story goes on from a number that the user has typed."""
        if shown is None or self.numbers is None:
            return shown
        return min(filter(None, self.numbers[max(shown, 0) :]), default=max(self.numbers, default=0) + 1)

    def span(self, first: int, last: int) -> str:
        """Name a message or a range of them. 0 stands for history from before the chat."""
        if self.numbers is None:
            return span(first, last)
        if not first:
            return f"Messages earlier–{self.shown(last)}" if last else span(first, last)
        if first == last and first not in self._places:
            return f"After message {self.shown(first)}"
        return self._spelled("Message", first, last)

    def reworded(self, words: str) -> str:
        """Translate the numbers in one of the engine's own sentences."""
        if self.numbers is None:
            return words
        return _IN_A_SENTENCE.sub(lambda m: self._spelled(m[1], int(m[2]), int(m[3] or m[2])), words)

    def _spelled(self, word: str, first: int, last: int) -> str:
        # An inserted message has a later number than its place, so a range may end with one.
        within = self._listed[bisect_left(self._listed, first) : bisect_right(self._listed, last)]
        places = [self._places[number] for number in within] or [self.shown(last)]
        start, end = places[0], max(places)
        return f"{word} {start}" if start == end else f"{word}s {start}–{end}"

    @cached_property
    def _places(self) -> dict[int, int]:
        return {number: place for place, number in enumerate(self.numbers or ()) if number}

    @cached_property
    def _listed(self) -> list[int]:
        return sorted(self._places)
