"""All that a prompt is built from, read at one moment."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cache, cached_property
from typing import TYPE_CHECKING

from storykeeper.facts.saving import Ledger
from storykeeper.history.snapshots import Snapshot
from storykeeper.models.judge import Judge
from storykeeper.recall.meaning import Meaning
from storykeeper.store.progress import HelperUsage
from storykeeper.story.cards import Lorebook
from storykeeper.story.chronicle import Chronicle
from storykeeper.story.transcript import Transcript
from storykeeper.summaries.catalog import SummaryCatalog

if TYPE_CHECKING:
    from storykeeper.prompt.report import Report


@dataclass(frozen=True)
class LoadedStory:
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
    def catalog(self) -> SummaryCatalog:
        """Sorting a story's summaries out takes longer than a prompt, so it is kept from turn to turn."""
        story, kept, facts = (
            [each.chronicle for each in self.story],
            self.story[-1].kept,
            cache(self.ledger.standing),
        )
        past = [each.past for each in self.story], self.ledger.facts, self.ledger.place
        earlier: SummaryCatalog | None
        earlier, its_past = kept.get("catalog", (None, None))
        if earlier is None:
            catalog = SummaryCatalog(story, facts)
        else:
            same_past = past == its_past
            catalog = earlier.moved_on(story, earlier.facts if same_past else facts, same_past=same_past)
        kept["catalog"] = catalog, past
        return catalog

    def supposing(self, chronicle: Chronicle) -> LoadedStory:
        """As it would be after a change that has not been stored."""
        supposed = replace(self.story[-1], chronicle=chronicle, past=object())
        return replace(self, story=[*self.story[:-1], supposed])
