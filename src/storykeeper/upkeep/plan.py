"""The plan: what should exist, less what validly does. Every kind of upkeep is a use of it."""

from collections import Counter
from collections.abc import Callable, Collection, Iterable, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import cache, partial

from storykeeper.errors import Error
from storykeeper.facts import job as corrections
from storykeeper.history import reindexing
from storykeeper.jobs import Job, JobContext, Problem, Step, costing
from storykeeper.recall import job as embedding
from storykeeper.recollections import job as recollections
from storykeeper.recollections.asking import RecollectionRequests
from storykeeper.scenes import ends, participants
from storykeeper.scenes import forecast as scene_forecast
from storykeeper.scenes import health as scene_health
from storykeeper.state import job as state
from storykeeper.state import linking
from storykeeper.state.asking import StateRequests
from storykeeper.story.ranges import Range, overlap
from storykeeper.summaries import assigning
from storykeeper.summaries import forecast as summary_forecast
from storykeeper.summaries import health as summary_health
from storykeeper.summaries import job as summaries


@dataclass(frozen=True, slots=True)
class JobRules:
    """All that upkeep knows of one job."""

    stage: str
    """What progress calls it."""
    due: Callable[[JobContext], list[Step]]
    problems: Callable[[JobContext], Iterable[Problem]] = lambda context: ()
    later_steps: Callable[[JobContext, Sequence[Step]], list[Step]] = lambda context, planned: []
    """A guess at what will be due once the planned steps have run, for an estimate."""
    follows_rescan: bool = False
    most_unasked: int | None = None
    """How many of its steps one change to a chat lets the background run."""


# In order: a correction matters to the very next reply, and a recap needs its scene and its audience.
JOBS: dict[Job, JobRules] = {
    "corrections": JobRules("Reading corrections", corrections.due),
    "scenes": JobRules(
        "Finding scenes",
        lambda context: [*ends.due_before_the_sequel(context), *ends.due(context)],
        scene_health.problems,
        follows_rescan=True,
    ),
    "participants": JobRules(
        "Finding who was there", participants.due, later_steps=scene_forecast.later_steps, follows_rescan=True
    ),
    "audiences": JobRules("Assigning imported memory", assigning.due, assigning.problems),
    "summaries": JobRules(
        "Summarising",
        summaries.due,
        summary_health.problems,
        summary_forecast.later_steps,
        follows_rescan=True,
    ),
    "state": JobRules(
        "Noting what is true now", state.due, state.problems, linking.later_steps, follows_rescan=True
    ),
    "embedding": JobRules(
        "Embedding",
        lambda context: (
            reindexing.due(context)
            or [*corrections.due_by_meaning(context), *state.vectors_due(context), *embedding.due(context)]
        ),
    ),
    "recollections": JobRules(
        "Writing recollections",
        recollections.due,
        recollections.problems,
        recollections.later_steps,
        follows_rescan=True,
        most_unasked=3,
    ),
}
# Those that have their text written in a summary's request.
SECTION_SOURCES = (StateRequests, RecollectionRequests)


@dataclass(frozen=True, slots=True)
class Estimate:
    """What one job would ask of one model."""

    job: Job
    """The kind of work."""
    model: str | None
    """The model's name, or None if the work needs no model."""
    paid: bool
    """Whether its requests may cost money."""
    requests: int
    """How many requests or steps it would take."""
    tokens: int
    """About how many tokens those requests would hold."""
    guessed: bool = False
    """Whether some of it depends on scenes or summaries that do not exist yet. Such a guess is meant to be high."""


def plan(context: JobContext, jobs: Collection[Job] = JOBS) -> list[Step]:
    """Return the steps that are due, job by job."""
    steps = []
    for job in jobs:
        try:
            steps += JOBS[job].due(context)
        except Error as error:  # a missing key, say. As a step, it is reported and retried like any failure
            steps.append(Step(job, f"{job} cannot start", partial(_fail, error), cost=costing(0, 0)))
    return steps


def _fail(error: Error, _: object) -> None:
    raise Error(str(error))


def rewriting(context: JobContext) -> list[Step]:
    """Return the steps that write the summaries that are marked to be written again."""
    again = {each.span for each in context.loaded.chronicle.summaries if each.redo}
    due = plan(context, ["participants", "summaries"])
    return [step for step in due if not step.on_request or step.span in again]


def rescanning(context: JobContext, span: Range) -> list[Step]:
    """Return the steps that cut a range into scenes and write what those need."""
    due = plan(context, [name for name, job in JOBS.items() if job.follows_rescan])
    return [step for step in due if overlap(step.span, span)]


def forecast(context: JobContext, planned: Sequence[Step]) -> list[Estimate]:
    """Estimate some steps together with the work that they will give rise to."""
    planned, later = [replace(step, cost=cache(step.cost)) for step in planned], list[Step]()
    for job in JOBS.values():
        with suppress(Error):  # the plan reports it
            later += (replace(each, cost=cache(each.cost)) for each in job.later_steps(context, planned))
    guessed = {(step.job, step.model) for step in later if step.cost()[0]}
    return [
        replace(each, guessed=(each.job, each.model) in guessed) for each in estimates([*planned, *later])
    ]


def estimates(steps: Iterable[Step]) -> list[Estimate]:
    """Add up what some steps cost, by job and model."""
    requests, tokens = Counter[tuple[Job, str | None, bool]](), Counter[tuple[Job, str | None, bool]]()
    for step in steps:
        cost = step.cost()
        requests[step.job, step.model, step.paid] += cost[0]
        tokens[step.job, step.model, step.paid] += cost[1]
    return [Estimate(*kind, count, tokens[kind]) for kind, count in requests.items() if count]
