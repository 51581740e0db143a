"""What the state needs apart from the summaries' own requests: messages that have none, links, and vectors."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import partial

from storykeeper.jobs import JobContext, Problem, Step, StepControl, costing
from storykeeper.models.embeddings import Embedder, pack
from storykeeper.models.helper import SCENE_OUTPUT, Unusable
from storykeeper.recall.job import get_ready
from storykeeper.state import coverage, editing, linking
from storykeeper.state.asking import LEAST_OUTPUT, StateRequests
from storykeeper.state.ranking import embedded_texts
from storykeeper.store import chats, state
from storykeeper.story.state import StateUpdate
from storykeeper.story.summaries import KindRules
from storykeeper.story.text import estimate_tokens, fingerprint
from storykeeper.summaries import checks, completeness, job, message_tasks, storing, stretches
from storykeeper.summaries.asking import SummaryRequests
from storykeeper.summaries.catalog import Placed
from storykeeper.summaries.job import SummaryPlanner
from storykeeper.summaries.tasks import PartTask, SummaryTask
from storykeeper.summaries.writing import Writer

_WITHOUT_A_SUMMARY = KindRules(
    "The transcript is a stretch of an ongoing story. Read it, and write no summary of it.",
    of_a_scene=True,
    follows_template=False,
)


def due(context: JobContext) -> list[Step]:
    """Return the steps that write missing state, oldest first, and then those that link entries."""
    if not context.loaded.catalog.placed and not context.loaded.state.stock.choices:
        return []
    if (helper := context.helper) is None:
        return []
    planner, steps = SummaryPlanner(context, ()), []
    for task, is_routine in _unwritten(context):
        steps.append(
            Step(
                "state",
                fingerprint(
                    "state",
                    task.placed.record.id,
                    helper.model.name,
                    *(str(t.part.digest) for t in task.part_tasks),
                ),
                partial(_write, context, planner, task),
                helper.model.name,
                paid=True,
                cost=partial(_cost, planner, task),
                on_request=not is_routine,
                span=(0, 0) if task.placed.record.until else task.placed.record.span,
            )
        )
    return [*steps, *linking.due(context, helper)]


def problems(context: JobContext) -> Iterator[Problem]:
    """Yield what has no state and waits for prepare, and the user's entries that wait for review."""
    if context.helper and (count := sum(not is_routine for _, is_routine in _unwritten(context))):
        told = "1 summary has" if count == 1 else f"{count:,} summaries have"
        yield Problem("gap", f"{told} no state entries yet.", True)
    flagged = sorted(each.id for each in editing.needs_review(context.loaded.state))
    if count := len(flagged):
        told = (
            "1 state entry that you edited is"
            if count == 1
            else f"{count:,} state entries that you edited are"
        )
        yield Problem(
            "review",
            f"{told} to be reviewed: the messages behind the text, or who knows them, have changed.",
            False,
            entries=tuple(flagged),
        )


def _unwritten(context: JobContext) -> Iterator[tuple[SummaryTask, bool]]:
    """The finished summaries whose messages lack state, each with whether upkeep may write that unasked.

    One that is not finished gets its state when it is.
    """
    catalog, entries = context.loaded.catalog, context.loaded.state
    assert context.helper
    lacking = {
        placed: ranges
        for placed in catalog.own
        if _has_state(placed) and (ranges := coverage.lacking(entries, placed.end[0], (placed.record.span,)))
    }
    if not lacking or context.helper.output_allowance(SCENE_OUTPUT) < LEAST_OUTPUT:
        return
    unfinished, held_up, taken = (
        set(completeness.unfinished(catalog)),
        job.held_up(context),
        set[tuple[int, int]](),
    )
    ever = coverage.by_chat(entries, entries.stock.updates)
    for placed, ranges in lacking.items():
        place, record = placed.end[0], placed.record
        if placed in unfinished or (record.is_recap and record.span in held_up):
            continue
        # Entries may overlap, and a message is asked about once.
        audiences = message_tasks.audiences_of(catalog, placed, ranges)
        done = {at for at in audiences if (place, at) in taken}
        taken.update((place, at) for at in audiences)
        requests = message_tasks.by_audience(
            catalog,
            placed,
            audiences,
            done,
            for_a_model=True,
            most_tokens=stretches.most_tokens(context.helper),
        )
        had_state = any(each.part.tells_of(ever[place]) for each in requests)
        if requests and (had_state or not record.deleted):
            # The user may write a summary before upkeep does, in a story whose state it is keeping.
            is_next = bool(record.authored and ever[place] and ever[place][0][0] < record.first)
            is_imported = record.first <= catalog.story[place].chat.imported_through
            task = SummaryTask(placed, (), [replace(each, rules=_WITHOUT_A_SUMMARY) for each in requests])
            yield task, (had_state or is_next) and not is_imported


