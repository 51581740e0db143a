"""Guessing at the work that the planned steps will give rise to, for an estimate that hides nothing."""

from collections.abc import Sequence

from storykeeper.jobs import Job, JobContext, Step, costing
from storykeeper.models.helper import Helper
from storykeeper.scenes import participants
from storykeeper.story.ranges import Range, merged, overlap
from storykeeper.summaries import stretches, tasks
from storykeeper.summaries.catalog import merges_itself
from storykeeper.summaries.job import SummaryPlanner, scheduled
from storykeeper.summaries.merging import FAN_IN
from storykeeper.summaries.writing import INSTRUCTION_TOKENS, USUAL_CONTEXT

_MESSAGES_A_SCENE, _TOKENS_A_SCENE, _TOKENS_A_SUMMARY = 25, 1_100, 200
_STATE_INSTRUCTION = 600  # tokens
_MOST_FOLDED = 7  # summaries in one request, as for a full week


def later_steps(context: JobContext, planned: Sequence[Step]) -> list[Step]:
    """Return the recaps, weeks and merges that would follow these steps. They are counted, never run."""
    if not merges_itself(context.chat) or (helper := context.helper) is None:
        return []
    chronicle = context.loaded.chronicle
    transcript = chronicle.transcript

    def tokens_in(spans: Sequence[Range]) -> int:
        return int(transcript.columns["size"][transcript.within(spans) & transcript.memorable].sum())

    unread = merged(step.span for step in planned if step.job == "scenes")
    uncut = [*unread, *(scene for scene in chronicle.scenes for span in unread if overlap(scene, span))]
    # Scenes of prose have few messages, and those of short lines have few tokens.
    count = int((transcript.within(uncut) & transcript.memorable).sum())
    found = round(max(count / _MESSAGES_A_SCENE, tokens_in(uncut) / _TOKENS_A_SCENE))
    waiting = [step.span for step in planned if step.job == "participants"]
    most = stretches.full(stretches.most_tokens(helper))
    recaps = max(found, tokens_in(uncut) // most) + sum(1 + tokens_in([each]) // most for each in waiting)
    tokens = tokens_in([*uncut, *waiting])
    tokens += min(tokens, recaps * USUAL_CONTEXT) + recaps * (INSTRUCTION_TOKENS + _STATE_INSTRUCTION)
    stored = {*chronicle.recaps, *(each.span for each in chronicle.summaries)}
    new = found + sum(
        step.job in ("participants", "summaries") and step.span not in stored for step in planned
    )
    # State will take much of the summaries' share. Each merge makes one of a full group.
    share = context.share_room(context.loaded).most_summaries // 2
    merges = max(0, new - share // _TOKENS_A_SUMMARY) // (FAN_IN - 1)
    checks = found, tokens_in(uncut) + found * INSTRUCTION_TOKENS
    costs: dict[Job, tuple[int, int]] = {
        "participants": checks if participants.is_needed(context.chat) else (0, 0),
        "summaries": (recaps + merges, tokens + merges * (FAN_IN * _TOKENS_A_SUMMARY + INSTRUCTION_TOKENS)),
    }
    guessed = (_counted(job, helper.model.name, *cost) for job, cost in costs.items())
    return [*guessed, *_folds_above(context, planned, helper)]


def _folds_above(context: JobContext, planned: Sequence[Step], helper: Helper) -> list[Step]:
    """The weeks and merges that are written, or written again, once the planned summaries inside them are."""
    spans = {step.span for step in planned if step.job in ("participants", "summaries") and step.paid}
    if not spans:
        return []
    catalog = SummaryPlanner(context, scheduled(context)).catalog
    due = {each for each in tasks.unfinished(catalog) if each.record.span in spans}
    insides = (catalog.inside(fold) for fold in catalog.own if fold.record.is_upkept)
    sizes = (min(len(each), _MOST_FOLDED) * _TOKENS_A_SUMMARY for each in insides if not due.isdisjoint(each))
    return [_counted("summaries", helper.model.name, 1, size + INSTRUCTION_TOKENS) for size in sizes]


def _counted(job: Job, model: str | None, requests: int, tokens: int) -> Step:
    return Step(job, "", lambda _: None, model, True, costing(requests, tokens))
