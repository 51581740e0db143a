"""Guessing at the work that the planned steps will give rise to, for an estimate that hides nothing."""

from collections.abc import Sequence
from contextlib import suppress

from storykeeper.errors import Error
from storykeeper.prompt.room import shared_room
from storykeeper.summaries import orders
from storykeeper.summaries.library import merges_itself
from storykeeper.upkeep import participants, recollecting, scanning, summarising
from storykeeper.upkeep.steps import Job, Step, Workbench, costing
from storykeeper.upkeep.summarising import Desk

_MESSAGES_A_SCENE, _TOKENS_A_SUMMARY, _INSTRUCTIONS = 25, 300, 250
_MOST_FOLDED = 7  # summaries in one request, as for a full week


def later_steps(bench: Workbench, planned: Sequence[Step]) -> list[Step]:
    """They are only counted, never run."""
    helper = None
    with suppress(Error):  # the plan reports it
        helper = bench.helper
    if helper is None or not merges_itself(bench.chat):
        return []
    chronicle = bench.material.chronicle
    transcript = chronicle.transcript
    held_up = (
        transcript.within([*scanning.unread(chronicle), *summarising.held_up(bench)]) & transcript.memorable
    )
    scenes = round(int(held_up.sum()) / _MESSAGES_A_SCENE)
    tokens = int(transcript.columns["size"][held_up].sum()) + scenes * _INSTRUCTIONS
    written = (scenes + sum(step.job == "summaries" for step in planned)) * _TOKENS_A_SUMMARY
    # Each round of merging reads about half as much as the one before.
    merged = 2 * max(0, written - shared_room(bench.material).summaries)
    asked = participants.is_needed(bench.chat) and bool(scanning.unread(chronicle))
    costs: dict[Job, tuple[int, int]] = {
        "participants": (scenes * asked, tokens * asked),
        "summaries": (scenes + merged // (4 * _TOKENS_A_SUMMARY), tokens + merged),
    }
    guessed = (_counted(job, helper.model.name, *cost) for job, cost in costs.items())
    return [*guessed, *folds_above(bench, planned), *recollecting.after_recaps(bench)]


def folds_above(bench: Workbench, planned: Sequence[Step]) -> list[Step]:
    """The weeks and merges that are written, or written again, once the planned summaries inside them are."""
    models = {step.span: step.model for step in planned if step.job == "summaries" and step.paid}
    if not models:
        return []
    library = Desk(bench, summarising.scheduled(bench)).library
    due = {each for each in orders.unfinished(library) if (each.record.first, each.record.last) in models}
    insides = (library.inside(fold) for fold in library.own if fold.record.is_upkept)
    return [
        _counted(
            "summaries",
            next(iter(models.values())),
            1,
            min(len(inside), _MOST_FOLDED) * _TOKENS_A_SUMMARY + _INSTRUCTIONS,
        )
        for inside in insides
        if not due.isdisjoint(inside)
    ]


def _counted(job: Job, model: str | None, requests: int, tokens: int) -> Step:
    return Step(job, "", lambda _: None, model, True, costing(requests, tokens))
