"""Everything that keeps a chat's memory from being whole."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import pairwise
from typing import Literal

from storykeeper.errors import Error
from storykeeper.jobs import JobContext
from storykeeper.scenes import auto_visibility, ends, participants
from storykeeper.store import decisions
from storykeeper.story.ranges import spelled
from storykeeper.summaries import assigning, authoring, job, tasks
from storykeeper.summaries.catalog import Placed, merges_itself
from storykeeper.summaries.job import SummaryPlanner
from storykeeper.upkeep.runner import Runner

ProblemKind = Literal[
    "failure",
    "stopped",
    "unconfirmed knowledge",
    "gap",
    "stale",
    "participants",
    "review",
    "crowded",
    "proxy",
    "decisions",
]


@dataclass(frozen=True, slots=True)
class Problem:
    kind: ProblemKind
    text: str
    fixable: bool  # by `fix`, without a decision from the user
    scenes: tuple[int, ...] = ()  # their numbers
    summaries: tuple[str, ...] = ()  # their ids
    passing: bool = False  # background upkeep will see to it unasked


def problems(runner: Runner, chat_id: str) -> list[Problem]:
    context = runner.context(chat_id)
    chat = context.chat
    found = [
        Problem("failure", text, True)
        for text in dict.fromkeys(each.text for each in context.failures.values())
    ]
    if chat.upkeep == "paused" or (chat.upkeep != "idle" and not runner.is_running(chat_id)):
        how = "is paused" if chat.upkeep == "paused" else "was cut short"
        found.append(Problem("stopped", f"Memory work {how}. Run prepare to resume it.", True))
    if chat.mode != "game" and (
        guessed := ", ".join(m.name for m in chat.members if not m.knowledge_confirmed)
    ):
        text = f"Taken to know the story only from their first line: {guessed}. Confirm or change that in the cast."
        found.append(Problem("unconfirmed knowledge", text, False))
    found += _of_decisions(context)
    if assigning.due(context):
        text = "Imported group memory has no audience yet, so only the narrator has it."
        found.append(Problem("participants", text, True))
    planner = SummaryPlanner(context, job.scheduled(context))
    found += [*_of_coverage(planner), *_of_participants(context), *_for_review(planner)]
    found += _of_predecessors(runner, context)
    try:
        return found + list(_of_crowding(planner))
    except Error as error:
        return (
            found
            if any(each.text == str(error) for each in found)
            else [*found, Problem("failure", str(error), False)]
        )


def _of_decisions(context: JobContext) -> Iterator[Problem]:
    """A model that could not answer when it was last asked, or that cannot be asked at all."""
    chat, name = context.chat, context.settings.decision_model
    if not (name or chat.hides_automatically):
        return
    if not (name or context.models.has_helper(context.settings)):
        yield Problem("decisions", auto_visibility.NO_MODEL, False)
        return
    try:
        model = context.models.decider(name).name if name else context.helper and context.helper.model.name
    except Error as error:
        yield Problem("decisions", f"Decisions cannot be made now. {error}", False)
        return
    with context.database.read() as db:
        latest = decisions.newest(db, chat.id, 1)
    yield from (
        Problem("decisions", each.fallback, False)
        for each in latest
        if each.model == model and each.is_unanswered
    )


def _of_coverage(planner: SummaryPlanner) -> Iterator[Problem]:
    chronicle = planner.catalog.story[-1]
    imported = [span for span in ends.unread(chronicle) if span[1] <= chronicle.chat.imported_through]
    if imported:
        yield Problem(
            "gap",
            f"Imported history ({spelled(imported[0][0], imported[-1][1])}) has not been prepared.",
            True,
        )
    unfinished = tasks.unfinished(planner.catalog)
    kinds: tuple[tuple[ProblemKind, str, list[Placed]], ...] = (
        ("gap", "not written yet", [each for each in unfinished if not each.record.parts]),
        ("stale", "out of date", [each for each in unfinished if each.record.parts]),
    )
    for kind, state, own in kinds:
        if own:
            passing = not any(map(planner.waits_to_be_asked, own))
            yield Problem(kind, f"{_counted(own)} {state}.", True, *_named(planner, own), passing)


def _of_predecessors(runner: Runner, context: JobContext) -> Iterator[Problem]:
    """A sequel does without an earlier chat's spoilt summaries, and never writes to that chat itself."""
    for earlier, sequel in pairwise(each.chat for each in context.loaded.catalog.story):
        unfinished = tasks.unfinished(runner.context(earlier.id).loaded.catalog)
        if stale := [each for each in unfinished if each.record.last <= sequel.predecessor_end]:
            where = f"in the earlier chat “{earlier.title}” ({earlier.id})"
            yield Problem("stale", f"{_counted(stale)} out of date {where}. Run prepare there.", False)