def _has_state(placed: Placed) -> bool:
    """A fold's messages have summaries of their own, and what the user typed may span the whole story."""
    record = placed.record
    return record.enabled and not record.level and not (record.authored and record.rules.has_any_range)


def _requests(context: JobContext, planner: SummaryPlanner, task: SummaryTask) -> SummaryRequests:
    now = context.gather(context.chat.id)
    return SummaryRequests(
        now.catalog, planner.writer, task, [StateRequests(planner.catalog, planner.writer, now)]
    )


def _cost(planner: SummaryPlanner, task: SummaryTask) -> tuple[int, int]:
    source = StateRequests(planner.catalog, planner.writer, planner.context.loaded)
    requests = SummaryRequests(planner.catalog, planner.writer, task, [source])
    return planner.writer.cost([requests.completed(each) for each in task.part_tasks])


def _write(context: JobContext, planner: SummaryPlanner, task: SummaryTask, control: StepControl) -> None:
    source_id = planner.catalog.story[task.placed.end[0]].chat.id
    for unsent in task.part_tasks:
        requests = _requests(context, planner, task)
        if len(requests.catalog.story) != len(planner.catalog.story):
            return
        request = requests.completed(unsent)
        with context.database.read() as db:
            if not (request.sections and storing.holds_its_messages(db, source_id, request.part)):
                continue
        answer = "\n".join(_answer(planner.writer, each, control) for each in planner.writer.divided(request))
        save = request.sections[0].read(requests.answered(request, answer))
        with context.database.write() as db:
            if not storing.is_erased_from(db, planner.catalog):
                save(db)


def _answer(writer: Writer, request: PartTask, control: StepControl) -> str:
    control.before_paying()
    if checks.is_a_refusal(answer := writer.answer_at_once(request)):
        raise Unusable(f"The helper {writer.model} refused to write state entries. Try another.")
    return answer


def vectors_due(context: JobContext) -> list[Step]:
    """Return the steps that embed this chat's entries and their cues, newest first."""
    if (embedder := context.models.embedder(context.settings)) is None:
        return []
    with context.database.read() as db:
        waiting = state.unembedded(db, context.chat.id, embedder.name)
    batches: list[list[StateUpdate]] = []
    room = 0
    for update in waiting:
        if (room := room - (count := len(_texts([update])))) < 0:
            batches.append([])
            room = embedder.batch - count
        batches[-1].append(update)
    return [
        Step(
            "embedding",
            fingerprint(embedder.name, *(each.id for each in batch)),
            partial(_embed, context, embedder, batch),
            embedder.name,
            embedder.paid,
            costing(1, sum(map(estimate_tokens, _texts(batch)))),
            on_request=embedder.paid and 0 < batch[0].last <= context.chat.imported_through,
        )
        for batch in batches
    ]


def _texts(updates: Sequence[StateUpdate]) -> list[str]:
    return [text for update in updates for entry in update.entries for text in embedded_texts(entry)]


def _embed(
    context: JobContext, embedder: Embedder, batch: Sequence[StateUpdate], control: StepControl
) -> None:
    get_ready(embedder, control)
    vectors = map(pack, embedder.embed(_texts(batch), awaited=control.awaited))
    made = [(each, b"".join(next(vectors) for _ in _texts([each]))) for each in batch]
    with context.database.write() as db:
        state.put_vectors(db, chats.load(db, context.chat.id).id, embedder.name, made)
