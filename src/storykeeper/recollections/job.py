"""Which recollections are due, apart from those that come with a recap."""

from collections.abc import Callable, Sequence
from functools import partial

from storykeeper.jobs import JobContext, Step, StepControl
from storykeeper.models.helper import Unusable
from storykeeper.recollections import asking
from storykeeper.story.text import fingerprint
from storykeeper.summaries import job, storing, tasks
from storykeeper.summaries.job import SummaryPlanner
from storykeeper.summaries.tasks import SummaryTask


def due(context: JobContext) -> list[Step]:
    """A step for each scene, newest first. A scene's recap goes before them."""
    return _steps(context, recapped=True)


def after_recaps(context: JobContext) -> list[Step]:
    """Those that will be due once the missing recaps are written, for an estimate."""
    return _steps(context, recapped=False)


def _steps(context: JobContext, *, recapped: bool) -> list[Step]:
    if not context.chat.has_recollections or (helper := context.helper) is None:
        return []
    planner = SummaryPlanner(context, job.scheduled(context))
    state, steps, held_up = planner.recollections, [], job.held_up(context)
    unfinished = {
        (p.record.first, p.record.last): p
        for p in tasks.unfinished(planner.catalog)
        if p.record.kind == "recap"
    }
    for scene in reversed(state.chronicle.scenes):
        if scene in held_up or (scene in unfinished) == recapped or not (owed := state.owed(scene)):
            continue
        if scene in unfinished and planner.of_messages(unfinished[scene]).recollections:
            continue
        if asking.groups(state, scene, helper):
            summary_tasks = partial(asking.summary_tasks, state, scene, helper)
            steps.append(
                Step(
                    "recollections",
                    fingerprint(helper.model.name, *(f"{m.id} {state.digest(scene, m.id)}" for m in owed)),
                    partial(_write, planner, summary_tasks),
                    helper.model.name,
                    paid=True,
                    cost=partial(_cost, planner, summary_tasks),
                    on_request=scene[0] <= context.chat.imported_through,
                    span=scene,
                )
            )
    return steps


def _cost(planner: SummaryPlanner, summary_tasks: Callable[[], Sequence[SummaryTask]]) -> tuple[int, int]:
    costs = [storing.cost(planner.writer, each) for each in summary_tasks()]
    return sum(requests for requests, _ in costs), sum(tokens for _, tokens in costs)


def _write(
    planner: SummaryPlanner, summary_tasks: Callable[[], Sequence[SummaryTask]], control: StepControl
) -> None:
    database, catalog, writer = planner.context.database, planner.catalog, planner.writer
    for task in summary_tasks():
        with database.read() as db:
            if not storing.still_wanted(db, catalog, task):
                continue
        control.before_paying()
        try:
            answer = writer.recollect(task.part_tasks[0])
        except Unusable:
            answer = ""
        with database.write() as db:
            storing.file_recollections(db, catalog, task, answer, writer.model)
