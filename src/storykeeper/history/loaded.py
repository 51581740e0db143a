"""All that a prompt is built from, read at one moment."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cache, cached_property
from typing import TYPE_CHECKING

from storykeeper.facts.saving import Ledger
from storykeeper.history.caches import Derived, PromptCache
from storykeeper.history.snapshots import Snapshot
from storykeeper.models.judge import Judge
from storykeeper.recall.meaning import Meaning
from storykeeper.state.catalog import StateCache, StateCatalog
from storykeeper.store.progress import HelperUsage
from storykeeper.story.cards import Lorebook
from storykeeper.story.chronicle import Chronicle
from storykeeper.story.transcript import Transcript
from storykeeper.summaries.catalog import SummaryCatalog

if TYPE_CHECKING:
    from storykeeper.prompt.report import Report


@dataclass(frozen=True)
class LoadedStory:
    """A chat after its predecessors, with its facts, lore and models. It serves one prompt or one plan."""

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

    @property
    def catalog(self) -> SummaryCatalog:
        """The story's summaries, and who may read each."""
        return self._derived.catalog

    @cached_property
    def state(self) -> StateCatalog:
        """The story's state entries, and who knows each."""
        return StateCatalog(self.catalog, self._derived.state)

    @property
    def prompt_cache(self) -> PromptCache:
        """What earlier prompts worked out that still holds."""
        return self._derived.prompt

    @cached_property
    def _derived(self) -> Derived:
        """Sorting out a story's summaries takes longer than a prompt, so the last turn's work is used again."""
        chronicles, chat_cache = [each.chronicle for each in self.story], self.story[-1].cache
        past = (*(each.past for each in self.story), self.ledger.facts, self.ledger.place)
        earlier, facts = chat_cache.latest, cache(self.ledger.standing)
        if earlier is None:
            catalog, prompt = SummaryCatalog(chronicles, facts), PromptCache()
        elif earlier.past == past:
            catalog = earlier.catalog.moved_on(chronicles, earlier.catalog.facts, same_past=True)
            prompt = earlier.prompt
        else:
            catalog, prompt = earlier.catalog.moved_on(chronicles, facts, same_past=False), PromptCache()
        state = StateCache(
            [each.state for each in self.story], placings=earlier.state.placings if earlier else {}
        )
        if earlier and earlier.state.held == state.held:
            state = earlier.state if earlier.past == past else replace(state, stock=earlier.state.stock)
        chat_cache.latest = derived = Derived(past, catalog, prompt, state)
        return derived

    def supposing(self, chronicle: Chronicle) -> LoadedStory:
        """This story as it would be after a change that has not been stored."""
        supposed = replace(self.story[-1], chronicle=chronicle, past=object())
        return replace(self, story=[*self.story[:-1], supposed])
