"""The memory in a prompt, whether Storykeeper lays it out or a front end does, and the report on it."""

from collections.abc import Sequence
from dataclasses import dataclass

from storykeeper.history.loaded import LoadedStory
from storykeeper.prompt import facts, summaries
from storykeeper.prompt.memory import RecalledText
from storykeeper.prompt.report import Report, Span
from storykeeper.story.messages import Message
from storykeeper.story.ranges import runs
from storykeeper.story.visibility import Reader


@dataclass(frozen=True, slots=True)
class PromptMemory:
    window_start: int
    live: Sequence[Message]
    facts: facts.FactsText
    so_far: summaries.SummaryText
    earlier_in_the_scene: summaries.SummaryText
    memory: RecalledText

    def report(
        self, loaded: LoadedStory, reader: Reader, sections: dict[str, int], *, cap: int, budget: int
    ) -> Report:
        memory = self.memory
        scenes = (Span(each.chat, each.first, each.last) for each in memory.scenes)
        return Report(
            readers=reader.ids,
            tokens=sum(sections.values()),
            cap=cap,
            memory_budget=budget,
            sections=sections,
            window_start=self.window_start,
            live=runs(message.number for message in self.live),
            recalled=memory.recalled,
            over_budget=memory.over_budget,
            nothing_recalled=memory.nothing,
            unembedded=memory.unembedded,
            lore=(),
            facts=self.facts.ids,
            fallbacks=(*loaded.fallbacks, *self.facts.fallbacks, *self.so_far.fallbacks, *memory.fallbacks),
            scenes=memory.scenes,
            summarised=(*self.so_far.spans, *self.earlier_in_the_scene.spans, *scenes),
            helper_usage=tuple(loaded.helper_usage),
            memory_reused=loaded.reused is not None,
        )
