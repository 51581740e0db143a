"""`chat.summaries`: entries, days, weeks and merges."""

from dataclasses import dataclass, replace
from functools import partial

from storykeeper.api import upkeep
from storykeeper.engine import Engine
from storykeeper.errors import InvalidInput
from storykeeper.jobs import JobContext, Step
from storykeeper.models.embeddings import OnProgress
from storykeeper.story.chronicle import Chronicle
from storykeeper.story.ids import new_id
from storykeeper.story.summaries import SummaryKind, SummaryRecord
from storykeeper.story.visibility import USER
from storykeeper.summaries import editing, requests
from storykeeper.summaries.catalog import SummaryCatalog
from storykeeper.summaries.editing import Ids
from storykeeper.summaries.listing import Summary, SummaryListing
from storykeeper.summaries.sending import left_to_summaries
from storykeeper.upkeep import plan
from storykeeper.upkeep.plan import Estimate


@dataclass(frozen=True, slots=True)
class Missing:
    """A day or a run of messages that has no summary."""

    first: int
    """The number of its first message."""
    last: int
    """The number of its last message."""
    day: str
    """Its date, in a conversation."""
    messages: int
    """How many messages a summary would draw on."""


@dataclass(frozen=True, slots=True)
class Summaries:
    """A chat's summaries. Each is named by its id."""

    _engine: Engine
    _chat_id: str

    def all(
        self, kind: SummaryKind | None = None, *, disabled: bool = True, reader: str | None = None
    ) -> list[Summary]:
        """List merges, weeks, days and entries, each in story order, and last what they cover. Recaps, if asked.

        With a `reader`, each holds only what that character may read, and those with nothing are left out.
        """
        listing = SummaryListing(self._catalog())
        every = listing.all(kind, disabled=disabled)
        return every if reader is None else listing.as_read_by(reader, every)

    def get(self, summary_id: str) -> Summary:
        """Return one summary."""
        catalog = self._catalog()
        return SummaryListing(catalog).summary(editing.find(catalog, summary_id)[0])

    def add(
        self,
        text: str,
        first: int | None = None,
        last: int | None = None,
        *,
        newest: int | None = None,
        title: str = "",
    ) -> Summary:
        """Type an entry for a range, for the newest so many messages, or else for all so far."""
        catalog = self._catalog()
        entry = replace(requests.entry(catalog.story[-1], first, last, newest), id=new_id())
        write = partial(editing.write, text=text, title=title)
        with self._engine.changing(self._chat_id) as (db, _):
            editing.apply(db, catalog, [catalog.place(entry, catalog.here)], write)
        return self.get(entry.id)

    def generate(
        self, first: int | None = None, last: int | None = None, *, newest: int | None = None, title: str = ""
    ) -> Summary:
        """Have an entry written, by the helper if there is one."""
        return self._write(requests.entry(self._chronicle(), first, last, newest), title)

    def generate_estimate(
        self, first: int | None = None, last: int | None = None, *, newest: int | None = None
    ) -> list[Estimate]:
        """Estimate `generate`, calling no model."""
        entry = requests.entry(self._chronicle(), first, last, newest)
        return plan.estimates(requests.writing(self._context(), entry))

    def combine(self, ids: Ids, *, title: str = "") -> Summary:
        """Have one entry written from these and any between them. They stay, shown as covered."""
        return self._write(requests.combination(self._catalog(), ids), title)

    def combine_estimate(self, ids: Ids) -> list[Estimate]:
        """Estimate `combine`, calling no model."""
        return plan.estimates(requests.writing(self._context(), requests.combination(self._catalog(), ids)))

    def edit(self, summary_id: str, text: str | None = None, *, title: str | None = None) -> Summary:
        """Change a summary's text or title. Once its text is edited it is yours, and upkeep never rewrites it."""
        self._change(summary_id, partial(editing.write, text=text, title=title))
        return self.get(summary_id)

    def enable(self, ids: Ids | None = None, enabled: bool = True) -> None:
        """Switch some summaries on or off, or all that `all` lists. What a disabled merge covered comes back."""
        chosen = [each.id for each in self.all()] if ids is None else ids
        self._change(chosen, partial(editing.enable, enabled=enabled))

    def approve(self, ids: Ids | None = None) -> None:
        """Accept summaries that wait for approval or review, as they are. With no ids, all of them.

        Recollections that wait for approval go with their scene's recap.
        """
        catalog = self._catalog()
        with self._engine.changing(self._chat_id) as (db, _):
            editing.approve(db, catalog, ids)

    def delete(self, ids: Ids) -> None:
        """Erase summaries, and what was made from them. Upkeep does not write them again."""
        self._change(ids, editing.delete, erasing=True)

    def rewrite(self, ids: Ids | None = None, progress: OnProgress | None = None) -> None:
        """Have generated summaries written again. With no ids, those that were made with no model."""
        chosen = requests.to_rewrite(self._context(), ids)
        self._change([each.record.id for each in chosen], editing.mark_for_rewriting)
        upkeep.run(self._engine, self._chat_id, plan.rewriting, progress)

    def rewrite_estimate(self, ids: Ids | None = None) -> list[Estimate]:
        """Estimate `rewrite`, calling no model."""
        context = self._context()
        marked = requests.as_if_marked(context.loaded.catalog, requests.to_rewrite(context, ids))
        context = context.supposing(marked)
        return plan.forecast(context, plan.rewriting(context))

    def upgradable(self) -> list[Summary]:
        """List the summaries and recaps that were made with no model, which `rewrite` would hand to the helper."""
        catalog = self._catalog()
        return list(map(SummaryListing(catalog).summary, requests.upgradable(catalog)))

    def missing(self) -> list[Missing]:
        """List the days or runs of messages that `backfill` would summarise, oldest first."""
        chronicle = self._chronicle()
        transcript, missed = chronicle.transcript, requests.missed(chronicle)
        counts = transcript.totals(transcript.memorable, [each.span for each in missed]).tolist()
        return [Missing(*each.span, each.day, count) for each, count in zip(missed, counts, strict=True)]

    def uncovered(self) -> int:
        """Count the messages that no summary in use covers."""
        return SummaryListing(self._catalog()).uncovered()

    def collapsed(self) -> list[int]:
        """List the numbers of the messages that summaries stand in for, which a transcript can fold away."""
        catalog = self._catalog()
        return list(map(int, catalog.story[-1].transcript.numbers[left_to_summaries(catalog, USER)]))

    def backfill_estimate(self) -> list[Estimate]:
        """Estimate `backfill`, calling no model."""
        context = self._context()
        return plan.forecast(context, requests.backfilling(context, requests.to_backfill(self._chronicle())))

    def backfill(self, progress: OnProgress | None = None) -> None:
        """Summarise what was missed: the newest 14 days of a conversation, or all of a story with no scenes."""
        steps = partial(requests.backfilling, ids=requests.to_backfill(self._chronicle()))
        upkeep.run(self._engine, self._chat_id, steps, progress)

    def _catalog(self) -> SummaryCatalog:
        return self._engine.load_story(self._chat_id).catalog

    def _chronicle(self) -> Chronicle:
        return self._engine.load_story(self._chat_id).chronicle

    def _context(self) -> JobContext:
        return self._engine.runner.context(self._chat_id)

    def _write(self, wanted: SummaryRecord, title: str) -> Summary:
        wanted = requests.with_free_id(self._chronicle(), editing.titled(wanted, title))

        def steps(context: JobContext) -> list[Step]:
            is_written = requests.is_written(context.loaded.chronicle, wanted)
            return [] if is_written else requests.writing(context, wanted)

        upkeep.run(self._engine, self._chat_id, steps, None)
        if not requests.is_written(self._chronicle(), wanted):
            raise InvalidInput(
                "Nothing was written: no character knows enough of it, it awaits approval, or work was paused."
            )
        return self.get(wanted.id)

    def _change(self, ids: Ids, edit: editing.Edit, *, erasing: bool = False) -> None:
        catalog = self._catalog()
        with self._engine.changing(self._chat_id, erasing=erasing) as (db, _):
            editing.apply(db, catalog, editing.find(catalog, ids), edit)
