"""The steps of work that the user asks for by name. The same ones are counted for its estimate."""

from dataclasses import replace

from storykeeper.errors import InvalidInput
from storykeeper.jobs import JobContext, Step
from storykeeper.story.ranges import Range, overlap
from storykeeper.story.summaries import SummaryRecord
from storykeeper.summaries.job import SummaryPlanner
from storykeeper.upkeep.plan import plan


def writing(context: JobContext, wanted: SummaryRecord) -> list[Step]:
    planner = SummaryPlanner(context, [wanted])
    return planner.steps(each for each in planner.catalog.own if each.record is wanted)


def to_be_rewritten(record: SummaryRecord) -> SummaryRecord:
    if record.authored:
        raise InvalidInput(f"Summary {record.id} is hand-written. Delete it first to have it written anew.")
    return replace(record, redo=True, deleted=False, declined=())


def rewriting(context: JobContext) -> list[Step]:
    again = {(each.first, each.last) for each in context.loaded.chronicle.summaries if each.redo}
    due = plan(context, ["participants", "summaries"])
    return [step for step in due if not step.on_request or step.span in again]


def rescanning(context: JobContext, span: Range) -> list[Step]:
    due = plan(context, ["scenes", "participants", "summaries", "recollections"])
    return [step for step in due if overlap(step.span, span)]
