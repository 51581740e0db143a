"""Which recollections are due, apart from those that come with a recap."""

from collections.abc import Callable, Sequence
from functools import partial

from storykeeper.models.helper import Unusable
from storykeeper.story.text import fingerprint
from storykeeper.summaries import orders, recollecting
from storykeeper.summaries.orders import Commission
from storykeeper.upkeep import filing, summarising
from storykeeper.upkeep.steps import Step, Turn, Workbench
from storykeeper.upkeep.summarising import Desk


def due(bench: Workbench) -> list[Step]:
    """A step for each scene, newest first. A scene's recap goes before them."""
    return _steps(bench, recapped=True)


def after_recaps(bench: Workbench) -> list[Step]:
    """Those that will be due once the missing recaps are written, for an estimate."""
    return _steps(bench, recapped=False)


def _steps(bench: Workbench, *, recapped: bool) -> list[Step]:
    if not bench.chat.has_recollections or (helper := bench.helper) is None:
        return []
    desk = Desk(bench, summarising.scheduled(bench))
    state, steps, held_up = desk.recollections, [], summarising.held_up(bench)
    unfinished = {
        (p.record.first, p.record.last): p
        for p in orders.unfinished(desk.library)
        if p.record.kind == "recap"
    }
    for scene in reversed(state.chronicle.scenes):
        if scene in held_up or (scene in unfinished) == recapped or not (owed := state.owed(scene)):
            continue
        if scene in unfinished and desk.of_messages(unfinished[scene]).recollections:
            continue
        if recollecting.groups(state, scene, helper):
            commissions = partial(recollecting.commissions, state, scene, helper)
            steps.append(
                Step(
                    "recollections",
                    fingerprint(helper.model.name, *(f"{m.id} {state.digest(scene, m.id)}" for m in owed)),
                    partial(_write, desk, commissions),
                    helper.model.name,
                    paid=True,
                    cost=partial(_cost, desk, commissions),
                    on_request=scene[0] <= bench.chat.imported_through,
                    span=scene,
                )
            )
    return steps


def _cost(desk: Desk, commissions: Callable[[], Sequence[Commission]]) -> tuple[int, int]:
    costs = [filing.cost(desk.writer, each) for each in commissions()]
    return sum(requests for requests, _ in costs), sum(tokens for _, tokens in costs)


def _write(desk: Desk, commissions: Callable[[], Sequence[Commission]], turn: Turn) -> None:
    database, library, writer = desk.bench.database, desk.library, desk.writer
    for commission in commissions():
        with database.read() as db:
            if not filing.still_wanted(db, library, commission):
                continue
        turn.before_paying()
        try:
            answer = writer.recollect(commission.orders[0])
        except Unusable:
            answer = ""
        with database.write() as db:
            filing.file_recollections(db, library, commission, answer, writer.model)
