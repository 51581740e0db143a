"""Summaries that the user asks to have written: of a range, of others, again, or for history that was missed."""

from collections.abc import Collection, Sequence
from dataclasses import replace
from itertools import compress

import numpy as np

from storykeeper.errors import InvalidInput
from storykeeper.jobs import JobContext, Step
from storykeeper.story.choices import SceneChoice, overruled
from storykeeper.story.chronicle import Chronicle
from storykeeper.story.ids import new_id
from storykeeper.story.summaries import SummaryRecord, blank
from storykeeper.story.visibility import Reader
from storykeeper.summaries import editing, merging, schedule
from storykeeper.summaries.catalog import Placed, SummaryCatalog
from storykeeper.summaries.job import SummaryPlanner

_DAYS_A_BACKFILL = 14


def entry(chronicle: Chronicle, first: int | None, last: int | None, newest: int | None) -> SummaryRecord:
    """Return a blank entry for a range, for the newest so many messages, or else for all so far."""
    numbers = chronicle.transcript.numbers
    latest = int(numbers[-1]) if len(numbers) else 0
    if newest is not None:
        if newest < 1 or first is not None or last is not None:
            raise InvalidInput("Give a range, or a count of newest messages from 1 up, but not both.")
        first = int(numbers[-newest:][0]) if latest else None
    span = min(1, latest) if first is None else first, latest if last is None else last
    if not min(1, latest) <= span[0] <= span[1] <= latest:
        raise InvalidInput(f"Give a range within messages 1 to {latest}, the lower number first.")
    return blank("entry", *span)


def combination(catalog: SummaryCatalog, ids: editing.Ids) -> SummaryRecord:
    """Return a blank entry that folds these summaries and any between them."""
    if len(chosen := editing.find(catalog, ids)) < 2:
        raise InvalidInput("Choose two summaries or more to combine.")
    merge = merging.merge_of(catalog, chosen)
    return blank("entry", *merge.span, since=merge.since, until=merge.until, level=merge.level)


def with_free_id(chronicle: Chronicle, wanted: SummaryRecord) -> SummaryRecord:
    """Keep a summary's usual id if it is free, since that lets a run that was cut short find its drafts."""
    return (
        replace(wanted, id=new_id()) if any(each.id == wanted.id for each in chronicle.summaries) else wanted
    )


def is_written(chronicle: Chronicle, wanted: SummaryRecord) -> bool:
    """Whether a summary that was asked for now has text."""
    return any(each.id == wanted.id and each.parts for each in chronicle.summaries)


def writing(context: JobContext, wanted: SummaryRecord) -> list[Step]:
    """Return the steps that write one summary."""
    planner = SummaryPlanner(context, [wanted])
    return planner.steps(each for each in planner.catalog.own if each.record is wanted)


def upgradable(catalog: SummaryCatalog) -> list[Placed]:
    """Return the generated summaries that were made with no model."""
    upkept = (each for each in catalog.own if each.record.is_upkept)
    return [each for each in upkept if any(part.model is None for part in each.record.parts)]


def to_rewrite(context: JobContext, ids: editing.Ids | None) -> list[Placed]:
    """Return the summaries with these ids, or with none those that a helper would improve."""
    if ids is None and not context.helper:
        raise InvalidInput("This chat has no helper model to write them with. Set one first.")
    return upgradable(context.loaded.catalog) if ids is None else editing.find(context.loaded.catalog, ids)


def as_if_marked(catalog: SummaryCatalog, chosen: Sequence[Placed]) -> Chronicle:
    """Return the chat as it would be with these marked for rewriting, for an estimate."""
    chronicle, stored = catalog.story[-1], catalog.story[-1].summaries
    changes = [change for each in chosen for change in editing.mark_for_rewriting(catalog, each)]
    records = {each.id: each for each in (*stored, *changes) if isinstance(each, SummaryRecord)}
    choices = overruled(stored.choices, [each for each in changes if isinstance(each, SceneChoice)])
    marked = replace(stored, records=list(records.values()), choices=choices)
    return Chronicle(chronicle.transcript, chronicle.ends, marked)


def missed(chronicle: Chronicle) -> list[SummaryRecord]:
    """Return the blank days or entries of a chat with no scenes, oldest first."""
    chat = chronicle.chat
    if chat.has_scenes:
        return []
    planned = schedule.days(chronicle) if chat.has_days else schedule.entries(chronicle)
    # Nothing is ever written of what no character remembers.
    known = np.logical_or.reduce([chronicle.remembered_by(Reader((m.id,))) for m in chat.characters])
    return list(compress(planned, chronicle.transcript.totals(known, [each.span for each in planned])))


def to_backfill(chronicle: Chronicle) -> set[str]:
    """Return the ids of what one backfill writes: the newest missed days, or every missed entry."""
    planned = missed(chronicle)
    return {each.id for each in (planned[-_DAYS_A_BACKFILL:] if chronicle.chat.has_days else planned)}


def backfilling(context: JobContext, ids: Collection[str]) -> list[Step]:
    """Return the steps that are left of a backfill, with the weeks above its days."""
    planned = missed(context.loaded.chronicle)
    weeks = schedule.weeks(context.loaded.chronicle, planned) if context.chat.has_days else []
    planner = SummaryPlanner(context, [*planned, *weeks])
    return planner.steps(
        each for each in planner.catalog.own if each.record.id in ids or each.record in weeks
    )
