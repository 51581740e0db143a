"""What models decide on the way to a reply: who is elsewhere, and what to recall. None of it can fail one."""

import time
from dataclasses import replace
from functools import partial

from storykeeper.engine import Engine
from storykeeper.history.loaded import LoadedStory
from storykeeper.models import judge as timing
from storykeeper.scenes import auto_visibility
from storykeeper.store import decisions
from storykeeper.store.changes import LAST_NUMBER

_MOST_NOTES = 3


def on_posting(engine: Engine, chat_id: str) -> None:
    """Decide who misses a message that the user has just posted, if automatic visibility is on."""
    auto_visibility.decide(engine.runner.context(chat_id), LAST_NUMBER)


def load_for_reply(
    engine: Engine, chat_id: str, *, before: int | None = None, unfinished: bool = False
) -> LoadedStory:
    """The story once new messages have their audience, with the decision model that may choose from it.

    With `unfinished`, the message at `before` is included, and waits for its audience until it is whole.
    """
    context = engine.runner.context(chat_id)
    end = before + 1 if before and unfinished else before
    load = partial(engine.load_story, chat_id, before=end, patient=False)
    if not (context.settings.decision_model or context.chat.hides_automatically):
        return load()
    if judge := context.judge:
        judge.deadline = time.monotonic() + timing.WHOLE_REPLY
    auto_visibility.decide(context, before or LAST_NUMBER)
    with engine.database.write() as db:
        notes = dict.fromkeys(each.fallback for each in decisions.take_unreported(db, chat_id))
    return replace(load(), judge=judge, fallbacks=tuple(notes)[-_MOST_NOTES:])
