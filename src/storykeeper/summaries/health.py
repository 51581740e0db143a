"""What is wrong with a chat's summaries."""

from collections.abc import Iterator, Sequence
from itertools import pairwise

from storykeeper.jobs import JobContext, Problem, ProblemKind
from storykeeper.story.ranges import Range
from storykeeper.summaries import authoring, completeness, job
from storykeeper.summaries.catalog import Placed, SummaryCatalog, merges_itself
from storykeeper.summaries.job import SummaryPlanner


def problems(context: JobContext) -> Iterator[Problem]:
    """Yield the summaries that are missing, stale, waiting for the user or too many."""
    planner = SummaryPlanner(context, job.scheduled(context))
    catalog = planner.catalog
    unfinished, changed = completeness.unfinished(catalog), authoring.needs_review(catalog)
    numbers = {scene: number for number, scene in enumerate(catalog.story[-1].scenes, 1)}
    review = "to be reviewed: the messages behind the text, their scenes or who knows them have changed"
    found: list[tuple[ProblemKind, str, list[Placed]]] = [
        ("gap", "not written yet", [each for each in unfinished if not each.record.parts]),
        ("stale", "out of date", [each for each in unfinished if each.record.parts]),
        ("review", review, [each for each in catalog.own if each in changed]),
        (
            "review",
            "waiting for approval",
            [p for p in catalog.own if p.record.is_upkept and not p.record.approved],
        ),
    ]
    for kind, state, own in found:
        if own:
            scenes = tuple(numbers[each.record.span] for each in own if each.record.is_recap)
            fixable, ids = kind != "review", tuple(each.record.id for each in own)
            passing = fixable and not any(map(planner.waits_to_be_asked, own))
            yield Problem(kind, f"{_counted(own)} {state}.", fixable, scenes, ids, passing)
    yield from _of_predecessors(context)
    if catalog.placed and planner.fullest_load()[0] > planner.room.most_summaries:
        yield _crowding(context)


def sound_scenes(catalog: SummaryCatalog) -> set[Range]:
    """Return the scenes whose recap lacks nothing."""
    unfinished = set(completeness.unfinished(catalog))
    return {scene for scene, recap in catalog.recaps.items() if recap not in unfinished}


def _of_predecessors(context: JobContext) -> Iterator[Problem]:
    """A sequel does without an earlier chat's spoilt summaries, and never writes to that chat itself."""
    for earlier, sequel in pairwise(each.chat for each in context.loaded.catalog.story):
        unfinished = completeness.unfinished(context.gather(earlier.id).catalog)
        if stale := [each for each in unfinished if each.record.last <= sequel.predecessor_end]:
            where = f"in the earlier chat “{earlier.title}” ({earlier.id})"
            yield Problem("stale", f"{_counted(stale)} out of date {where}. Run prepare there.", False)


def _crowding(context: JobContext) -> Problem:
    full = "Summaries fill their share of memory"
    if merges_itself(context.chat) and (steps := job.due(context)):
        passing = not all(step.on_request for step in steps)
        return Problem("crowded", f"{full}, and are due to be merged.", True, passing=passing)
    return Problem("crowded", f"{full} and cannot be merged. Raise memory_budget, or disable some.", False)


def _counted(summaries: Sequence[Placed]) -> str:
    one, many = ("recap", "recaps") if all(p.record.is_recap for p in summaries) else ("summary", "summaries")
    return f"1 {one} is" if len(summaries) == 1 else f"{len(summaries):,} {many} are"
