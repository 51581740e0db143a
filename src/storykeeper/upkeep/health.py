"""Gathering every job's problems, and telling the user of each once."""

import time
from collections.abc import Callable, Sequence
from functools import partial

from storykeeper.errors import Error
from storykeeper.jobs import JobContext, Problem
from storykeeper.prompt.limits import check_room
from storykeeper.recall.advice import NOT_IN_ENGLISH, needs_another_model
from storykeeper.scenes.health import BY_WHO_SPOKE, goes_by_who_spoke
from storykeeper.store import chats, replies
from storykeeper.story.chats import ChatInfo
from storykeeper.story.text import fingerprint
from storykeeper.upkeep.plan import JOBS
from storykeeper.upkeep.runner import Runner

__all__ = ["Problem", "announce", "cut_prompt", "needs_attention", "problems"]

_LONG_WAIT_SECONDS = 15


def problems(runner: Runner, chat_id: str) -> list[Problem]:
    """List everything that keeps a chat's memory from being whole."""
    context = runner.context(chat_id)
    state, failures = context.chat.upkeep, dict.fromkeys(each.text for each in context.failures.values())
    refused = _unusable_settings(context)
    found = [Problem("failure", text, False) for text in refused]
    found += [Problem("failure", text, True) for text in failures if text not in refused]
    if state == "paused" or (state != "idle" and not runner.is_running(chat_id)):
        how = "is paused" if state == "paused" else "was cut short"
        found.append(Problem("stopped", f"Memory work {how}. Run prepare to resume it.", True))
    found += _long_wait(runner, chat_id)
    for job in JOBS.values():
        try:
            found += job.problems(context)
        except Error as error:
            if all(each.text != str(error) for each in found):
                found.append(Problem("failure", str(error), False))
    return found


def _long_wait(runner: Runner, chat_id: str) -> list[Problem]:
    """It passes, since the request is answered or else times out, which is a failure."""
    request = runner.open_request(chat_id)
    waited = time.time() - request.sent_at if request else 0
    if not request or waited < _LONG_WAIT_SECONDS or not runner.is_running(chat_id):
        return []
    text = (
        f"Memory work has waited {waited:,.0f} seconds for {request.model} to answer. "
        "If that is unusual, check its connection."
    )
    return [Problem("waiting", text, False, passing=True)]


def _unusable_settings(context: JobContext) -> list[str]:
    """Say why a chat's settings cannot work with the connections as they are now. Only the user can mend that."""
    models, settings = context.models, context.settings
    helper = None if settings.helper == "none" else settings.helper
    checks: list[Callable[[], object]] = [
        partial(models.named, name) for name in (settings.connection, helper) if name
    ]
    if settings.embeddings:
        checks.append(partial(models.embedder_named, settings.embeddings))
    checks.append(partial(check_room, models, settings))
    reasons = []
    for check in checks:
        try:
            check()
        except Error as error:
            reasons.append(str(error))
    return list(dict.fromkeys(reasons))


def cut_prompt(runner: Runner, chat_id: str) -> list[Problem]:
    """List the problem, if the provider cut the prompt of a chat's latest reply."""
    with runner.database.read() as db:
        trouble = replies.newest_trouble(db, chat_id)
    if not trouble or trouble["kind"] != "cut prompt":
        return []
    # Without the figures, which change with each reply and would be announced anew.
    return [Problem("failure", f"The model's server cut the latest prompt. {trouble['remedy']}", False)]


def needs_attention(chat: ChatInfo) -> bool:
    """Whether a problem stood at the last announcement."""
    return bool(set(chat.announced) - {fingerprint(BY_WHO_SPOKE), fingerprint(NOT_IN_ENGLISH)})


def announce(context: JobContext, found: Sequence[Problem]) -> str | None:
    """Return words for the lasting problems that the user has not been told of, and note that they have."""
    lasting, chat = [problem for problem in found if not problem.passing], context.chat
    texts = {fingerprint(problem.text): problem.text for problem in lasting}
    if goes_by_who_spoke(context):
        texts[fingerprint(BY_WHO_SPOKE)] = BY_WHO_SPOKE
    if fingerprint(NOT_IN_ENGLISH) in chat.announced or needs_another_model(context):
        texts[fingerprint(NOT_IN_ENGLISH)] = NOT_IN_ENGLISH
    if set(texts) != set(chat.announced):
        with context.database.write() as db:
            chats.change(db, chat.id, affects_story=False, announced=tuple(texts))
    if not (news := [text for key, text in texts.items() if key not in chat.announced]):
        return None
    if scenes := len({scene for problem in lasting for scene in problem.scenes}):
        news.append("1 scene is affected." if scenes == 1 else f"{scenes:,} scenes are affected.")
    if fixable := {problem.kind for problem in lasting if problem.fixable and problem.text in news}:
        news.append("Prepare can see to this." if fixable == {"gap"} else "Fix can repair this.")
    return " ".join(news)
