"""Completing a summary's requests as each is about to be sent, so that it has what was written just before it."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from functools import partial

from storykeeper.story.summaries import Part
from storykeeper.story.visibility import Reader
from storykeeper.summaries import context
from storykeeper.summaries.catalog import SummaryCatalog
from storykeeper.summaries.context import EarlierText
from storykeeper.summaries.tasks import Answered, PartTask, SectionSource, SummaryTask
from storykeeper.summaries.writing import Writer


@dataclass(slots=True)
class SummaryRequests:
    """One summary's requests, in story order. `catalog` is the story as it stands now."""

    catalog: SummaryCatalog
    writer: Writer
    task: SummaryTask
    sources: Sequence[SectionSource]
    has_context: bool = False
    """Whether any request so far has held an earlier text."""
    _written: list[tuple[frozenset[str], Part]] = field(default_factory=list)

    def completed(self, request: PartTask) -> PartTask:
        """Return a request with the other features' sections and the summary before, as far as they fit."""
        if not (self.writer.helper and request.part.covers):
            return request
        for source in self.sources:
            if section := source.section(self.task, request):
                longer = replace(request, sections=(*request.sections, section))
                request = longer if section.divisible else self._if_it_fits(longer, request)
        request = self._if_it_fits(replace(request, before=self._before(request)), request)
        self.has_context |= bool(_earlier_texts(request))
        return request

    def answered(self, request: PartTask, text: str) -> Answered:
        """Pair a request with its answer."""
        sources_of = partial(
            context.influenced,
            request.part,
            given=request.given,
            earlier=_earlier_texts(request),
            catalog=self.catalog,
            place=self.task.placed.end[0],
        )
        return Answered(request, text, sources_of)

    def add(self, request: PartTask, part: Part) -> None:
        """Note a part that has been written, so that a later request may be shown it."""
        self._written.append((request.audience, part))

    def _if_it_fits(self, longer: PartTask, request: PartTask) -> PartTask:
        return longer if self.writer.fits(longer) else request

    def _before(self, request: PartTask) -> list[EarlierText]:
        place, first = self.task.placed.end[0], request.part.covers[0][0]
        readable = [self.catalog.readable_by(Reader((each,))) for each in request.audience]
        own = [part for part in self.task.kept if all(part.key in keys for keys in readable)]
        own += [part for audience, part in self._written if audience >= request.audience]
        if earlier := [part for part in own if part.covers[-1][1] < first]:
            last = max(earlier, key=lambda part: part.covers[-1][1])
            return [EarlierText(last.text, place, last)]
        return context.summary_before(self.catalog, (place, first), request.audience)


def _earlier_texts(request: PartTask) -> list[EarlierText]:
    return [*request.before, *(each for section in request.sections for each in section.earlier)]
