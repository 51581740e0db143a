"""What models decide on the way to a reply: who is elsewhere, and what to recall. None of it can fail one."""

import time
from dataclasses import replace
from functools import partial

from storykeeper.models import judge as timing
from storykeeper.prompt.material import Material
from storykeeper.store import decisions
from storykeeper.store.changes import LAST_NUMBER
from storykeeper.topics.engine import Engine
from storykeeper.upkeep import hiding

_MOST_NOTES = 3


def on_posting(engine: Engine, chat_id: str) -> None:
    hiding.decide(engine.runner.bench(chat_id), LAST_NUMBER)


def material_for_reply(
    engine: Engine, chat_id: str, *, before: int | None = None, unfinished: bool = False
) -> Material:
    """The story once new messages have their audience, with the decision model that may choose from it.

    With `unfinished`, the message at `before` is included, and waits for its audience until it is whole.
    """
    bench = engine.runner.bench(chat_id)
    gather = partial(engine.material, chat_id, before=before and before + unfinished, patient=False)
    if not (bench.settings.decision_model or bench.chat.hides_automatically):
        return gather()
    if judge := bench.judge:
        judge.deadline = time.monotonic() + timing.WHOLE_REPLY
    hiding.decide(bench, before or LAST_NUMBER)
    with engine.database.write() as db:
        notes = dict.fromkeys(each.fallback for each in decisions.take_unreported(db, chat_id))
    return replace(gather(), judge=judge, fallbacks=tuple(notes)[-_MOST_NOTES:])