def _of_participants(context: JobContext) -> Iterator[Problem]:
    chronicle = context.loaded.chronicle
    undecided = tuple(
        place + 1
        for place, end in enumerate(chronicle.ends if participants.is_needed(context.chat) else ())
        if chronicle.answered[place] and end.present is None
        if (recap := chronicle.recaps.get(chronicle.scenes[place])) is None
        or (recap.present is None and recap.enabled)
    )
    if undecided:
        text = f"The helper could not tell who was in {_listed('scene', undecided)}"
        yield Problem(
            "participants", f"{text}. Only those who spoke remember it. Check the audience.", False, undecided
        )


def _for_review(planner: SummaryPlanner) -> Iterator[Problem]:
    own, changed = planner.catalog.own, authoring.needs_review(planner.catalog)
    if flagged := [each for each in own if each in changed]:
        text = (
            f"{_counted(flagged)} to be reviewed: the messages behind them, or who knows those, have changed."
        )
        yield Problem("review", text, False, *_named(planner, flagged))
    state = planner.recollections
    troubles = {
        "withheld": "are withheld until you save them again, since their owner's view has changed",
        "awaiting approval": "are waiting for approval",
    }
    numbers = {scene: number for number, scene in enumerate(state.chronicle.scenes, 1)}
    stored = (each.record for each in planner.catalog.recollections if each.owner == planner.catalog.here)
    # Only what the user wrote, or must approve, can wait for them.
    suspects = [((r.first, r.last), r.character) for r in stored if r.authored or not r.approved]
    for trouble, told in troubles.items() if planner.catalog.chat.has_recollections else ():
        if scenes := tuple(
            dict.fromkeys(numbers[scene] for scene, who in suspects if state.state(scene, who) == trouble)
        ):
            yield Problem("review", f"Recollections of {_listed('scene', scenes)} {told}.", False, scenes)
    if waiting := [each for each in own if not each.record.approved and each.record.is_upkept]:
        yield Problem(
            "review", f"{_counted(waiting)} waiting for approval.", False, *_named(planner, waiting)
        )


def _of_crowding(planner: SummaryPlanner) -> Iterator[Problem]:
    if not planner.catalog.placed or not planner.fullest_load():
        return
    steps = job.due(planner.context)
    if merges_itself(planner.context.chat) and steps:
        passing = not all(step.on_request for step in steps)
        yield Problem(
            "crowded",
            "Summaries fill their share of memory, and are due to be merged.",
            True,
            passing=passing,
        )
    else:
        text = (
            "Summaries fill their share of memory and cannot be merged. Raise memory_budget, or disable some."
        )
        yield Problem("crowded", text, False)


def _counted(summaries: Sequence[Placed]) -> str:
    one, many = (
        ("recap", "recaps")
        if all(each.record.kind == "recap" for each in summaries)
        else ("summary", "summaries")
    )
    return f"1 {one} is" if len(summaries) == 1 else f"{len(summaries):,} {many} are"


def _listed(noun: str, numbers: Sequence[int]) -> str:
    shown = ", ".join(map(str, numbers[:8])) + (f" and {len(numbers) - 8:,} more" if len(numbers) > 8 else "")
    return f"{noun}{'s' * (len(numbers) > 1)} {shown}"


def _named(planner: SummaryPlanner, summaries: Iterable[Placed]) -> tuple[tuple[int, ...], tuple[str, ...]]:
    numbers = {first: number for number, (first, _) in enumerate(planner.catalog.story[-1].scenes, 1)}
    records = [each.record for each in summaries]
    return tuple(numbers[each.first] for each in records if each.kind == "recap"), tuple(
        each.id for each in records
    )
