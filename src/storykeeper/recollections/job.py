"""Which recollections are due, apart from those that come with a recap, and which wait for the user."""

from collections.abc import Iterator, Sequence
from functools import partial

from storykeeper.jobs import JobContext, Problem, Step, StepControl
from storykeeper.models.helper import Unusable
from storykeeper.recollections.asking import SECTION, RecollectionRequests, expected_cost
from storykeeper.recollections.reading import Recollections
from storykeeper.scenes.forecast import expected_scenes, guessed_step
from storykeeper.scenes.health import listed
from storykeeper.story.ranges import Range, clipped, merged
from storykeeper.story.summaries import Part
from storykeeper.story.text import fingerprint
from storykeeper.summaries import completeness, job, storing
from storykeeper.summaries.tasks import Answered, PartTask

_WAITING = {
    "withheld": "are withheld until you save them again, since their owner's view has changed",
    "awaiting approval": "are waiting for approval",
}


def due(context: JobContext) -> list[Step]:
    """Return a step for each scene, newest first. A scene's recap goes before them."""
    return _steps(context, recapped=True)


def later_steps(context: JobContext, planned: Sequence[Step]) -> list[Step]:
    """Return those that will be due once the planned recaps are written, for an estimate."""
    if not context.chat.has_recollections or (helper := context.helper) is None:
        return []
    spans = merged(each.span for each in planned)
    later = [step for step in _steps(context, recapped=False) if clipped(spans, step.span)]
    expected = (
        expected_cost(context.loaded.catalog, helper, each) for each in expected_scenes(context, planned)
    )
    return [*later, *(guessed_step("recollections", helper.model.name, *cost) for cost in expected)]


def problems(context: JobContext) -> Iterator[Problem]:
    """Yield the scenes whose recollections wait for the user."""
    if not context.chat.has_recollections:
        return
    recollections = Recollections(context.loaded.catalog, context.loaded.catalog.here)
    numbers = {scene: number for number, scene in enumerate(recollections.chronicle.scenes, 1)}
    # Only what the user wrote, or must approve, can wait for them.
    suspects = (
        key for key, [p, *_] in recollections.stored.items() if p.record.authored or not p.record.approved
    )
    states = {(numbers[scene], recollections.state(scene, owner_id)) for scene, owner_id in suspects}
    for trouble, told in _WAITING.items():
        if scenes := tuple(sorted(number for number, state in states if state == trouble)):
            yield Problem("review", f"Recollections of {listed(scenes)} {told}.", False, scenes)


def _steps(context: JobContext, *, recapped: bool) -> list[Step]:
    if not context.chat.has_recollections or (helper := context.helper) is None:
        return []
    planner, steps, held_up = job.SummaryPlanner(context, job.scheduled(context)), [], job.held_up(context)
    requests = RecollectionRequests(planner.catalog, planner.writer)
    unfinished = {
        each.record.span: each for each in completeness.unfinished(planner.catalog) if each.record.is_recap
    }
    for scene in reversed(context.loaded.chronicle.scenes):
        if scene in held_up or (scene in unfinished) == recapped or not requests.groups(scene):
            continue
        for_recap = planner.requests(planner.of_messages(unfinished[scene])) if scene in unfinished else ()
        if any(section.name == SECTION for each in for_recap for section in each.sections):
            continue
        views = ((m.id, requests.recollections.view(m.id)) for m in requests.recollections.owed(scene))
        steps.append(
            Step(
                "recollections",
                fingerprint(helper.model.name, *(f"{who} {view.digests[scene]}" for who, view in views)),
                partial(_write, context, requests, scene),
                helper.model.name,
                paid=True,
                cost=partial(_cost, requests, scene),
                on_request=scene[0] <= context.chat.imported_through,
                span=scene,
            )
        )
    return steps


def _cost(requests: RecollectionRequests, scene: Range) -> tuple[int, int]:
    return requests.writer.cost([requests.task(scene, each).part_tasks[0] for each in requests.groups(scene)])


def _as_asked(request: PartTask, _: str) -> Part:
    return request.part  # it was shown no earlier text


def _write(context: JobContext, requests: RecollectionRequests, scene: Range, control: StepControl) -> None:
    for task in (requests.task(scene, group) for group in requests.groups(scene)):
        [request] = task.part_tasks
        with context.database.read() as db:
            if not storing.still_wanted(db, requests.catalog, task):
                continue
        control.before_paying()
        try:
            answer = requests.writer.answer_at_once(request)
        except Unusable:
            answer = ""
        with context.database.write() as db:
            request.sections[0].read(Answered(request, answer, partial(_as_asked, request)))(db)
