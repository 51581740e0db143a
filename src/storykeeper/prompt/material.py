"""All that a prompt is built from, read at one moment."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cache, cached_property

from storykeeper.facts.saving import Ledger
from storykeeper.models.judge import Judge
from storykeeper.prompt.report import Report
from storykeeper.recall.meaning import Meaning
from storykeeper.recall.snapshots import Snapshot
from storykeeper.store.progress import HelperUsage
from storykeeper.story.cards import Lorebook
from storykeeper.story.chronicle import Chronicle
from storykeeper.story.transcript import Transcript
from storykeeper.summaries.library import Library


@dataclass(frozen=True)
class Material:
    story: Sequence[Snapshot]
    meaning: Meaning
    ledger: Ledger
    context_window: int | None = None
    lorebooks: Sequence[Lorebook] = ()
    lore_vectors: Mapping[str, bytes] = field(default_factory=dict)
    helper_usage: Sequence[HelperUsage] = ()
    reused: Report | None = None  # an earlier choice of memory, to use in place of a search
    judge: Judge | None = None  # only for a real reply: a preview asks no model
    fallbacks: tuple[str, ...] = ()  # of the decisions made since the last reply

    @property
    def chronicle(self) -> Chronicle:
        return self.story[-1].chronicle

    @property
    def transcript(self) -> Transcript:
        return self.chronicle.transcript

    @cached_property
    def library(self) -> Library:
        """Sorting a story's summaries out takes longer than a prompt, so it is kept from turn to turn."""
        story, kept, facts = (
            [each.chronicle for each in self.story],
            self.story[-1].kept,
            cache(self.ledger.standing),
        )
        past = [each.past for each in self.story], self.ledger.facts, self.ledger.place
        earlier: Library | None
        earlier, its_past = kept.get("library", (None, None))
        if earlier is None:
            library = Library(story, facts)
        else:
            same_past = past == its_past
            library = earlier.moved_on(story, earlier.facts if same_past else facts, same_past=same_past)
        kept["library"] = library, past
        return library

    def supposing(self, chronicle: Chronicle) -> "Material":
        """As it would be after a change that has not been stored."""
        supposed = replace(self.story[-1], chronicle=chronicle, past=object())
        return replace(self, story=[*self.story[:-1], supposed])
