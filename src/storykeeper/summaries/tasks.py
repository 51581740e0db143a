"""What is missing from a summary: a task for each part, holding only what its whole audience knows."""

import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Protocol

from storykeeper.store.database import Db
from storykeeper.story.summaries import KindRules, Part
from storykeeper.story.text import estimate_tokens
from storykeeper.summaries.catalog import Placed
from storykeeper.summaries.context import EarlierText
from storykeeper.summaries.lines import TranscriptLine


@dataclass(frozen=True, slots=True)
class ExtraSection:
    """Something more that another feature asks for in a summary's request."""

    name: str
    """The tag around its lines."""
    lines: Sequence[TranscriptLine]
    """What the helper is shown for it. Everyone in the request's audience must be allowed to know it."""
    instruction: str
    """What the helper is told to write, and in what form."""
    answer: re.Pattern[str]
    """Matches what it adds to the answer, which is kept out of the summary."""
    read: "Callable[[Answered], Callable[[Db], None]]"
    """Takes its share of an answer at once, and returns what stores that in the summary's own transaction."""
    earlier: Sequence[EarlierText] = ()
    """The generated texts that are among its lines."""
    divisible: bool = False
    """Whether it can be asked of each piece of a message that is too long for one request."""
    room_left: int = 0
    """The tokens that its lines may yet gain from what earlier requests write, which an estimate allows for."""


@dataclass(frozen=True, slots=True)
class PartTask:
    """All that the writer of one part is shown."""

    part: Part  # its sources, with no text yet
    rules: KindRules
    lines: Sequence[TranscriptLine]
    background: Sequence[TranscriptLine] = ()
    facts: Sequence[str] = ()
    notes: Sequence[str] = ()
    panels: Sequence[str] = ()
    asides: Sequence[str] = ()
    sections: Sequence[ExtraSection] = ()
    before: Sequence[EarlierText] = ()  # the summary before
    audience: frozenset[str] = frozenset()  # of a part that tells of messages
    unmerged_tokens: int = 0  # of all that the parts of a merge stand for

    @property
    def given(self) -> str:
        """All that it holds which is not an earlier generated text."""
        return "\n".join(map(str, [*self.lines, *self.background, *self.facts, *self.notes]))

    @property
    def tokens(self) -> int:
        return sum(estimate_tokens(str(line)) for line in self.lines)


@dataclass(frozen=True, slots=True)
class Answered:
    """A request with the helper's whole answer."""

    request: PartTask
    text: str
    sources_of: Callable[[str], Part]
    """Returns the request's sources for some of the answer, with what those words owe to earlier texts."""


@dataclass(frozen=True, slots=True)
class SummaryTask:
    """Everything that one summary still needs. The kept parts and the new ones make it whole."""

    placed: Placed
    kept: Sequence[Part]
    part_tasks: Sequence[PartTask]


class SectionSource(Protocol):
    """A feature that has its own text written in a summary's request, and so saves a request."""

    def section(self, summary: SummaryTask, request: PartTask) -> ExtraSection | None:
        """Return what to add to the request for one part. It is left out if the request would not fit."""
