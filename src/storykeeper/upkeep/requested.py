"""The steps of work that the user asks for by name. The same ones are counted for its estimate."""

from dataclasses import replace

from storykeeper.errors import InvalidInput
from storykeeper.story.ranges import Range, overlap
from storykeeper.story.summaries import SummaryRecord
from storykeeper.upkeep.plan import plan
from storykeeper.upkeep.steps import Step, Workbench
from storykeeper.upkeep.summarising import Desk


def writing(bench: Workbench, wanted: SummaryRecord) -> list[Step]:
    desk = Desk(bench, [wanted])
    return desk.steps(each for each in desk.library.own if each.record is wanted)


def to_be_rewritten(record: SummaryRecord) -> SummaryRecord:
    if record.authored:
        raise InvalidInput(f"Summary {record.id} is hand-written. Delete it first to have it written anew.")
    return replace(record, redo=True, deleted=False, declined=())


def rewriting(bench: Workbench) -> list[Step]:
    again = {(each.first, each.last) for each in bench.material.chronicle.summaries if each.redo}
    due = plan(bench, ["participants", "summaries"])
    return [step for step in due if not step.on_request or step.span in again]


def rescanning(bench: Workbench, span: Range) -> list[Step]:
    due = plan(bench, ["scenes", "participants", "summaries", "recollections"])
    return [step for step in due if overlap(step.span, span)]
