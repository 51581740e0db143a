"""`chat.summaries`: entries, days, weeks and merges."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass, replace
from itertools import compress

import numpy as np

from storykeeper.api import upkeep
from storykeeper.api.listing import Listing, Summary
from storykeeper.engine import Engine
from storykeeper.errors import InvalidInput, NotFound
from storykeeper.jobs import JobContext, Step
from storykeeper.models.embeddings import OnProgress
from storykeeper.store import summaries
from storykeeper.story.ids import new_id
from storykeeper.story.ranges import Range
from storykeeper.story.summaries import SummaryKind, SummaryRecord, blank
from storykeeper.story.text import clean_name
from storykeeper.story.visibility import USER, Reader
from storykeeper.summaries import authoring, merging, schedule
from storykeeper.summaries.catalog import Placed, SummaryCatalog
from storykeeper.summaries.job import SummaryPlanner
from storykeeper.summaries.sending import left_to_summaries
from storykeeper.upkeep import requested
from storykeeper.upkeep.forecast import forecast
from storykeeper.upkeep.plan import Estimate, estimates

Ids = str | Iterable[str]

_DAYS_A_BACKFILL = 14
_LISTED = ("merge", "week", "day", "entry", "recap")


@dataclass(frozen=True, slots=True)
class Missing:
    first: int
    last: int
    day: str
    messages: int


@dataclass(frozen=True, slots=True)
class Summaries:
    _engine: Engine
    _chat_id: str

    def all(self, kind: SummaryKind | None = None, *, disabled: bool = True) -> list[Summary]:
        """Merges, weeks, days and entries, each in story order, and last what they cover. Recaps, if asked."""
        catalog = self._library()
        wanted = (
            each
            for each in catalog.own
            if each.record.kind == kind or (kind is None and each.record.kind != "recap")
            if not each.record.deleted
            and (each.record.parts or not each.record.level)
            and (disabled or each.record.enabled)
        )
        listing = Listing(catalog)
        return sorted(
            map(listing.summary, wanted), key=lambda each: (each.state == "covered", _LISTED.index(each.kind))
        )

    def get(self, summary_id: str) -> Summary:
        catalog = self._library()
        return Listing(catalog).summary(find(catalog, summary_id))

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
        chronicle = self._library().story[-1]
        entry = replace(blank("entry", *self._range(first, last, newest)), id=new_id(), title=_title(title))
        with self._engine.changing(self._chat_id) as (db, chat):
            summaries.put(db, chat.id, authoring.written_by_hand(entry, text, chronicle))
        return self.get(entry.id)

    def generate(
        self, first: int | None = None, last: int | None = None, *, newest: int | None = None, title: str = ""
    ) -> Summary:
        """Have an entry written, by the helper if there is one."""
        return self._write(replace(blank("entry", *self._range(first, last, newest)), title=_title(title)))

    def generate_estimate(
        self, first: int | None = None, last: int | None = None, *, newest: int | None = None
    ) -> list[Estimate]:
        return estimates(
            requested.writing(self._context(), blank("entry", *self._range(first, last, newest)))
        )

    def combine(self, ids: Ids, *, title: str = "") -> Summary:
        """Have one entry written from these and any between them. They stay, shown as covered."""
        return self._write(replace(_combination(self._library(), ids), title=_title(title)))

    def combine_estimate(self, ids: Ids) -> list[Estimate]:
        return estimates(requested.writing(self._context(), _combination(self._library(), ids)))

    def edit(self, summary_id: str, text: str | None = None, *, title: str | None = None) -> Summary:
        """Once its text is edited, a summary is yours: upkeep never rewrites it."""

        def edited(catalog: SummaryCatalog, placed: Placed) -> SummaryRecord:
            record = placed.record if title is None else replace(placed.record, title=_title(title))
            return record if text is None else by_hand(catalog, placed, record, text)

        return self.get(self._change(summary_id, edited)[0])

    def enable(self, ids: Ids | None = None, enabled: bool = True) -> None:
        """Switch some summaries on or off, or all that `all` lists. What a disabled merge covered comes back."""
        self._change(
            [each.id for each in self.all()] if ids is None else ids,
            lambda _, each: replace(each.record, enabled=enabled),
        )

    def approve(self, ids: Ids | None = None) -> None:
        """Accept summaries that wait for approval or review, as they are. With no ids, all of them.

        Recollections that wait for approval go with their scene's recap.
        """
        catalog = self._library()
        waiting = authoring.needs_review(catalog) | {each for each in catalog.own if not each.record.approved}

        def approved(catalog: SummaryCatalog, placed: Placed) -> SummaryRecord:
            authored = placed.record.authored
            return (
                by_hand(catalog, placed, placed.record, authored.text)
                if authored
                else replace(placed.record, approved=True)
            )

        done = self._change([each.record.id for each in waiting] if ids is None else ids, approved)
        scenes = {
            (p.record.first, p.record.last)
            for p in catalog.own
            if p.record.id in done and p.record.kind == "recap"
        }
        with self._engine.changing(self._chat_id) as (db, chat):
            recollections = (
                each for each in summaries.load(db, chat.id) if each.character and not each.approved
            )
            chosen = (each for each in recollections if ids is None or (each.first, each.last) in scenes)
            summaries.put(db, chat.id, *(replace(each, approved=True) for each in chosen))

    def delete(self, ids: Ids) -> None:
        """Erase summaries, and what was made from them. Upkeep does not write them again."""
        self._change(
            ids,
            lambda _, each: replace(each.record, parts=(), authored=None, title="", deleted=True),
            erasing=True,
        )

    def rewrite(self, ids: Ids | None = None, progress: OnProgress | None = None) -> None:
        """Have generated summaries written again. With no ids, those that were made with no model."""
        self._change(self._to_rewrite(ids), lambda _, each: requested.to_be_rewritten(each.record))
        self._run(lambda: requested.rewriting(self._context()), progress)

    def rewrite_estimate(self, ids: Ids | None = None) -> list[Estimate]:
        context = self._context()
        chosen = {each.record.id for each in _find_all(context.loaded.catalog, self._to_rewrite(ids))}
        chronicle = context.loaded.chronicle
        marked = [
            requested.to_be_rewritten(each) if each.id in chosen else each for each in chronicle.summaries
        ]
        context = context.supposing(replace(chronicle, summaries=marked))
        return forecast(context, requested.rewriting(context))

    def upgradable(self) -> list[Summary]:
        """The summaries and recaps that were made with no model, and that `rewrite` would hand to the helper."""
        catalog = self._library()
        listing = Listing(catalog)
        return [
            listing.summary(each)
            for each in catalog.own
            if each.record.is_upkept and any(part.model is None for part in each.record.parts)
        ]

    def missing(self) -> list[Missing]:
        """The days or runs of messages that `backfill` would summarise, oldest first."""
        transcript, planned = self._library().story[-1].transcript, self._missed()
        counts = transcript.totals(
            transcript.memorable, [(each.first, each.last) for each in planned]
        ).tolist()
        return [
            Missing(each.first, each.last, each.day, count)
            for each, count in zip(planned, counts, strict=True)
        ]

    def uncovered(self) -> int:
        """How many messages no summary in use covers."""
        catalog = self._library()
        chronicle, sound = catalog.story[-1], catalog.readable_by(USER)
        covering = [
            (each.record.first * (not each.record.since), each.record.last)
            for each in catalog.own
            if each.record.approved and not each.record.until
            if (pieces := catalog.pieces[each]) and all(piece.part.key in sound for piece in pieces)
        ]
        return int((chronicle.transcript.memorable & ~chronicle.transcript.within(covering)).sum())

    def collapsed(self) -> list[int]:
        """The numbers of the messages that summaries stand in for, which a transcript can fold away."""
        catalog = self._library()
        return [
            message.number
            for message in catalog.story[-1].transcript.picked(left_to_summaries(catalog, USER))
        ]

    def backfill_estimate(self) -> list[Estimate]:
        return forecast(self._context(), self._backfilling()())

    def backfill(self, progress: OnProgress | None = None) -> None:
        """Summarise what was missed: the newest 14 days of a conversation, or all of a story with no scenes."""
        self._run(self._backfilling(), progress)

    def _library(self) -> SummaryCatalog:
        return self._engine.load_story(self._chat_id).catalog

    def _context(self) -> JobContext:
        return self._engine.runner.context(self._chat_id)

    def _to_rewrite(self, ids: Ids | None) -> Ids:
        if ids is None and not self._context().helper:
            raise InvalidInput("This chat has no helper model to write them with. Set one first.")
        return [each.id for each in self.upgradable()] if ids is None else ids

    def _range(self, first: int | None, last: int | None, newest: int | None) -> Range:
        numbers = self._library().story[-1].transcript.numbers
        latest = int(numbers[-1]) if len(numbers) else 0
        if newest is not None:
            if newest < 1 or first is not None or last is not None:
                raise InvalidInput("Give a range, or a count of newest messages from 1 up, but not both.")
            first = int(numbers[-newest:][0]) if latest else None
        span = min(1, latest) if first is None else first, latest if last is None else last
        if not min(1, latest) <= span[0] <= span[1] <= latest:
            raise InvalidInput(f"Give a range within messages 1 to {latest}, the lower number first.")
        return span

    def _missed(self) -> list[SummaryRecord]:
        chronicle = self._library().story[-1]
        if chronicle.chat.has_scenes:
            return []
        planned = (schedule.days if chronicle.chat.mode == "conversation" else schedule.entries)(chronicle)
        # Nothing is ever written of what no character remembers.
        known = np.logical_or.reduce(
            [chronicle.remembered_by(Reader((m.id,))) for m in chronicle.chat.characters]
        )
        counts = chronicle.transcript.totals(known, [(each.first, each.last) for each in planned])
        return list(compress(planned, counts))

    def _backfilling(self) -> Callable[[], list[Step]]:
        is_conversation = self._engine.info(self._chat_id).mode == "conversation"
        chosen = {each.id for each in self._missed()[-_DAYS_A_BACKFILL * is_conversation :]}

        def steps() -> list[Step]:
            context, missed = self._context(), self._missed()
            weeks = schedule.weeks(context.loaded.chronicle, missed) if is_conversation else []
            planner = SummaryPlanner(context, [*missed, *weeks])
            return planner.steps(
                each for each in planner.catalog.own if each.record.id in chosen or each.record in weeks
            )

        return steps

    def _write(self, wanted: SummaryRecord) -> Summary:
        # The usual id lets a run that was cut short find its drafts.
        if any(each.id == wanted.id for each in self._library().story[-1].summaries):
            wanted = replace(wanted, id=new_id())

        def is_written() -> bool:
            return any(each.id == wanted.id and each.parts for each in self._library().story[-1].summaries)

        self._run(lambda: [] if is_written() else requested.writing(self._context(), wanted), None)
        if not is_written():
            raise InvalidInput(
                "Nothing was written: no character knows enough of it, it awaits approval, or work was paused."
            )
        return self.get(wanted.id)

    def _run(self, steps: Callable[[], list[Step]], progress: OnProgress | None) -> None:
        if errors := upkeep.work_on(self._engine, self._chat_id, steps, progress):
            raise errors[0]

    def _change(
        self, ids: Ids, change: Callable[[SummaryCatalog, Placed], SummaryRecord], *, erasing: bool = False
    ) -> list[str]:
        catalog = self._library()
        chosen = _find_all(catalog, ids)
        with self._engine.changing(self._chat_id, erasing=erasing) as (db, chat):
            # Upkeep or another process may have written since the library was read.
            fresh = [
                replace(each, record=summaries.one(db, chat.id, each.record.id) or each.record)
                for each in chosen
            ]
            summaries.put(db, chat.id, *(change(catalog, each) for each in fresh))
        return [each.record.id for each in chosen]


def _combination(catalog: SummaryCatalog, ids: Ids) -> SummaryRecord:
    if len(chosen := _find_all(catalog, ids)) < 2:
        raise InvalidInput("Choose two summaries or more to combine.")
    merge = merging.merge_of(catalog, chosen)
    return blank("entry", merge.first, merge.last, since=merge.since, until=merge.until, level=merge.level)


def by_hand(catalog: SummaryCatalog, placed: Placed, record: SummaryRecord, text: str) -> SummaryRecord:
    if placed.start[0] != placed.end[0]:
        raise InvalidInput(
            "That merge spans several chats. Disable it, and edit the summaries that it covers."
        )
    if not record.enabled and record.kind != "entry":
        raise InvalidInput("Enable it first, so that what is private in it shows as such.")
    return authoring.written_by_hand(record, text, catalog.story[placed.end[0]])


def find(catalog: SummaryCatalog, summary_id: str) -> Placed:
    fits = [each for each in catalog.own if len(summary_id) >= 4 and each.record.id.startswith(summary_id)]
    if len(fits) != 1:
        raise NotFound(f"This chat has no summary {summary_id}.")
    return fits[0]


def _find_all(catalog: SummaryCatalog, ids: Ids) -> list[Placed]:
    by_id = {each.record.id: each for each in catalog.own}
    wanted = [ids] if isinstance(ids, str) else ids
    return list(dict.fromkeys(by_id.get(each) or find(catalog, each) for each in wanted))


def _title(title: str) -> str:
    return clean_name(title) if title.strip() else ""
