"""The plan: what should exist, less what validly does. Every kind of upkeep is a use of it."""

from collections import Counter
from collections.abc import Callable, Collection, Iterable
from dataclasses import dataclass
from functools import partial

from storykeeper.errors import Error
from storykeeper.facts import job as corrections
from storykeeper.jobs import Job, JobContext, Step, costing
from storykeeper.recall import job as embedding
from storykeeper.recollections import job as recollections
from storykeeper.scenes import ends, participants
from storykeeper.summaries import assigning
from storykeeper.summaries import job as summaries

# In order: a correction matters to the very next reply, and a recap needs its scene and its audience.
JOBS: dict[Job, Callable[[JobContext], list[Step]]] = {
    "corrections": corrections.due,
    "scenes": ends.due,
    "participants": participants.due,
    "audiences": assigning.due,
    "summaries": summaries.due,
    "embedding": embedding.due,
    "recollections": recollections.due,
}


@dataclass(frozen=True, slots=True)
class Estimate:
    job: Job
    model: str | None  # None if the work needs no model
    paid: bool
    requests: int
    tokens: int


def plan(context: JobContext, jobs: Collection[Job] = JOBS) -> list[Step]:
    steps = []
    for job in jobs:
        try:
            steps += JOBS[job](context)
        except Error as error:  # a missing key, say. As a step, it is reported and retried like any failure
            steps.append(Step(job, f"{job} cannot start", partial(_fail, error), cost=costing(0, 0)))
    return steps


def _fail(error: Error, _: object) -> None:
    raise Error(str(error))


def estimates(steps: Iterable[Step]) -> list[Estimate]:
    requests, tokens = Counter[tuple[Job, str | None, bool]](), Counter[tuple[Job, str | None, bool]]()
    for step in steps:
        cost = step.cost()
        requests[step.job, step.model, step.paid] += cost[0]
        tokens[step.job, step.model, step.paid] += cost[1]
    return [Estimate(*kind, count, tokens[kind]) for kind, count in requests.items() if count]
